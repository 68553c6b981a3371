"""A scan's options and limits."""

import math
from dataclasses import dataclass
from numbers import Integral
from os import PathLike

from ..deploy.keywords import check_number

S_LIMIT = 0.2
DEFAULT_NE = 10_000
# The paper's Bernstein degree M: each of its components is Beta(1 + Mx, 1 + M(1 - x)) for an x in [0, 1].
PRIOR_DEGREE = 100
MOST_GENERATIONS = 20_000
# Generations times components, which sets a worker's memory.
MOST_CELLS = 250_000
# float32 holds whole numbers exactly up to here.
MOST_ALLELES = 2**24
NE_RANGE = (10, 1e10)
BACKGROUNDS = ("auto", "genome", "none")
TABLES = ("snps", "trajectories", "windows", "regions", "bmws", "bmws-traj")
FAMILY_WISE_RATE = 0.05
MERGE_DISTANCE = 500_000
BANDS = ("posterior", "bootstrap")
REPLICATES = 1000
ADVISED_PCS = 10
LAMBDAS = tuple(half / 2 for half in range(2, 15))
POWER_ALPHA = 1e-3
TRANSFORMS = ("auto", "none", "square", "abs", "neg-log10")


@dataclass(frozen=True)
class Options:
    """All that decides a scan's results, beside its input."""

    ne: float | str | PathLike = DEFAULT_NE  # a number, a file or "estimate"
    generation_time: float = 29
    log10_lambda: float = 4.5
    rounds: int | None = None
    components: int = 1
    min_maf: float = 0.1
    max_missing: float = 0.9
    permutations: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.ne, str | PathLike):
            check_number("ne", self.ne, *NE_RANGE)
        check_number("generation_time", self.generation_time, 1e-4, 1000)
        check_number("log10_lambda", self.log10_lambda, 0, 10)
        if self.rounds is not None:
            check_number("rounds", self.rounds, 1, 50, Integral)
        check_number("components", self.components, 1, 501, Integral)
        check_number("min_maf", self.min_maf, 0, 0.5)
        check_number("max_missing", self.max_missing, 0, 1)
        check_number("permutations", self.permutations, 0, 1000, Integral)
        check_number("seed", self.seed, 0, math.inf, Integral)

    @property
    def estimates_ne(self) -> bool:
        return self.ne == "estimate"


@dataclass(frozen=True)
class Pruning:
    """Which of a GWAS's SNPs the polygenic test uses. The defaults are the paper's."""

    max_p: float = 1e-4
    min_maf: float = 0.05
    distance: int = 250_000

    def __post_init__(self) -> None:
        check_number("max_p", self.max_p, 1e-300, 1)
        check_number("min_maf", self.min_maf, 0, 0.5)
        check_number("distance", self.distance, 0, 1e10, Integral)
