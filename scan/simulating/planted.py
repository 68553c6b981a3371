"""A cohort with planted sweeps, for the demo and the benchmarks."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..options import DEFAULT_NE, Options
from ..timeline import to_generations
from .files import MISSING, Calls, write_geno
from .simulation import INITIAL_RANGE, spread_over_genome, wright_fisher

_LINKED_SNPS = 12


def _sweeps(transitions: int) -> dict[str, tuple[float, NDArray]]:
    """Each planted allele's first frequency and s(t)."""
    progress = np.linspace(0, 1, transitions)
    return {
        "sweep_constant": (0.05, np.full(transitions, 0.05)),
        "sweep_fading": (0.03, 0.1 * (1 - progress)),
        "sweep_recent": (0.15, np.where(progress > 0.6, 0.08, 0)),
    }


def simulate_cohort(
    prefix: str | PathLike, *, snps: int = 50_000, date_bp: ArrayLike | None = None, missing: float = 0.3, seed: int = 0
) -> pd.DataFrame:
    """Write a pseudohaploid cohort with three planted sweeps as PREFIX.geno, .snp, .ind and .tsv; return the sweeps.

    By default there are 500 samples over 4,500 years and 100 present-day ones. SNPs are unlinked and neutral,
    except for each sweep and its nearest neighbours.
    """
    random, prefix = np.random.default_rng(seed), Path(prefix)
    dates = np.r_[random.integers(300, 4500, 500), np.zeros(100, int)] if date_bp is None else np.asarray(date_bp)
    generations = to_generations(dates, Options.generation_time)
    times, ids = generations.max() - generations, [f"S{number}" for number in range(1, len(dates) + 1)]
    ne, sites = np.full(times.max(), DEFAULT_NE), spread_over_genome(snps)
    sweeps = _sweeps(len(ne))
    planted = {int(snps * share): name for share, name in zip((0.07, 0.39, 0.75), sweeps, strict=True)}
    sites.loc[list(planted), "id"] = list(planted.values())

    def carriers(initial: NDArray, s: ArrayLike) -> NDArray:
        frequencies = wright_fisher(random, initial, s, ne).T.astype(np.float32)[:, times]
        return random.random(frequencies.shape, np.float32) < frequencies

    swept = {row: carriers(np.array([sweeps[name][0]]), sweeps[name][1][:, None])[0] for row, name in planted.items()}

    def blocks() -> Calls:
        step = max(1, 2**22 // len(ids))
        for start in range(0, snps, step):
            rows = range(start, min(start + step, snps))
            alleles = carriers(random.uniform(*INITIAL_RANGE, len(rows)), 0)
            for centre, haplotype in swept.items():
                for row in filter(rows.__contains__, range(centre - _LINKED_SNPS, centre + _LINKED_SNPS + 1)):
                    linked = random.random(len(ids)) < (0.75 * 0.95 ** abs(row - centre) if row != centre else 1)
                    alleles[row - start, linked] = haplotype[linked]
            absent = random.random(alleles.shape, np.float32) < missing
            yield sites.iloc[start : start + step], np.where(absent, np.uint8(MISSING), 2 * alleles.view(np.uint8))

    write_geno(Path(f"{prefix}.geno"), ids, blocks())
    pd.DataFrame({"id": ids, "date_bp": dates}).to_csv(f"{prefix}.tsv", sep="\t", index=False)
    means = [sweeps[name][1].mean() for name in planted.values()]
    return sites.loc[list(planted)].assign(s_mean=means).reset_index(drop=True)
