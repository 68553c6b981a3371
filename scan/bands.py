"""Draws of one SNP's s(t) and frequency path, whose quantiles are the bands of `locus`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import logit

from .blocks import fit_counts
from .directions import cosines, information_matrix
from .options import S_LIMIT
from .paths import Observed
from .prior import LOG_ODDS_LIMIT
from .store import Model

_STEPS = 12
# Standard deviations of weak priors on the log odds and on mean s, for data that leave either unbounded.
_LOG_ODDS_SPREAD, _MEAN_S_SPREAD = 3, S_LIMIT


class Draws(NamedTuple):
    s: NDArray  # [transition, draw], oldest first
    frequency: NDArray  # [generation, draw]


def posterior(
    random: np.random.Generator, observed: Observed, model: Model, s: NDArray, initial: float, draws: int
) -> Draws:
    """From the joint posterior in which the smoothness penalty is the prior on s(t).

    Each draw starts from the normal approximation at the fit, and is corrected by Metropolis steps that leave that
    approximation unchanged (preconditioned Crank-Nicolson), and so are rejected only as far as it is wrong.
    """
    waves, stiffness = cosines(len(s), model.options.log10_lambda)
    prior = np.r_[_LOG_ODDS_SPREAD**-2, _MEAN_S_SPREAD**-2, stiffness[1:]]
    centre = np.r_[logit(initial), s @ waves / len(s)][:, None]
    precision = information_matrix(waves, *observed.curvature(s, logit(initial))) + np.diag(prior)
    root = solve_triangular(np.linalg.cholesky(precision).T, np.eye(len(prior))).astype(np.float32)

    def parameters(point: NDArray) -> tuple[NDArray, NDArray]:
        return np.clip(waves @ point[1:], -S_LIMIT, S_LIMIT), np.clip(point[0], -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)

    def log_weight(normal: NDArray) -> NDArray:
        point = centre + root @ normal
        weight = observed.loglik(*parameters(point)) - (prior @ point**2 - (normal**2).sum(axis=0)) / 2
        return np.nan_to_num(weight, nan=-1e30)

    normal = random.standard_normal((len(prior), draws), np.float32)
    weight = log_weight(normal)
    for _ in range(_STEPS):
        angle = np.pi / 2 * random.random(draws, np.float32)
        proposed = np.cos(angle) * normal + np.sin(angle) * random.standard_normal(normal.shape, np.float32)
        proposed_weight = log_weight(proposed)
        accept = proposed_weight - weight > -random.exponential(size=draws)
        normal, weight = np.where(accept, proposed, normal), np.where(accept, proposed_weight, weight)
    drawn, log_odds = parameters(centre + root @ normal)
    return Draws(drawn, observed.paths(random, drawn, log_odds))


def bootstrap(
    random: np.random.Generator, observed: Observed, model: Model, s: NDArray, initial: float, draws: int
) -> Draws:
    """The paper's: draw paths given the fit, sample new counts from each, and fit those."""
    paths = observed.paths(random, np.tile(s[:, None], draws), np.full(draws, logit(initial)))
    sample_size = np.tile(observed.n[observed.times].astype(np.int64), (draws, 1))
    fits = fit_counts(model, sample_size, random.binomial(sample_size, paths[observed.times].T), scored=False)
    return Draws(fits.s[fits.converged].T, paths)


METHODS = {"posterior": posterior, "bootstrap": bootstrap}
