"""SNPs' scores, and the axes along which they are best weighed against a background.

Drift at another N and changing ancestry both move frequencies by an amount that does not depend on how well a SNP is
covered. So the covariance of a SNP's scores is I + aa' * excess, where a^2 is its information on each direction over
a typical SNP's of the same frequency, and the matrix `excess` is shared by the whole genome.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernel.directions import HETEROZYGOSITY

# Errors in a SNP's coverage would swamp a smaller variance, so a still quieter background errs on the safe side.
_MOST_DEFLATION = 0.25
# So little excess may come from the filters or from selected SNPs. It enters the null, but does not turn the axes.
_SLIGHT = 0.1
_LEAST_OCTAVE = -6
_CELLS_AT_ONCE = 2**18


class Evidence(NamedTuple):
    """Arrays [SNP, direction]. Under the model, the scores are standard normal."""

    score: NDArray
    information: NDArray
    coverage: NDArray  # a, above
    penalty: NDArray  # [direction]

    @classmethod
    def of(cls, score: NDArray, information: NDArray, heterozygosity: NDArray, penalty: NDArray) -> "Evidence":
        coverage = np.sqrt(information * (HETEROZYGOSITY / heterozygosity)[:, None])
        return cls(score.astype(float), information.astype(float), coverage.astype(float), penalty)

    @property
    def weight(self) -> NDArray:
        return self.information / np.maximum(self.information + self.penalty, 1e-30)

    def statistic(self) -> NDArray:
        """The quadratic approximation to the likelihood ratio."""
        return np.einsum("ij,ij,ij->i", self.weight, self.score, self.score)

    def scaled_to(self, statistic: NDArray) -> "Evidence":
        """With each SNP's scores multiplied so as to give this statistic."""
        return self._replace(score=self.score * np.sqrt(statistic / np.maximum(self.statistic(), 1e-30))[:, None])

    def without_constant(self) -> "Evidence":
        return Evidence(*(values[..., 1:] for values in self))

    def variances(self, excess: NDArray) -> NDArray:
        return np.maximum(1 + self.coverage**2 * np.diag(excess), _MOST_DEFLATION)


class Whitened(NamedTuple):
    """Some SNPs' scores on axes along which both noise and selection are nearly independent, best axis first."""

    rows: NDArray
    z: NDArray  # [SNP, axis], of variance 1 in the background
    weight: NDArray  # the share of selection in the variance of a selected SNP's z
    deviation: NDArray  # that z was divided by
    axes: NDArray  # [direction, axis]
    coverage: NDArray

    def correlations(self, excess: NDArray, which: NDArray) -> NDArray:
        """Of z in the background, for these of the SNPs."""
        scaled, deviation = self.coverage[which, :, None] * self.axes, self.deviation[which]
        matrices = (self.axes.T @ self.axes + scaled.mT @ excess @ scaled) / deviation[:, None] / deviation[..., None]
        np.einsum("ijj->ij", matrices)[...] = 1
        return matrices


def _axes(excess: NDArray, penalty: NDArray) -> NDArray:
    """Unit vectors that diagonalise both I + excess and the covariance of selection, which is 1/penalty."""
    variances, vectors = np.linalg.eigh(excess)
    variances[np.abs(variances) < _SLIGHT] = 0
    root = vectors * np.sqrt(np.maximum(1 + variances, _MOST_DEFLATION))
    axes = np.linalg.solve(root.T, np.linalg.eigh((root.T * penalty) @ root)[1])
    return axes / np.linalg.norm(axes, axis=0)


def whiten(evidence: Evidence, excess: NDArray) -> Iterator[Whitened]:
    """The SNPs that have any information. Those whose coverage is within a factor of 2 share their axes."""
    informed = np.flatnonzero(evidence.coverage.any(axis=1))
    level = np.einsum("ij,ij->i", evidence.coverage, evidence.coverage)[informed] / len(excess)
    octaves = np.maximum(np.rint(np.log2(level)), _LEAST_OCTAVE)
    for octave in np.unique(octaves):
        members, axes = informed[octaves == octave], _axes(2**octave * excess, evidence.penalty)
        # What the excess adds to each axis's variance is a quadratic form in a SNP's coverage.
        forms = (axes[:, :, None] * excess[:, None] * axes.T).reshape(len(axes), -1)
        for rows in np.array_split(members, 1 + len(members) * excess.size // _CELLS_AT_ONCE):
            a = evidence.coverage[rows]
            noise = np.maximum(1 + np.einsum("ikj,ij->ik", (a @ forms).reshape(-1, *axes.shape), a), _MOST_DEFLATION)
            signal = evidence.information[rows] / np.maximum(evidence.penalty, 1e-12) @ axes**2
            deviation = np.sqrt(noise)
            yield Whitened(rows, evidence.score[rows] @ axes / deviation, signal / (signal + noise), deviation, axes, a)
