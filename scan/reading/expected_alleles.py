"""Genotype likelihoods as fractional counts, which the filter takes as it does whole ones.

Near a pilot frequency f, a sample's log-likelihood is matched by that of d effect alleles among n. With E and V the
mean and variance of its genotype, given its reads and f:

    d - n f = E - 2 f               the same slope, so s is not biased
    n = 2 - V / (f (1 - f))         the same curvature, so the evidence is not overstated

A certain call has n = 2, one perfect read n = 1 and no read n = 0. No depth or error rate is needed. Where d would
not be from 0 to n, n is raised until it is.
"""

import numpy as np
from numpy.typing import NDArray

from ...genotypes import likelihoods

_PILOT_GENERATIONS, _PILOT_ROUNDS = 15, 2


def _match(likelihood: NDArray, f: NDArray) -> tuple[NDArray, NDArray]:
    other = 1 - f
    odds = f / other
    one, two = 2 * odds * likelihood[1], odds * odds * likelihood[2]
    total = likelihood[0] + one + two
    two *= 2 / total
    mean = one / total + two
    slope = mean - 2 * f
    n = 2 - (mean + two - mean * mean) / (f * other)
    np.maximum(n, np.maximum(slope / other, slope / -f), out=n)
    return n, n * f + slope


class Pilot:
    """A smooth frequency through time, for samples in order of their `generations`, which start at `edges`."""

    def __init__(self, edges: NDArray, generations: NDArray) -> None:
        filled = np.diff(edges) > 0
        self._starts, self._sizes = edges[:-1][filled], np.diff(edges)[filled]
        times = (generations[filled] / _PILOT_GENERATIONS).astype(np.float32)
        # Weights that are all but 0 would be subnormal, and slow.
        self._kernel = np.exp(-np.minimum(np.subtract.outer(times, times) ** 2, 60) / 2)

    def __call__(self, *counts: NDArray) -> NDArray:
        """From n and d, each [SNP, sample]."""
        n, d = (np.add.reduceat(values, self._starts, axis=1) @ self._kernel for values in counts)
        return np.repeat(np.clip((d + 0.5) / (n + 1), 1e-4, 1 - 1e-4), self._sizes, axis=1)


def _expected(logs: NDArray, called: NDArray, diploid: NDArray, pilot: Pilot) -> tuple[NDArray, NDArray]:
    if any_unknown := (unknown := np.isnan(logs[0])).any():
        logs[:, unknown], called = 0, (called * unknown).astype(np.float32)
    likelihood, f = likelihoods.linear(logs, diploid), np.array(0.5, np.float32)
    # Rounding must not make a call of no data.
    informative = ((likelihood[0] != likelihood[1]) | (likelihood[0] != likelihood[2])).astype(np.float32)
    for remaining in range(_PILOT_ROUNDS, -1, -1):
        n, d = (values * informative for values in _match(likelihood, f))
        if any_unknown:
            n, d = n + called[0], d + called[1]
        if remaining:
            f = pilot(n, d)
    return n, np.minimum(np.maximum(d, 0), n)


def expected_alleles(stored: NDArray, columns: NDArray, called: NDArray, diploid: NDArray, pilot: Pilot) -> NDArray:
    """n and d [2, sample, SNP] for these columns of a store's likelihoods. Where it has none, those `called`."""
    alleles, step = np.empty((2, len(stored), len(columns)), np.float32), max(1, 2**15 // len(columns))
    # Pieces that stay in the cache.
    for start in range(0, len(stored), step):
        snps = slice(start, start + step)
        logs = likelihoods.from_stored(stored[snps]).take(columns, axis=2)
        alleles[0, snps], alleles[1, snps] = _expected(logs, called[..., snps].mT, diploid, pilot)
    return alleles.mT
