"""A scan's options and limits."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike

from ..deploy.errors import InputError

S_LIMIT = 0.2
DEFAULT_NE = 10_000
MOST_GENERATIONS = 20_000
# Generations times components, which sets a worker's memory.
MOST_CELLS = 250_000
# float32 holds whole numbers exactly up to here.
MOST_ALLELES = 2**24
NE_RANGE = (10, 1e10)


def _check(name: str, value: object, low: float, high: float, kind: type = Real) -> None:
    if not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
        noun = "whole number" if kind is Integral else "number"
        raise InputError(f"--{name.replace('_', '-')} must be a {noun} from {low:g} to {high:g}, not {value}")


@dataclass(frozen=True)
class Options:
    """All that decides a scan's results, beside its input."""

    ne: float | str | PathLike = DEFAULT_NE
    generation_time: float = 29
    log10_lambda: float = 4.5
    rounds: int | None = None
    components: int = 1
    min_maf: float = 0.1
    max_missing: float = 0.9
    ploidy: str = "auto"
    permutations: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.ne, str | PathLike):
            _check("ne", self.ne, *NE_RANGE)
        _check("generation_time", self.generation_time, 1e-4, 1000)
        _check("log10_lambda", self.log10_lambda, 0, 10)
        if self.rounds is not None:
            _check("rounds", self.rounds, 1, 50, Integral)
        _check("components", self.components, 1, 501, Integral)
        _check("min_maf", self.min_maf, 0, 0.5)
        _check("max_missing", self.max_missing, 0, 1)
        _check("permutations", self.permutations, 0, 1000, Integral)
        _check("seed", self.seed, 0, math.inf, Integral)
