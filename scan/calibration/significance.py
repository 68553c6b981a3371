"""P-values of SNPs against a background, and false discovery rates."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from .evidence import Evidence, whiten

# The saddlepoint formula is 0/0 at the mean.
_CLEARANCE = 1e-3
_EXACT_BELOW = np.log(0.02)


def log_tail(x: NDArray, weights: NDArray) -> NDArray:
    """log P(a sum of chi-squares with these weights [SNP, term] exceeds x), by Barndorff-Nielsen's saddlepoint."""
    w = np.maximum(weights.T, 1e-30, order="C", dtype=float)
    largest = w.max(axis=0)
    w /= largest
    x, mean = np.maximum(x / largest, 1e-6), w.sum(axis=0)
    x = np.where(np.abs(x - mean) < _CLEARANCE, mean + _CLEARANCE, x)
    # With g = 1 - 2t, Newton's method on 1/K'(t), which is concave, climbs to the root from this bound on it.
    g, rest = 1 / x, 1 - w
    for _ in range(5):
        terms = w / (rest + g * w)
        slope = terms.sum(axis=0)
        g += slope * (slope / x - 1) / np.einsum("ij,ij->j", terms, terms)
    factors = rest + g * w
    terms = w / factors
    r = np.sign(1 - g) * np.sqrt((1 - g) * terms.sum(axis=0) + np.log(factors).sum(axis=0))
    return log_ndtr(-r - np.log((1 - g) * np.sqrt(np.einsum("ij,ij->j", terms, terms) / 2) / r) / r)


def log_p_values(evidence: Evidence, excess: NDArray) -> NDArray:
    """Of the likelihood ratio that this background's noise gives, so that a shape common in it counts for little.

    NaN for a SNP whose calls say nothing along any of the directions.
    """
    log_p = np.full(len(evidence.score), np.nan)
    for group in whiten(evidence, excess):
        x = np.einsum("ij,ij,ij->i", group.weight, group.z, group.z)
        tail = log_tail(x, group.weight)
        # Eigenvalues are dear, so the correlations that are left are allowed for only where P is small.
        small = tail < _EXACT_BELOW
        root = np.sqrt(group.weight[small])
        matrices = group.correlations(excess, small) * root[:, None] * root[..., None]
        tail[small] = log_tail(x[small], np.linalg.eigvalsh(matrices))
        log_p[group.rows] = tail
    return log_p


def false_discovery_rates(p: NDArray) -> NDArray:
    """Benjamini and Hochberg's adjusted P-values, among those that are not NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order[::-1]] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])
    return q
