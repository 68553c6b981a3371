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

from ..genotypes import likelihoods

_PILOT_GENERATIONS, _PILOT_ROUNDS = 15, 2


def _match(likelihood: NDArray, f: NDArray) -> NDArray:
    """n and d, stacked."""
    other = 1 - f
    odds = f / other
    one, two = 2 * odds * likelihood[1], odds * odds * likelihood[2]
    total = likelihood[0] + one + two
    one /= total
    two /= total
    mean = one + 2 * two
    slope = mean - 2 * f
    n = 2 - (mean + 2 * two - mean * mean) / (f * other)
    np.maximum(n, np.maximum(slope / other, -slope / f), out=n)
    return np.array([n, np.minimum(np.maximum(n * f + slope, 0), n)])


def expected_alleles(
    stored: NDArray, n: NDArray, d: NDArray, diploid: NDArray, edges: NDArray, generations: NDArray
) -> tuple[NDArray, NDArray]:
    """The calls' n and d [sample, SNP], replaced wherever the store has likelihoods [SNP, sample, genotype].

    The samples are in order of their `generations`, which start at `edges`.
    """
    filled, alleles = np.diff(edges) > 0, np.empty((2, *n.shape), np.float32)
    times = (generations[filled] / _PILOT_GENERATIONS).astype(np.float32)
    kernel = np.exp(-np.minimum(np.subtract.outer(times, times) ** 2, 60) / 2)
    # Pieces that stay in the cache.
    for start in range(0, len(stored), step := max(16, 2**16 // len(n))):
        logs = likelihoods.from_stored(stored[(snps := slice(start, start + step))])
        logs[:, unknown := np.isnan(logs[0])] = 0
        likelihood = likelihoods.linear(logs, diploid)
        informative = (likelihood[0] != likelihood[1]) | (likelihood[0] != likelihood[2])
        called = np.array([n[:, snps].T, d[:, snps].T]) * unknown if unknown.any() else 0
        found = _match(likelihood, np.array(0.5, np.float32)) * informative + called
        for _ in range(_PILOT_ROUNDS):
            near_n, near_d = np.add.reduceat(found, edges[:-1][filled], axis=2) @ kernel
            pilot = np.clip((near_d + 0.5) / (near_n + 1), 1e-4, 1 - 1e-4)
            found = _match(likelihood, np.repeat(pilot, np.diff(edges)[filled], axis=1)) * informative + called
        alleles[:, :, snps] = found.transpose(0, 2, 1)
    return alleles[0], alleles[1]
