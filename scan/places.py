"""Places on the genome: how files' chromosome names are compared, and what extent makes a background."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..genotypes.chromosomes import bare

BACKGROUND_SNPS, BACKGROUND_BASES = 5000, 100_000_000
BACKGROUND = f"{BACKGROUND_SNPS:,} fitted SNPs over {BACKGROUND_BASES // 10**6} Mb"
# Longer than any chromosome.
_STRIDE = 2**40


def plain_chromosomes(chrom: ArrayLike) -> pd.Categorical:
    """Names without the spellings in which files differ: chr1 and 1 are the same."""
    codes, names = pd.factorize(pd.Series(chrom), use_na_sentinel=False)
    return pd.Categorical(pd.Index([bare(str(name)) for name in names], "str"))[codes]


def on_one_line(places: pd.DataFrame, chromosomes: pd.Index) -> NDArray:
    """One integer for each place, that sorts as the genome does. It is -1 off these plain `chromosomes`."""
    chrom, pos = plain_chromosomes(places["chrom"]), places["pos"].to_numpy(np.int64)
    number = np.r_[chromosomes.get_indexer(chrom.categories), -1][chrom.codes]
    return np.where((number < 0) | (pos < 0), -1, number * _STRIDE + pos)


def is_background(chrom: ArrayLike, pos: NDArray) -> bool:
    """Whether these SNPs can stand for the neutral genome. If none has a position, they are taken to be unlinked."""
    placed = pd.DataFrame({"chrom": chrom, "pos": pos})[pos >= 0].groupby("chrom")["pos"]
    bases = (placed.max() - placed.min()).sum()
    return len(pos) >= BACKGROUND_SNPS and bool(bases >= BACKGROUND_BASES or (pos < 0).all())
