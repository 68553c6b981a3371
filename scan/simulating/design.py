"""Sampling designs to simulate on: a regular one, or the user's own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...deploy.keywords import check_number
from ...deploy.manifest import read_manifest
from ...genotypes.choice import USED, choose
from ...genotypes.reading import Reading
from ...genotypes.sample_table import read_sample_table
from ...genotypes.site_choice import SiteChoice
from ...genotypes.tables import read_header, read_table
from ...genotypes.text import open_text
from .. import store
from ..options import MOST_ALLELES, MOST_GENERATIONS, Options
from ..reading.count_files import read_counts
from ..run import Run
from ..timeline import TIME_COLUMNS, sampled_generations, table_generations, to_generations

_PATTERNS = 2000


@dataclass(frozen=True)
class Design:
    generations: NDArray  # the sampled ones, oldest first
    sample_size: NDArray  # alleles [pattern, sampled generation]: each simulated SNP takes one pattern
    generation_time: float = Options.generation_time
    individuals: pd.DataFrame | None = None  # id, date_bp and ploidy, if the design names them
    missing: float = 0

    @classmethod
    def of(cls, generations: NDArray, alleles: NDArray, generation_time: float = Options.generation_time) -> "Design":
        """From samples or groups of them, in any order."""
        generations, alleles = generations[alleles > 0], alleles[alleles > 0]
        if not len(alleles):
            raise InputError("the design has no samples")
        sampled = sampled_generations(generations, lambda _: "the design's oldest sample")
        sizes = np.bincount(np.searchsorted(-sampled, -generations), alleles).astype(np.int64)
        return cls(sampled, sizes[None], generation_time)

    @property
    def transitions(self) -> NDArray:
        """The generation that each transition leads to, oldest first."""
        return np.arange(self.generations[0] - 1, self.generations[-1] - 1, -1)

    def sample(self, random: np.random.Generator, frequencies: NDArray) -> tuple[NDArray, NDArray]:
        """Sample sizes and counts [SNP, sampled generation] from frequencies [SNP, generation]."""
        sizes = self.sample_size[random.integers(len(self.sample_size), size=len(frequencies))]
        if self.missing:
            sizes = random.binomial(sizes, 1 - self.missing)
        return sizes, random.binomial(sizes, frequencies[:, self.generations[0] - self.generations])


def _from_samples(path: Path, generation_time: float) -> Design:
    table = read_sample_table(path, required=("date_bp",))
    table = table.rows(choose(table, Reading()) == USED)
    dates = table.numbers("date_bp")
    ploidy = np.nan_to_num(table.numbers("ploidy", optional=True), nan=1) if "ploidy" in table else np.ones(len(table))
    design = Design.of(to_generations(dates, generation_time), ploidy, generation_time)
    ids = table.labels("id").str.replace(r"\s", "_", regex=True)
    if ids.duplicated().any() or (ids == "").any():
        ids = pd.Series([f"S{number}" for number in range(1, len(table) + 1)])
    return replace(design, individuals=pd.DataFrame({"id": ids, "date_bp": dates, "ploidy": ploidy.astype(int)}))


def _from_run(path: Path) -> Design:
    if read_manifest(path)["kind"] != store.KIND:
        raise InputError(f"{path} is not a scan; give --design a scan, a sample table or a count table")
    run = Run(path)
    fitted = np.flatnonzero(~np.isnan(run.read("lr")))
    rows = fitted[:: -(-len(fitted) // _PATTERNS)]
    sizes = np.rint(run.read("sample_size", rows)).astype(np.int32)
    return Design(run.read("sampled_generation"), sizes, run.options.generation_time)


def _from_counts(path: Path, generation_time: float) -> Design:
    table = read_counts(path, Reading(), SiteChoice.of(Reading()), generation_time)
    sizes = table.block(slice(0, min(table.snps, _PATTERNS))).counts().sample_size
    return Design(table.generations, sizes[sizes.any(axis=1)], generation_time)


def _has_columns(path: Path, *required: list[str]) -> bool:
    try:
        return bool(read_header(path, required))
    except InputError:
        return False


def _from_file(path: Path, generation_time: float) -> Design:
    if path.is_dir():
        return _from_run(path)
    with open_text(path) as file:
        is_single_series = re.fullmatch(r"\s*\d+\s+\d+\s*", file.readline(100))
    if is_single_series or _has_columns(path, ["id"], ["n"], ["count"]):
        return _from_counts(path, generation_time)
    if not _has_columns(path, TIME_COLUMNS, ["n"]):
        return _from_samples(path, generation_time)
    table = read_table(path, [TIME_COLUMNS, ["n"]])
    alleles = table.numbers("n", whole=True)
    table.refuse((alleles < 0) | (alleles > MOST_ALLELES), "n", f"is not from 0 to {MOST_ALLELES:,}")
    return Design.of(table_generations(table, generation_time), alleles, generation_time)


def choose_design(
    design: str | PathLike | Mapping[int, int] | Design | None = None,
    *,
    generations: int | None = None,
    sample_every: int | None = None,
    sample_size: int | None = None,
    generation_time: float = Options.generation_time,
    missing: float = 0,
) -> Design:
    """A scan, a sample table, a count table or {generation: alleles}; or else a regular design.

    That is by default the paper's: 100 alleles every 10 generations, over 100.
    """
    check_number("missing", missing, 0, 0.99)
    generation_time = Options(generation_time=generation_time).generation_time
    if design is None:
        span = 100 if generations is None else generations
        step = 10 if sample_every is None else sample_every
        size = 100 if sample_size is None else sample_size
        check_number("generations", span, 1, MOST_GENERATIONS, Integral)
        check_number("sample_every", step, 1, MOST_GENERATIONS, Integral)
        check_number("sample_size", size, 1, MOST_ALLELES, Integral)
        design = dict.fromkeys([*range(0, span, step), span], size)
    elif (generations, sample_every, sample_size) != (None, None, None):
        raise InputError("--generations, --sample-every and --sample-size make a regular design; they replace --design")
    if isinstance(design, Mapping):
        chosen = Design.of(np.array(list(design)), np.array(list(design.values())), generation_time)
    else:
        chosen = design if isinstance(design, Design) else _from_file(Path(design), generation_time)
    return replace(chosen, missing=missing)
