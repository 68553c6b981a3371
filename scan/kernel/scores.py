"""Each SNP's evidence along the scan's directions: all that calibration needs to know of its fit."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from ..options import S_LIMIT
from . import prior
from .bmws import Series
from .loadings import solve
from .newton import Parameters
from .optimise import Point, filter_at

# Below this share of a direction's information, what the earlier ones leave is rounding error.
_CONFOUNDED = 1e-4


class Scores(NamedTuple):
    score: Array  # [SNP, direction]: for s = 0, standardised, given the prior, loadings and earlier directions
    information: Array  # [SNP, direction], given the same
    heterozygosity: Array  # the mean of f(1 - f) over the SNP's calls
    lr_change: Array  # the likelihood ratio against a constant s


def _normal_equations(point: Point, shapes: Array) -> tuple[Array, Array | None]:
    """[unknown, unknown + 1, SNP]: the information on the prior and each shape, and in the last column the score.

    The score at s = 0 is extrapolated from the fit, so that it stays normal under strong constant selection.
    Loadings are profiled out, and the second result [K, unknown + 1, SNP] recovers them.
    """
    (information, memory, coupling), s = point.curvature, point.parameters.s
    zero = jnp.zeros_like(s[0])
    # The responses of the log odds to the prior, to each shape, and to the fitted s(t).
    first = jnp.zeros((shapes.shape[1] + 2, len(zero))).at[0].set(1)

    def terms(y: Array, information: Array, response: Array | None) -> Array:
        return (information * (y[:-1] if response is None else jnp.concatenate([y[:-1], response])))[:, None] * y

    def generation(carry: tuple[Array, Array], row: tuple) -> tuple[tuple[Array, Array], None]:
        (y, total), (shape, s, memory, information, response) = carry, row
        y = memory * y + jnp.concatenate([zero[None], shape[:, None] + zero, s[None]]) / 2
        return (y, total + terms(y, information, response)), None

    start = (first, terms(first, information[0], coupling and 0 * coupling.response[0]))
    rows = (shapes, s, memory[:-1], information[1:], coupling and coupling.response)
    matrix, cross = jnp.split(lax.scan(generation, start, rows)[0][1], [len(first) - 1])
    matrix = matrix.at[:, -1].add(-jnp.concatenate([point.gradient.log_odds[None], shapes.T @ point.gradient.s]))
    if coupling is None:
        return matrix, None
    solved, _ = solve(coupling.information, cross.at[:, -1].add(-point.gradient.loadings))
    return matrix - (cross[:, :-1, None] * solved[:, None]).sum(axis=0), solved


def _best_constant(point: Point, matrix: Array, solved: Array | None, unit: Array) -> Parameters:
    """One Newton step from the fit finds the best constant s closely enough, at a third of the cost of fitting it."""
    (xx, xs, x_score), (_, ss, s_score) = matrix[:2, jnp.array([0, 1, -1])]
    shift = jnp.nan_to_num((x_score * ss - s_score * xs) / (xx * ss - xs * xs))
    log_odds = jnp.clip(point.parameters.log_odds + shift, -prior.LOG_ODDS_LIMIT, prior.LOG_ODDS_LIMIT)
    shift, loadings = log_odds - point.parameters.log_odds, point.parameters.loadings
    s = jnp.clip(unit * (s_score - xs * shift) / ss, -S_LIMIT, S_LIMIT)
    if solved is not None:
        loadings += solved[:, -1] - solved[:, 0] * shift - solved[:, 1] * (s / unit)
    return Parameters(jnp.broadcast_to(s, point.parameters.s.shape), log_odds, loadings)


def project(point: Point, series: Series, shapes: Array, components: int) -> Scores:
    """At the joint fit. The first of the `shapes` is constant."""
    (matrix, solved), (information, memory, _) = _normal_equations(point, shapes), point.curvature

    def eliminate(rest: Array, k: Array) -> tuple[Array, tuple[Array, ...]]:
        pivot = rest[k, k]
        known = pivot > _CONFOUNDED * matrix[k, k]
        row = jnp.where(known, rest[k] * lax.rsqrt(pivot), 0)
        return rest - row[:-1, None] * row, (row[-1], jnp.where(known, pivot, 0))

    score, left = lax.scan(eliminate, matrix, jnp.arange(len(matrix)))[1]
    heterozygosity = information.sum(axis=0) / (series.sample_size * memory).sum(axis=0)
    constant = filter_at(_best_constant(point, matrix, solved, shapes[0, 0]), series, components)
    lr_change = jnp.nan_to_num(jnp.maximum(-2 * (constant.loglik + point.cost), 0))
    return Scores(score[1:].T, left[1:].T, heterozygosity, lr_change)
