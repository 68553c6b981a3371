"""Matrix genomic control: how the genome's neutral SNPs scatter, beyond what the model expects."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtr, chdtri

from .evidence import Evidence, whiten

# A SNP is left out, as possibly selected, if it is beyond one quantile on the axes that show selection best, or
# beyond another on the rest.
_LEADING_AXES, _KEPT = 3, np.array([0.95, 0.99])
_ROUNDS = 6
_LEAST_VARIANCE = 0.01


def estimate_excess(evidence: Evidence) -> NDArray:
    """Weighted least squares over the SNPs that look neutral, corrected for leaving the others out."""
    e, a, directions = evidence.score, evidence.coverage, evidence.score.shape[1]
    if not e.size:
        return np.zeros((directions, directions))
    # [directions that a SNP has information on, leading axes or the rest]
    counts = np.arange(directions + 1)
    degrees = np.maximum(np.c_[np.minimum(counts, _LEADING_AXES), counts - _LEADING_AXES], 1)
    limit = chdtri(degrees, 1 - _KEPT)
    restoring = np.sqrt(_KEPT / chdtr(degrees + 2, limit))
    own, part = np.count_nonzero(a, axis=1), np.eye(2)[1 * (counts[1:] > _LEADING_AXES)]
    # Medians start it, so that many selected SNPs cannot hide each other.
    excess = np.diag(np.maximum(np.median(e**2, axis=0) / chdtri(1, 0.5) - 1, -0.5))
    for _ in range(_ROUNDS):
        weight, restored = a / evidence.variances(excess), np.zeros(e.shape)
        for rows, z, _, deviation, axes, _ in whiten(evidence, excess):
            weight[rows[(z**2 @ part > limit[own[rows]]).any(axis=1)]] = 0
            restored[rows] = (z * deviation * (restoring[own[rows]] @ part.T)) @ np.linalg.inv(axes)
        x, xx = weight * restored, weight * a
        excess = (x.T @ x - np.diag((weight**2).sum(axis=0))) / (xx.T @ xx + 1e-9)
    return excess


def drift_ratio(excess: NDArray, drift: NDArray) -> float:
    """How many times the model's drift best explains the background: the assumed N over the implied one."""
    more, sensitivity = 0.0, np.diag(drift)
    for _ in range(20):
        weight = sensitivity / np.maximum(1 + more * sensitivity, _LEAST_VARIANCE) ** 2
        more = max(weight @ np.diag(excess) / (weight @ sensitivity), -1)
    return float(1 + more)


def structure(excess: NDArray, drift: NDArray) -> float:
    """The variance along the worst direction, over what the best-fitting N explains. It is 1 for drift alone."""
    identity = (1 + _LEAST_VARIANCE) * np.eye(len(drift))
    explained = identity + (drift_ratio(excess, drift) - 1) * drift
    return float(np.linalg.eigvals(np.linalg.solve(explained, identity + excess)).real.max())
