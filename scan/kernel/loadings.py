"""The curvature of a SNP's loadings on the covariates, once s(t) and the prior have adapted to them.

In the terms of `newton`, a change z in the loadings adds response[t] . z to y[t]. That makes the loadings K more linear
terms in the same Riccati sweep, and their Schur complement follows from its gains.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from .bmws import Regression


class Coupling(NamedTuple):
    """The loadings' part of the Fisher information."""

    response: Array  # [T - 1, K, SNP], from the second generation on
    information: Array  # [K, K, SNP], with s(t) and the prior held


class Gains(NamedTuple):
    """From a Riccati sweep, each [T - 1, SNP]: how u[t] gives way to a force on it, to y[t] and to u[t - 1]."""

    yielding: Array
    by_y: Array
    by_before: Array


class Pull(NamedTuple):
    """The forces of each loading, once all that comes later has given way."""

    on_u: Array  # [T - 1, K, SNP]
    on_prior: Array  # [K, SNP]
    relieved: Array  # [K, K, SNP]: the information that is lost as s(t) gives way


def outer(x: Array, weight: Array) -> Array:
    return (weight * x)[:, None] * x


def _sum_over_time(term: Callable[..., Array], *rows: Array) -> Array:
    # A loop of its own is several times faster than a reduction, or than sharing a loop that makes the rows.
    zero = jnp.zeros_like(term(*(x[0] for x in rows)))
    return lax.scan(lambda total, row: (total + term(*row), None), zero, rows)[0]


@jax.custom_vjp
def combine(columns: Array, loadings: Array) -> Array:
    """The sum of `columns` [T, K, SNP], which are constants, weighted by `loadings` [K, SNP]."""
    return reduce(jnp.add, (columns[:, k] * loading for k, loading in enumerate(loadings)))


def correlate(columns: Array, x: Array) -> Array:
    """The transpose of `combine`, for x [T, SNP]."""
    return _sum_over_time(jnp.multiply, columns, x)


combine.defvjp(lambda columns, z: (combine(columns, z), columns), lambda columns, x: (None, correlate(columns, x)))


def couple(regression: Regression, leverage: Array, information: Array, memory: Array) -> Coupling:
    """Each loading adds `leverage` times its covariate's change to y, on the way to the next generation."""

    def generation(response: Array, row: tuple[Array, ...]) -> tuple[Array, Array]:
        change, leverage, memory = row
        return (memory * response + leverage * change,) * 2

    _, response = lax.scan(generation, jnp.zeros_like(regression.estimate), (regression.change, leverage, memory[:-1]))
    return Coupling(response, regression.precision + _sum_over_time(outer, response, information[1:]))


def pull(coupling: Coupling, information: Array, memory: Array, gains: Gains) -> Pull:
    def earlier(carry: tuple[Array, Array], row: tuple) -> tuple[tuple[Array, Array], Array]:
        (on_y, on_u), (response, information, memory, gains) = carry, row
        on_y += information * response
        on_u += on_y / 2
        return (memory * on_y - gains.by_y * on_u, gains.by_before * on_u), on_u

    zero, rows = jnp.zeros_like(coupling.response[0]), (coupling.response, information[1:], memory[:-1], gains)
    (on_prior, _), on_u = lax.scan(earlier, (zero, zero), rows, reverse=True)
    return Pull(on_u, on_prior, _sum_over_time(outer, on_u, gains.yielding))


def solve(matrix: Array, columns: Array) -> tuple[Array, Array]:
    """For a positive definite matrix [K, K, SNP] and columns [K, any, SNP]: the solutions, and the log determinant."""

    # Gauss and Jordan's elimination keeps the SNPs in the vector lanes, where LAPACK would take them one at a time.
    def eliminate(rest: Array, k: Array) -> tuple[Array, Array]:
        row = rest[k] / rest[k, k]
        return (rest - rest[:, k, None] * row).at[k].set(row), jnp.log(rest[k, k])

    solved, logs = lax.scan(eliminate, jnp.concatenate([matrix, columns], axis=1), jnp.arange(len(matrix)))
    return solved[:, len(matrix) :], logs.sum(axis=0)
