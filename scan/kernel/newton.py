"""Newton steps for s(t) and the prior, in time linear in the number of generations.

To first order, a change u in s and y in the prior's log odds moves the log odds that the filter predicts by

    y[t + 1] = memory[t] y[t] + u[t]/2

and the Fisher information is the quadratic form sum(information[t] y[t]^2). Minimising that, plus the
gradient and the smoothness penalty, is a linear-quadratic control problem with the state (y[t], u[t - 1]),
which one backward (Riccati) sweep and one forward sweep solve exactly. Dominance and covariates scale
these terms, and `fisher` brings them back to the same form.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from .bmws import Filtered, Series, dominance_terms
from .loadings import Coupling, Gains, combine, correlate, couple, outer, pull, solve

# Keeps a step finite where the data say nothing.
_RIDGE = 1e-4
_MOST_PINNING_SWEEPS = 20


class Parameters(NamedTuple):
    """What is fitted, or a change in it."""

    s: Array  # [T - 1, SNP], oldest first
    log_odds: Array  # [SNP]
    loadings: Any = None  # [K, SNP], if there are covariates


class Curvature(NamedTuple):
    """The Fisher information, in the form above."""

    information: Array  # [T, SNP]
    memory: Array  # [T, SNP]
    coupling: Coupling | None = None


class Quadratic(NamedTuple):
    """Second derivatives of the least cost to come, by y and by the step u that came before."""

    yy: Array
    yu: Array
    uu: Array


def fisher(filtered: Filtered, s: Array, series: Series) -> Curvature:
    """The information in a forward pass, averaged over components. A lost or fixed allele gives next to none."""
    a, b, n, c = filtered.a, filtered.b, series.sample_size[:, None], filtered.a + filtered.b
    posterior = filtered.segregating[0]
    weight = jnp.maximum(filtered.segregating, 1e-3 * posterior)
    information = (weight * n * a * b * (c + 1) / (c * c * (c + n))).sum(axis=1)
    memory = (posterior * c / (c + n)).sum(axis=1)

    def averaged(*terms: Array) -> list[Array]:
        return [(posterior * term).sum(axis=1) for term in terms]

    if series.dominance is None and filtered.shift is None:
        return Curvature(information, memory)
    # Here y[t] is the log odds before any shift, over what dominance multiplied the last u by. `unit` undoes both.
    unit = leverage = jnp.ones_like(s)
    if series.dominance is not None:
        unit, stretch = averaged(*dominance_terms(a[1:], b[1:], s[:, None], series.dominance))
        memory = memory.at[:-1].multiply(stretch / unit)
    if filtered.shift:
        stretch, leverage = averaged(filtered.shift.stretch, filtered.shift.leverage)
        unit *= stretch
    information, memory = information.at[1:].multiply(unit**2), memory.at[1:].multiply(unit)
    coupling = series.regression and couple(series.regression, leverage / unit, information, memory)
    return Curvature(information, memory, coupling)


def absorb(after: Quadratic, information: Array, memory: Array) -> Quadratic:
    """Second derivatives by y[t] and u[t], from those of the cost to come after generation t."""
    cross = after.yy / 2 + after.yu
    return Quadratic(memory**2 * after.yy + information, memory * cross, (cross + after.yu) / 2 + after.uu)


def eliminate(here: Quadratic, stiffness: Array, yielding: Array) -> Quadratic:
    """Minimise over u[t], tied to u[t - 1] by `stiffness`; `yielding` is 1/(here.uu + stiffness)."""
    return Quadratic(
        here.yy - here.yu**2 * yielding, here.yu * (stiffness * yielding), here.uu * (stiffness * yielding)
    )


def stiffnesses(smoothing: Array, transitions: int) -> Array:
    """The penalty's second derivative between each s[t] and s[t - 1]; the first has no neighbour."""
    return jnp.full(transitions, 2 * smoothing).at[0].set(0)


def _side(x: Array, low: Array, high: Array) -> Array:
    return jnp.where(x <= low, -1, jnp.where(x >= high, 1, 0)).astype(x.dtype)


def _pin(side: Array, low: Array, high: Array) -> Array:
    return jnp.where(side < 0, low, jnp.where(side > 0, high, jnp.nan))


