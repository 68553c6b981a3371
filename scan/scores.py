"""Each SNP's evidence along the scan's directions: all that calibration needs to know of its fit."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from . import bmws, prior
from .bmws import Series
from .optimise import Point
from .options import S_LIMIT

# Below this share of a direction's information, what the earlier ones leave is rounding error.
_CONFOUNDED = 1e-4


class Scores(NamedTuple):
    score: Array  # [SNP, direction]: for s = 0, standardised, given the prior and the earlier directions
    information: Array  # [SNP, direction], given the same
    heterozygosity: Array  # the mean of f(1 - f) over the SNP's calls
    lr_change: Array  # the likelihood ratio against a constant s


def _normal_equations(point: Point, shapes: Array) -> Array:
    """[unknown, unknown + 1, SNP]: the information on the prior and each shape, and in the last column the score.

    The score at s = 0 is extrapolated from the fit, so that it stays normal under strong constant selection.
    """
    (information, memory), s = point.curvature, point.parameters.s
    zero = jnp.zeros_like(s[0])
    # The responses of the log odds to the prior, to each shape, and to the fitted s(t).
    first = jnp.zeros((shapes.shape[1] + 2, len(zero))).at[0].set(1)

    def generation(carry: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[tuple[Array, Array], None]:
        (y, total), (shape, s, memory, information) = carry, row
        y = memory * y + jnp.concatenate([zero[None], shape[:, None] + zero, s[None]]) / 2
        return (y, total + (information * y[:-1])[:, None] * y), None

    start = (first, (information[0] * first[:-1])[:, None] * first)
    (_, matrix), _ = lax.scan(generation, start, (shapes, s, memory[:-1], information[1:]))
    return matrix.at[:, -1].add(-jnp.concatenate([point.gradient.log_odds[None], shapes.T @ point.gradient.s]))


def _gain_over_constant(point: Point, series: Series, matrix: Array, unit: Array, components: int) -> Array:
    """One Newton step from the fit finds the best constant s closely enough, at a third of the cost of fitting it."""
    (xx, xs, x_score), (_, ss, s_score) = matrix[:2, jnp.array([0, 1, -1])]
    shift = jnp.nan_to_num((x_score * ss - s_score * xs) / (xx * ss - xs * xs))
    log_odds = jnp.clip(point.parameters.log_odds + shift, -prior.LOG_ODDS_LIMIT, prior.LOG_ODDS_LIMIT)
    s = jnp.clip(unit * (s_score - xs * (log_odds - point.parameters.log_odds)) / ss, -S_LIMIT, S_LIMIT)
    filtered = bmws.forward(jnp.broadcast_to(s, point.parameters.s.shape), prior.mixture(log_odds, components), series)
    return jnp.nan_to_num(jnp.maximum(-2 * (filtered.loglik + point.cost), 0))


def project(point: Point, series: Series, shapes: Array, components: int) -> Scores:
    """At the joint fit. The first of the `shapes` is constant."""
    matrix, (information, memory) = _normal_equations(point, shapes), point.curvature

    def eliminate(rest: Array, k: Array) -> tuple[Array, tuple[Array, ...]]:
        pivot = rest[k, k]
        known = pivot > _CONFOUNDED * matrix[k, k]
        row = jnp.where(known, rest[k] * lax.rsqrt(pivot), 0)
        return rest - row[:-1, None] * row, (row[-1], jnp.where(known, pivot, 0))

    score, left = lax.scan(eliminate, matrix, jnp.arange(len(matrix)))[1]
    heterozygosity = information.sum(axis=0) / (series.sample_size * memory).sum(axis=0)
    lr_change = _gain_over_constant(point, series, matrix, shapes[0, 0], components)
    return Scores(score[1:].T, left[1:].T, heterozygosity, lr_change)
