"""Maximise the penalised likelihood (equation 18) for a tile of SNPs in lockstep.

A SNP's steps depend on its own data alone, so its fit does not depend on what else is in the tile.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ..options import S_LIMIT
from . import bmws, prior
from .bmws import Series
from .loadings import combine
from .newton import Curvature, Parameters, fisher, newton_step

# On the slope along the Newton step, which estimates what is still to gain in the likelihood ratio.
TOLERANCE = 2e-4
# Loadings take more steps. Of a fit with s held only the cost is wanted, and the last step's gain can be predicted.
_LOADINGS_TOLERANCE = 0.05
MOST_STEPS = 500


class Point(NamedTuple):
    """Parameters, with all that is known there."""

    parameters: Parameters
    cost: Array  # the penalty minus the log-likelihood
    gradient: Parameters  # of minus the log-likelihood
    curvature: Curvature


class _Search(NamedTuple):
    point: Point
    step: Parameters
    slope: Array  # of the cost along the step
    scale: Array  # the curvature met so far, relative to the quadratic model's
    done: Array
    untried: Array  # whether the tile's steps are yet to be evaluated


def _roughness(x: Array, y: Array) -> Array:
    return (jnp.diff(x, axis=0) * jnp.diff(y, axis=0)).sum(axis=0)


def _slope(point: Point, step: Parameters, smoothing: Array) -> Array:
    misfit = (point.gradient.s * step.s).sum(axis=0) + point.gradient.log_odds * step.log_odds
    if step.loadings is not None:
        misfit += (point.gradient.loadings * step.loadings).sum(axis=0)
    return misfit + 2 * smoothing * _roughness(point.parameters.s, step.s)


def filter_at(parameters: Parameters, series: Series, components: int) -> bmws.Filtered:
    """With covariates, the likelihood includes that of the comparisons within generations."""
    mixture, regression = prior.mixture(parameters.log_odds, components), series.regression
    if regression is None:
        return bmws.forward(parameters.s, mixture, series)
    filtered = bmws.forward(parameters.s, mixture, series, combine(regression.change, parameters.loadings))
    error = parameters.loadings - regression.estimate
    distance = (error * (regression.precision * error).sum(axis=1)).sum(axis=0)
    return filtered._replace(loglik=filtered.loglik - distance / 2)


def _evaluate(parameters: Parameters, series: Series, smoothing: Array, components: int) -> Point:
    def misfit(parameters: Parameters) -> tuple[Array, bmws.Filtered]:
        filtered = filter_at(parameters, series, components)
        return -filtered.loglik.sum(), filtered

    gradient, filtered = jax.grad(misfit, has_aux=True)(parameters)
    cost = smoothing * _roughness(parameters.s, parameters.s) - filtered.loglik
    return Point(parameters, cost, gradient, fisher(filtered, parameters.s, series))


def _attempt(search: _Search, series: Series, smoothing: Array, components: int) -> _Search:
    """Take each SNP's step if it lowers the cost, and learn from it how wrong the curvature was."""
    old = search.point
    new = _evaluate(jax.tree.map(jnp.add, old.parameters, search.step), series, smoothing, components)
    before, after = search.slope, _slope(new, search.step, smoothing)
    # A change that float32 cannot resolve is taken from the slopes, which it can.
    change = new.cost - old.cost
    resolved = jnp.abs(change) > 1e-4 * jnp.sqrt(series.sample_size.sum(axis=0))
    accept = ~search.done & (jnp.where(resolved, change, before + after) < 0) & jnp.isfinite(new.cost + after)
    met = jnp.nan_to_num(jnp.where(before < 0, 1 - after / before, 1), nan=10)
    scale = jnp.clip(search.scale * jnp.clip(met, jnp.where(accept, 0.1, 2), 10), 1e-4, 1e6)
    return search._replace(point=jax.tree.map(partial(jnp.where, accept), new, old), scale=scale)


def _propose(search: _Search, free: Parameters, smoothing: Array) -> _Search:
    point, limit = search.point, Parameters(jnp.float32(S_LIMIT), jnp.float32(prior.LOG_ODDS_LIMIT))
    bounded = point.parameters._replace(loadings=None)
    low = jax.tree.map(lambda free, limit, x: free * (-limit - x), free, limit, bounded)
    high = jax.tree.map(lambda free, limit, x: free * (limit - x), free, limit, bounded)
    # Multiplying the curvature by the scale is the same as dividing both parts of the gradient.
    s, gradient = jax.tree.map(lambda x: x * (1 / search.scale), (point.parameters.s, point.gradient))
    step = newton_step(s, gradient, point.curvature, smoothing, low, high)
    slope = _slope(point, step, smoothing)
    tolerance = TOLERANCE if step.loadings is None else jnp.where(free.s, TOLERANCE, _LOADINGS_TOLERANCE)
    # A step that is short only because the scale has grown is no sign of an optimum.
    close = jnp.abs(slope) * jnp.maximum(search.scale, 1) < tolerance
    return search._replace(step=step, slope=slope, done=search.done | close & jnp.isfinite(point.cost))


def maximise(
    series: Series, smoothing: Array, phases: Parameters, stragglers: Array, components: int
) -> tuple[Point, Array]:
    """Start from s = 0 and run each phase in turn; return where each ended, and which SNPs converged in it.

    `phases` says, by 1 or 0 for each phase, whether s and the prior are free; loadings always are. A phase ends once
    all but `stragglers` SNPs have converged.
    """

    def phase(search: _Search, free: Parameters) -> tuple[_Search, tuple[Point, Array]]:
        def iterate(state: tuple[Array, _Search]) -> tuple[Array, _Search]:
            steps, search = state
            attempt = partial(_attempt, series=series, smoothing=smoothing, components=components)
            search = lax.cond(search.untried, attempt, lambda search: search, search)
            return steps + 1, _propose(search, free, smoothing)._replace(untried=jnp.array(True))

        def unfinished(state: tuple[Array, _Search]) -> Array:
            steps, search = state
            return (steps == 0) | ((~search.done).sum() > stragglers) & (steps < MOST_STEPS)

        search = search._replace(done=zero > 0, scale=zero + 1)
        _, search = lax.while_loop(unfinished, iterate, (jnp.array(0), search))
        reached = search.point if loadings is None else search.point._replace(cost=search.point.cost + search.slope / 2)
        return search._replace(untried=jnp.array(False)), (reached, search.done)

    zero, loadings = (
        jnp.zeros_like(series.sample_size[0]),
        series.regression and prior.loadings_guess(series.regression),
    )
    guess = Parameters(jnp.zeros_like(series.sample_size[1:]), prior.neutral_guess(series, loadings), loadings)
    shapes = jax.eval_shape(partial(_evaluate, components=components), guess, series, smoothing)
    blank = jax.tree.map(jnp.zeros_like, shapes)
    start = blank._replace(parameters=guess, cost=zero + jnp.inf)
    return lax.scan(phase, _Search(start, blank.parameters, zero, zero, zero > 0, jnp.array(True)), phases)[1]
