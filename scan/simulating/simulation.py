"""Wright-Fisher simulation under any s(t), dominance and N(t)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray
from numpy.typing import ArrayLike, NDArray

from ...deploy.errors import InputError
from ...deploy.keywords import check_number
from .. import store
from ..options import DEFAULT_NE, NE_RANGE
from ..timeline import step_values
from .design import Design, choose_design
from .files import write_simulation

# A number, numbers for equally long epochs from the oldest, a file, or a function of the generation.
History = ArrayLike | PathLike | Callable[[NDArray], ArrayLike]

INITIAL_RANGE = (0.02, 0.98)
_S_RANGE = (-0.99, 10)
_CHROMOSOMES, _CHROMOSOME_LENGTH = 22, 130_000_000
_MOST_SNPS = 20_000_000
_CELLS_AT_ONCE = 2**22


def wright_fisher(
    random: np.random.Generator, initial: NDArray, s: ArrayLike, ne: NDArray, dominance: float = 0.5
) -> NDArray:
    """Frequencies [generation, SNP], oldest first, under fitnesses 1, 1 + dominance s and 1 + s.

    `ne` has a size for each transition, and `s` broadcasts to [transition, SNP].
    """
    path = [np.asarray(initial, float)]
    for selection, size in zip(np.broadcast_to(s, (len(ne), len(initial))), np.rint(2 * ne).astype(int), strict=True):
        f = path[-1]
        heterozygotes = dominance * (1 - f)
        selected = f * (1 + selection * (f + heterozygotes)) / (1 + selection * f * (f + 2 * heterozygotes))
        path.append(random.binomial(size, np.minimum(selected, 1)) / size)
    return np.array(path)


def through_time(history: History, names: list[str], limits: tuple[float, float], design: Design) -> NDArray:
    """A value for each transition of the design, oldest first. `names` are what a file may call its column."""
    generations = design.transitions
    if isinstance(history, str | PathLike):
        return step_values(Path(history), names, limits, design.generation_time, generations)
    epochs = np.ravel(history(generations) if callable(history) else history).astype(float)
    if not 1 <= len(epochs) <= len(generations):
        raise InputError(f"--{names[0]} has {len(epochs):,} values for {len(generations):,} generations")
    for extreme in (epochs.min(), epochs.max()):
        check_number(names[0], extreme, *limits)
    return epochs[np.arange(len(generations)) * len(epochs) // len(generations)]


@dataclass(frozen=True)
class Scenario:
    design: Design
    s: NDArray  # [transition]
    ne: NDArray
    dominance: float
    initial_freq: float | None  # uniform if None

    @classmethod
    def of(
        cls,
        design: Design,
        s: History = 0,
        ne: History = DEFAULT_NE,
        dominance: float = 0.5,
        initial_freq: float | None = None,
    ) -> "Scenario":
        check_number("dominance", dominance, -10, 10)
        if initial_freq is not None:
            check_number("initial_freq", initial_freq, 0, 1)
        selection = through_time(s, ["s"], _S_RANGE, design)
        if (dominance * selection <= -1).any():
            raise InputError("--dominance times --s must be above -1, or heterozygotes have no fitness")
        return cls(design, selection, through_time(ne, ["ne", "n"], NE_RANGE, design), dominance, initial_freq)

    def frequencies(self, random: np.random.Generator, selected: NDArray) -> NDArray:
        """[SNP, generation], for SNPs that are each under this selection or neutral."""
        low, high = INITIAL_RANGE if self.initial_freq is None else (self.initial_freq,) * 2
        initial = random.uniform(low, high, len(selected))
        return wright_fisher(random, initial, self.s[:, None] * selected, self.ne, self.dominance).T


def spread_over_genome(snps: int) -> pd.DataFrame:
    """Names and places for SNPs, evenly over a genome of human size."""
    rows, per_chromosome = np.arange(snps), -(-snps // _CHROMOSOMES)
    chromosome, place = np.divmod(rows, per_chromosome)
    names = "snp" + pd.Series(rows + 1).astype("str")
    return pd.DataFrame({"id": names, "chrom": chromosome + 1, "pos": 1 + place * _CHROMOSOME_LENGTH // per_chromosome})


def simulate(
    *,
    out: str | PathLike | None = None,
    snps: int = 1000,
    s: History = 0,
    selected: int | None = None,
    dominance: float = 0.5,
    ne: History = DEFAULT_NE,
    initial_freq: float | None = None,
    seed: int = 0,
    **design: Any,
) -> xarray.Dataset:
    """Simulate unlinked SNPs, of which `selected` (by default all) are under `s`, and return the truth.

    The other keywords are those of `choose_design`. Samples go to the count table or genotype file `out`. Without
    one the result holds them instead, as `sample_size` and `count`, with the true `frequency`.
    """
    check_number("snps", snps, 1, _MOST_SNPS, Integral)
    selected = snps if selected is None else selected
    check_number("selected", selected, 0, snps, Integral)
    check_number("seed", seed, 0, np.inf, Integral)
    scenario, random = Scenario.of(choose_design(**design), s, ne, dominance, initial_freq), np.random.default_rng(seed)
    chosen = np.zeros(snps, bool)
    chosen[((np.arange(selected) + 0.5) * snps / max(selected, 1)).astype(int)] = True
    sites, ends = spread_over_genome(snps), np.empty((2, snps), np.float32)

    def pieces(cells: int) -> Iterator[tuple[pd.DataFrame, NDArray]]:
        step = max(_CELLS_AT_ONCE // max(cells, len(scenario.s)), 1)
        for rows in (slice(start, start + step) for start in range(0, snps, step)):
            frequencies = scenario.frequencies(random, chosen[rows])
            ends[:, rows] = frequencies[:, [0, -1]].T
            yield sites.iloc[rows], frequencies

    def truth() -> pd.DataFrame:
        s_mean = np.where(chosen, scenario.s.mean(), 0)
        return sites.assign(selected=chosen, s_mean=s_mean, initial_freq=ends[0], final_freq=ends[1])

    sampled, attrs = scenario.design.generations, dict[str, Any](conventions=store.CONVENTIONS, dominance=dominance)
    # Neither leads to the oldest generation.
    arrays: dict = {name: ("generation", np.r_[np.nan, x]) for name, x in {"s": scenario.s, "ne": scenario.ne}.items()}
    if out is None:
        frequencies = np.concatenate([own for _, own in pieces(0)])
        n, d = scenario.design.sample(random, frequencies)
        arrays |= {name: (("snp", "sampled_generation"), x) for name, x in {"sample_size": n, "count": d}.items()}
        arrays["frequency"] = (("snp", "generation"), frequencies)
    else:
        attrs["files"] = list(map(str, write_simulation(Path(out), scenario.design, random, pieces, truth)))
    arrays |= {name: ("snp", column.to_numpy()) for name, column in truth().items()}
    generations = np.arange(sampled[0], sampled[-1] - 1, -1)
    return xarray.Dataset(arrays, {"generation": generations, "sampled_generation": sampled}, attrs)
