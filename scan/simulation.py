"""Wright-Fisher simulation."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..genotypes.eigenstrat import write_packed
from .options import DEFAULT_NE, Options
from .timeline import to_generations

_CHROMOSOMES, _CHROMOSOME_LENGTH = 22, 130_000_000
_LINKED_SNPS = 12


def wright_fisher(random: np.random.Generator, initial: NDArray, s: ArrayLike, ne: NDArray) -> NDArray:
    """Frequencies [generation, SNP], oldest first, under fitnesses 1, 1 + s/2 and 1 + s.

    `ne` has a size for each transition, and `s` broadcasts to [transition, SNP].
    """
    path = [np.asarray(initial, float)]
    for selection, size in zip(np.broadcast_to(s, (len(ne), len(initial))), np.rint(2 * ne).astype(int), strict=True):
        f = path[-1]
        path.append(random.binomial(size, f + selection * f * (1 - f) / (2 + 2 * selection * f)) / size)
    return np.array(path)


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
    ne, per_chromosome = np.full(times.max(), DEFAULT_NE), -(-snps // _CHROMOSOMES)
    sweeps = _sweeps(len(ne))
    planted = {int(snps * share): name for share, name in zip((0.07, 0.39, 0.75), sweeps, strict=True)}

    def site(row: int) -> tuple[str, int, int, str, str]:
        chromosome, place = divmod(row, per_chromosome)
        return (
            planted.get(row, f"snp{row + 1}"),
            chromosome + 1,
            1 + place * _CHROMOSOME_LENGTH // per_chromosome,
            "A",
            "G",
        )

    def carriers(initial: NDArray, s: ArrayLike) -> NDArray:
        frequencies = wright_fisher(random, initial, s, ne).T.astype(np.float32)[:, times]
        return random.random(frequencies.shape, np.float32) < frequencies

    swept = {row: carriers(np.array([sweeps[name][0]]), sweeps[name][1][:, None])[0] for row, name in planted.items()}

    def blocks() -> Iterator[tuple[list, NDArray]]:
        step = max(1, 2**22 // len(ids))
        for start in range(0, snps, step):
            rows = range(start, min(start + step, snps))
            alleles = carriers(random.uniform(0.02, 0.98, len(rows)), 0)
            for centre, haplotype in swept.items():
                for row in filter(rows.__contains__, range(centre - _LINKED_SNPS, centre + _LINKED_SNPS + 1)):
                    linked = random.random(len(ids)) < (0.75 * 0.95 ** abs(row - centre) if row != centre else 1)
                    alleles[row - start, linked] = haplotype[linked]
            absent = random.random(alleles.shape, np.float32) < missing
            yield list(map(site, rows)), np.where(absent, 3, np.where(alleles, 0, 2).astype(np.uint8))

    write_packed(Path(f"{prefix}.geno"), ids, blocks())
    pd.DataFrame({"id": ids, "date_bp": dates}).to_csv(f"{prefix}.tsv", sep="\t", index=False)
    rows = [(*site(row)[:3], sweeps[name][1].mean()) for row, name in planted.items()]
    return pd.DataFrame(rows, columns=["id", "chrom", "pos", "s_mean"])
