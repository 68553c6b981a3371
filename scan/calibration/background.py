"""Matrix genomic control: how the genome's neutral SNPs scatter, beyond what the model expects.

Drift at another N and changing ancestry both move frequencies by an amount that does not depend on how well a SNP is
covered. So the covariance of a SNP's scores is I + aa' * excess, where a^2 is its information on each direction over
a typical SNP's of the same frequency, and the matrix `excess` is shared by the whole genome.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtr, chdtri

from ..kernel.directions import HETEROZYGOSITY

# SNPs beyond this quantile are left out, as possibly selected.
_KEPT = 0.99
_ROUNDS = 5
_LEAST_VARIANCE = 0.01
# Errors in a SNP's coverage would swamp a smaller variance, so a still quieter background errs on the safe side.
_MOST_DEFLATION = 0.25
_CELLS_AT_ONCE = 2**18


class Evidence(NamedTuple):
    """Arrays [SNP, direction] for a test whose statistic is the sum of `weight` times `score` squared."""

    score: NDArray
    weight: NDArray
    coverage: NDArray  # a, above

    @classmethod
    def of(cls, score: NDArray, information: NDArray, heterozygosity: NDArray, penalty: NDArray) -> "Evidence":
        weight = information / np.maximum(information + penalty, 1e-30)
        coverage = np.sqrt(information * (HETEROZYGOSITY / heterozygosity)[:, None])
        return cls(score.astype(float), weight, coverage.astype(float))

    def statistic(self) -> NDArray:
        return np.einsum("ij,ij,ij->i", self.weight, self.score, self.score)

    def scaled_to(self, statistic: NDArray) -> "Evidence":
        """With each SNP's scores multiplied so as to give this statistic."""
        return self._replace(score=self.score * np.sqrt(statistic / np.maximum(self.statistic(), 1e-30))[:, None])

    def without_constant(self) -> "Evidence":
        return Evidence(*(values[:, 1:] for values in self))

    def rows(self, which: slice | NDArray) -> "Evidence":
        return Evidence(*(values[which] for values in self))

    def pieces(self) -> list["Evidence"]:
        """So few SNPs at a time that their covariance matrices stay in the cache."""
        step = _CELLS_AT_ONCE // self.score.shape[1] ** 2
        return [self.rows(slice(start, start + step)) for start in range(0, len(self.score), step)]

    def variances(self, excess: NDArray) -> NDArray:
        return np.maximum(1 + self.coverage**2 * np.diag(excess), _MOST_DEFLATION)

    def covariances(self, excess: NDArray) -> NDArray:
        matrices = self.coverage[:, :, None] * self.coverage[:, None, :] * excess
        np.einsum("ijj->ij", matrices)[...] = self.variances(excess)
        return matrices


def _distances(evidence: Evidence, excess: NDArray) -> NDArray:
    solved = np.linalg.solve(evidence.covariances(excess), evidence.score[..., None])
    return np.einsum("ij,ij->i", evidence.score, solved[..., 0])


def estimate_excess(evidence: Evidence) -> NDArray:
    """Weighted least squares over the SNPs that look neutral, corrected for leaving the others out."""
    e, a, directions = evidence.score, evidence.coverage, evidence.score.shape[1]
    if not e.size:
        return np.zeros((directions, directions))
    own, degrees = np.maximum(np.count_nonzero(a, axis=1) - 1, 0), np.arange(1, directions + 1)
    limit = chdtri(degrees, 1 - _KEPT)
    restored = np.sqrt(_KEPT / chdtr(degrees + 2, limit))[own, None] * e
    # Medians start it, so that many selected SNPs cannot hide each other.
    excess = np.diag(np.maximum(np.median(e**2, axis=0) / chdtri(1, 0.5) - 1, -0.5))
    for _ in range(_ROUNDS):
        neutral = np.concatenate([_distances(piece, excess) for piece in evidence.pieces()]) < limit[own]
        weight = neutral[:, None] * a / evidence.variances(excess)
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