def _with_loadings(
    plan: Parameters, pins: Parameters, gradient: Array, curvature: Curvature, gains: Gains, prior_yielding: Array
) -> Parameters:
    """A backward sweep's `plan`, amended for the loadings' own step. `pins` are NaN where a parameter is free."""
    assert curvature.coupling
    free_s, free_prior = jnp.isnan(pins.s), jnp.isnan(pins.log_odds)
    forces = pull(curvature.coupling, curvature.information, curvature.memory, Gains(*(free_s * x for x in gains)))
    gradient += correlate(forces.on_u, jnp.where(free_s, plan.s, pins.s))
    gradient += forces.on_prior * jnp.where(free_prior, plan.log_odds, pins.log_odds)
    left = curvature.coupling.information - forces.relieved - outer(forces.on_prior, free_prior * prior_yielding)
    step = -solve(left, gradient[:, None])[0][:, 0]
    on_u, on_prior = combine(forces.on_u, step), (forces.on_prior * step).sum(axis=0)
    return Parameters(plan.s - on_u * gains.yielding, plan.log_odds - on_prior * prior_yielding, step)


def newton_step(
    s: Array, gradient: Parameters, curvature: Curvature, smoothing: Array, low: Parameters, high: Parameters
) -> Parameters:
    """The step within [low, high] that minimises the quadratic model of the objective.

    `gradient` is that of minus the log-likelihood. The penalty on `s` is added here, in a form where
    its large terms never have to cancel.
    """
    stiffness = stiffnesses(smoothing, len(s))
    rise = jnp.diff(s, axis=0, prepend=s[:1])
    zero = jnp.zeros_like(s[0])

    def backward(carry: tuple, row: tuple[Array, ...]) -> tuple[tuple, tuple[Array, Gains]]:
        after, by_y, by_u = carry
        information, memory, g, k, rise, side, low, high = row
        here = absorb(after, information, memory)
        here = here._replace(uu=here.uu + _RIDGE)
        by_y, by_u = memory * by_y, by_y / 2 + by_u + g
        yielding = 1 / (here.uu + k)
        u = -(by_u + k * rise) * yielding
        free, pin = side == 0, jnp.where(side < 0, low, high)
        after = Quadratic(*map(jnp.where, [free] * 3, eliminate(here, k, yielding), (here.yy, zero, k)))
        by_y += here.yu * jnp.where(free, u, pin)
        by_u = jnp.where(free, (by_u - here.uu * rise) * (k * yielding), -k * (pin + rise))
        return (after, by_y, by_u), (u, Gains(yielding, here.yu * yielding, k * yielding))

    def onward(carry: tuple[Array, Array], row: tuple) -> tuple[tuple[Array, Array], Array]:
        (y, before), (u, gains, memory, low, high) = carry, row
        u = jnp.clip(u - gains.by_y * y + gains.by_before * before, low, high)
        return (memory * y + u / 2, u), u

    def sweep(state: tuple) -> tuple:
        """Solve with the generations that last reached a bound pinned to it."""
        sweeps, _, last = state
        side = _side(last.s, low.s, high.s)
        start = (Quadratic(curvature.information[-1], zero, zero), zero, zero)
        information, memory = curvature.information[:-1], curvature.memory[:-1]
        rows = (information, memory, gradient.s, stiffness, rise, side, low.s, high.s)
        (first, by_y, _), (u, gains) = lax.scan(backward, start, rows, reverse=True)
        firmness = jnp.maximum(first.yy, 0) + _RIDGE
        plan = Parameters(u, -(by_y + gradient.log_odds) / firmness)
        if curvature.coupling:
            # The loadings depend on whether the prior is at a bound, so it too is pinned until a sweep frees it.
            prior_side = _side(last.log_odds, low.log_odds, high.log_odds)
            pins = jax.tree.map(_pin, Parameters(side, prior_side), low, high)
            plan = _with_loadings(plan, pins, gradient.loadings, curvature, gains, 1 / firmness)
        y = jnp.clip(plan.log_odds, low.log_odds, high.log_odds)
        _, u = lax.scan(onward, (y, zero), (plan.s, gains, memory, low.s, high.s))
        moved = jnp.abs(_side(u, low.s, high.s) - side).max() > 0
        if curvature.coupling:
            moved |= (_side(y, low.log_odds, high.log_odds) != prior_side).any()
        return sweeps + 1, moved, Parameters(u, y, plan.loadings)

    state = (0, True, jax.tree.map(jnp.zeros_like, gradient))
    return lax.while_loop(lambda state: state[1] & (state[0] < _MOST_PINNING_SWEEPS), sweep, state)[2]
