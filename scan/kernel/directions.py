"""The few shapes of s(t) that a sampling design can tell from zero.

They solve the generalised eigenproblem of a typical SNP's information against the smoothness penalty, so along them
the likelihood ratio is nearly a sum of independent terms. The first is constant selection.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..options import PRIOR_DEGREE
from ..reading.covariate_sums import CovariateSums

# Of the typical SNP.
HETEROZYGOSITY = 0.2
MOST_DIRECTIONS = 32
# A direction is kept if the penalty leaves it this share of a degree of freedom.
_LEAST_WEIGHT = 0.01
_MOST_COSINES = 256


class Directions(NamedTuple):
    """Scaled so that the typical SNP's information on each is 1."""

    shape: NDArray  # [transition, direction]
    penalty: NDArray  # [direction]: its second derivative
    drift: NDArray  # [direction, direction]: the part of the scores' covariance that drift causes


def cosines(transitions: int, log10_lambda: float) -> tuple[NDArray, NDArray]:
    """The penalty's smoothest eigenvectors [transition, cosine], of mean square 1, and its second derivatives."""
    frequency = np.pi * np.arange(min(transitions, _MOST_COSINES)) / transitions
    waves = np.cos(np.outer(np.arange(transitions) + 0.5, frequency)) * np.where(frequency, np.sqrt(2), 1)
    return waves, 8 * 10**log10_lambda * transitions * np.sin(frequency / 2) ** 2


def responses(shapes: NDArray, memory: NDArray) -> NDArray:
    """How the y[t] of `newton` responds to the prior's log odds and to these shapes of s(t)."""
    response = np.zeros((len(memory), 1 + shapes.shape[1]))
    response[0, 0], response[1:, 1:] = 1, shapes / 2
    for t in range(len(shapes)):
        response[t + 1] += memory[t] * response[t]
    return response


def _typical_information(shapes: NDArray, sample_size: NDArray, ne: NDArray, pushes: NDArray) -> NDArray:
    """A neutral SNP's, with the prior profiled out, and any `pushes` [transition, K] that have an information of 1."""
    concentration = [PRIOR_DEGREE + 2.0]
    for n, size in zip(sample_size[:-1], ne, strict=True):
        concentration.append(1 / (1 / (concentration[-1] + n) + 1 / (2 * size)))
    memory = concentration / (concentration + sample_size)
    response = responses(np.hstack([shapes, 2 * pushes]), memory)
    whole = response.T @ ((HETEROZYGOSITY * sample_size * memory)[:, None] * response)
    whole = whole[1:, 1:] - np.outer(whole[0, 1:], whole[0, 1:]) / whole[0, 0]
    own, other = slice(shapes.shape[1]), slice(shapes.shape[1], None)
    known = whole[other, other] + np.eye(pushes.shape[1])
    return whole[own, own] - whole[own, other] @ np.linalg.solve(known, whole[other, own])


def _pushes(covariates: CovariateSums, times: NDArray) -> NDArray:
    """What a standard error of each of a typical SNP's independent loadings adds to its log odds in each transition."""
    change = np.zeros((times[-1] + 1, len(covariates.u)))
    change[times] = covariates.delta
    root = np.linalg.cholesky((covariates.w + np.eye(change.shape[1])) * HETEROZYGOSITY)
    return np.linalg.solve(root, change[1:].T).T


def find_directions(
    sample_size: NDArray,
    generations: NDArray,
    ne: NDArray,
    log10_lambda: float,
    covariates: CovariateSums | None = None,
) -> Directions:
    """For a SNP with this many alleles in each sampled generation, oldest first, and these sums of covariates."""
    sizes, times = np.zeros(len(ne) + 1), generations[0] - generations
    sizes[times], pushes = sample_size, _pushes(covariates, times) if covariates else np.zeros((len(ne), 0))
    waves, stiffness = cosines(len(ne), log10_lambda)
    information = _typical_information(waves, sizes, ne, pushes)
    # The constant has no penalty, so it is split off, and the rest are made orthogonal to it.
    varying = np.vstack([-information[0, 1:] / information[0, 0], np.eye(len(stiffness) - 1)]) / np.sqrt(stiffness[1:])
    values, vectors = np.linalg.eigh(varying.T @ information @ varying)
    order = np.argsort(-values)[: MOST_DIRECTIONS - 1]
    # The first is kept whatever the penalty, if the design can show change at all.
    kept = order[values[order] > np.where(np.arange(len(order)), _LEAST_WEIGHT, 1e-9)]
    constant = np.eye(len(stiffness), 1) / np.sqrt(information[0, 0])
    shape = waves @ np.hstack([constant, varying @ vectors[:, kept] / np.sqrt(values[kept])])
    shape *= np.where(shape[-1] < 0, -1, 1)
    # Drift acts as noise in s(t), so what more of it adds to the scores' covariance is what it takes from this.
    step = 1e-4
    drift = (np.eye(shape.shape[1]) - _typical_information(shape, sizes, ne / (1 + step), pushes)) / step
    return Directions(shape, np.r_[0, 1 / values[kept]], drift)
