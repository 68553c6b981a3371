"""P-values of SNPs against a background, and false discovery rates."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from .background import Evidence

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


def _weighted(covariance: NDArray, weight: NDArray) -> NDArray:
    """A matrix whose eigenvalues weight the chi-squares of the statistic's null."""
    root = np.sqrt(weight)
    return covariance * root[..., None] * root[..., None, :]


def log_p_values(evidence: Evidence, excess: NDArray, penalty: NDArray) -> NDArray:
    """NaN for a SNP whose calls say nothing along any of the directions."""
    log_p, testable = np.full(len(evidence.score), np.nan), np.flatnonzero(evidence.weight.any(axis=1))
    if not len(testable):
        return log_p
    # Eigenvalues are dear. A typical SNP's eigenvectors nearly diagonalise every SNP's matrix, which does for the bulk.
    axes = np.linalg.eigh(_weighted(np.eye(len(penalty)) + excess, 1 / (1 + penalty)))[1]
    rotate = (axes[:, None] * axes).reshape(-1, len(axes))

    def test(piece: Evidence) -> NDArray:
        x, matrices = piece.statistic(), _weighted(piece.covariances(excess), piece.weight)
        tail = log_tail(x, matrices.reshape(len(x), -1) @ rotate)
        small = tail < _EXACT_BELOW
        tail[small] = log_tail(x[small], np.linalg.eigvalsh(matrices[small]))
        return tail

    log_p[testable] = np.concatenate([test(piece) for piece in evidence.rows(testable).pieces()])
    return log_p


def false_discovery_rates(p: NDArray) -> NDArray:
    """Benjamini and Hochberg's adjusted P-values, among those that are not NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order[::-1]] = np.minimum.accumulate((p[order] * len(order) / np.arange(1, len(order) + 1))[::-1])
    return q
