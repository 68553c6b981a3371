"""Checks that tell a genotyping artefact from selection."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from .reading.counts import Counts

# Only SNPs with a model P-value below this are checked.
SUSPECT_P = 0.01
_SAME_AGE_GENERATIONS = 10


def assay_p(everyone: Counts, shotgun: Counts, generations: NDArray, rows: NDArray) -> NDArray:
    """Cochran, Mantel and Haenszel's test that capture and shotgun samples of the same age agree."""
    # The present day is an age of its own.
    firsts = np.flatnonzero(np.diff((generations - 1) // _SAME_AGE_GENERATIONS, prepend=np.inf))
    n, d, own_n, own_d = (
        np.add.reduceat(values[rows], firsts, axis=1, dtype=float)
        for counts in (everyone, shotgun)
        for values in (counts.sample_size, counts.allele_count)
    )
    frequency = d / np.maximum(n, 1)
    surplus = (own_d - own_n * frequency).sum(axis=1)
    variance = (own_n * (n - own_n) * frequency * (1 - frequency) / np.maximum(n - 1, 1)).sum(axis=1)
    return chdtrc(1, np.maximum(np.abs(surplus) - 0.5, 0) ** 2 / np.where(variance > 0, variance, np.nan))
