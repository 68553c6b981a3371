"""The curvature of a SNP's loadings on the covariates, once s(t) and the prior have adapted to them.

In the terms of `newton`, a change z in the loadings adds response[t] . z to y[t]. That makes the loadings K more linear
terms in the same Riccati sweep, and their Schur complement follows from its gains.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax


class Coupling(NamedTuple):
    """The loadings' part of the Fisher information."""

    response: Array  # [T, K, SNP]
    precision: Array  # [K, K, SNP]: from the comparisons within generations
    information: Array  # [K, K, SNP]: all of it, with s(t) and the prior held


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


def couple(push: Array, information: Array, memory: Array, precision: Array) -> Coupling:
    """`push` [T - 1, K, SNP] is what each loading adds to y on the way to the next generation."""

    def generation(carry: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
        (response, total), (push, memory, information) = carry, row
        response = memory * response + push
        return (response, total + outer(response, information)), response

    zero = jnp.zeros_like(push[0])
    (_, total), response = lax.scan(generation, (zero, precision), (push, memory[:-1], information[1:]))
    return Coupling(jnp.concatenate([zero[None], response]), precision, total)


def pull(coupling: Coupling, information: Array, memory: Array, gains: Gains) -> Pull:
    def earlier(carry: tuple[Array, ...], row: tuple) -> tuple[tuple[Array, ...], Array]:
        (on_y, on_u, relieved), (response, information, memory, gains) = carry, row
        on_u += on_y / 2
        on_y = memory * on_y + information * response - gains.by_y * on_u
        return (on_y, gains.by_before * on_u, relieved + outer(on_u, gains.yielding)), on_u

    last = information[-1] * coupling.response[-1]
    rows = (coupling.response[:-1], information[:-1], memory[:-1], gains)
    start = (last, jnp.zeros_like(last), jnp.zeros_like(coupling.precision))
    (on_prior, _, relieved), on_u = lax.scan(earlier, start, rows, reverse=True)
    return Pull(on_u, on_prior, relieved)


def solve(matrix: Array, columns: Array) -> tuple[Array, Array]:
    """For a positive definite matrix [K, K, SNP] and columns [K, any, SNP]: the solutions, and the log determinant."""

    # Gauss and Jordan's elimination keeps the SNPs in the vector lanes, where LAPACK would take them one at a time.
    def eliminate(rest: Array, k: Array) -> tuple[Array, Array]:
        row = rest[k] / rest[k, k]
        return (rest - rest[:, k, None] * row).at[k].set(row), jnp.log(rest[k, k])

    solved, logs = lax.scan(eliminate, jnp.concatenate([matrix, columns], axis=1), jnp.arange(len(matrix)))
    return solved[:, len(matrix) :], logs.sum(axis=0)
