"""Draws of one SNP's s(t) and frequency path, whose quantiles are the bands of `locus`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.special import logit

from ..blocks import fit_counts
from ..kernel.directions import cosines
from ..kernel.prior import LOG_ODDS_LIMIT
from ..options import S_LIMIT
from ..store import Model
from .fitted import Fitted
from .paths import Observed

_STEPS = 12
# Standard deviations of weak priors on the log odds and on mean s, for data that leave either unbounded.
_LOG_ODDS_SPREAD, _MEAN_S_SPREAD = 3, S_LIMIT


class Draws(NamedTuple):
    s: NDArray  # [transition, draw], oldest first
    frequency: NDArray  # [generation, draw]


def _normal_approximation(model: Model, observed: Observed) -> tuple[NDArray, NDArray, NDArray]:
    """Cosines, and for the log odds, their weights and the loadings: the prior's precision and the posterior's root."""
    waves, stiffness = cosines(len(model.ne), model.options.log10_lambda)
    prior = np.r_[_LOG_ODDS_SPREAD**-2, _MEAN_S_SPREAD**-2, stiffness[1:], np.zeros(len(observed.snp.loadings))]
    return waves, prior, np.linalg.cholesky(observed.information(waves) + np.diag(prior))


def log_volume(model: Model, snp: Fitted) -> float:
    """What integrating over the parameters adds to the maximum of the objective, up to a constant (Laplace)."""
    return -np.log(np.diag(_normal_approximation(model, Observed(model, snp))[2])).sum()


def posterior(random: np.random.Generator, model: Model, snp: Fitted, draws: int) -> Draws:
    """From the joint posterior in which the smoothness penalty is the prior on s(t).

    Each draw starts from the normal approximation at the fit, and is corrected by Metropolis steps that leave that
    approximation unchanged (preconditioned Crank-Nicolson), and so are rejected only as far as it is wrong.
    """
    waves, prior, factor = _normal_approximation(model, observed := Observed(model, snp))
    centre = np.r_[logit(snp.initial_frequency), snp.s @ waves / len(waves), snp.loadings][:, None]
    root = solve_triangular(factor.T, np.eye(len(prior))).astype(np.float32)

    def parameters(point: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        weights, loadings = np.split(point[1:], [waves.shape[1]])
        return np.clip(waves @ weights, -S_LIMIT, S_LIMIT), np.clip(point[0], -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT), loadings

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
    drawn = parameters(centre + root @ normal)
    return Draws(drawn[0], observed.paths(random, *drawn))


def bootstrap(random: np.random.Generator, model: Model, snp: Fitted, draws: int) -> Draws:
    """The paper's: draw paths given the fit, sample new counts from each, and fit those."""
    observed, copies = Observed(model, snp), snp.copies(draws)
    paths = observed.paths(random, *observed.at_fit(draws))
    sample_size = np.rint(copies.sample_size).astype(np.int64)
    count = random.binomial(sample_size, paths[observed.times].T)
    if sums := copies.covariates:
        w = sums.w[0].astype(float)
        u = random.multivariate_normal(w @ snp.loadings, sums.v[0] * w, draws, check_valid="ignore")
        sums = sums._replace(u=u.astype(np.float32))
    fits = fit_counts(model, sample_size, count, sums, copies.dominance, scored=False)
    return Draws(fits.s[fits.converged].T, paths)


METHODS = {"posterior": posterior, "bootstrap": bootstrap}
