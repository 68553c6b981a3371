"""Each SNP's evidence along the scan's directions: all that calibration needs to know of its fit."""

import jax.numpy as jnp
from jax import Array, lax

from .optimise import Point

# Below this share of a direction's information, what the earlier ones leave is rounding error.
_CONFOUNDED = 1e-4


def project(point: Point, sample_size: Array, shapes: Array) -> tuple[Array, Array, Array]:
    """The score for s = 0 and its information [SNP, direction], each given the prior and the earlier directions.

    Scores are standardised. They are extrapolated from the fit, where the likelihood is most nearly quadratic, so
    that the later ones stay standard normal under strong constant selection. Last comes the mean of
    f(1 - f) over the SNP's calls.
    """
    information, memory = point.curvature
    s, zero = point.parameters.s, jnp.zeros_like(information[0])
    # The responses of the log odds to the prior, to each shape, and to the fitted s(t).
    first = jnp.zeros((shapes.shape[1] + 2, len(zero))).at[0].set(1)

    def generation(carry: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[tuple[Array, Array], None]:
        (y, total), (shape, s, memory, information) = carry, row
        y = memory * y + jnp.concatenate([zero[None], shape[:, None] + zero, s[None]]) / 2
        return (y, total + (information * y[:-1])[:, None] * y), None

    start = (first, (information[0] * first[:-1])[:, None] * first)
    (_, matrix), _ = lax.scan(generation, start, (shapes, s, memory[:-1], information[1:]))
    matrix = matrix.at[:, -1].add(-jnp.concatenate([point.gradient.log_odds[None], shapes.T @ point.gradient.s]))

    def eliminate(rest: Array, k: Array) -> tuple[Array, tuple[Array, ...]]:
        pivot = rest[k, k]
        known = pivot > _CONFOUNDED * matrix[k, k]
        row = jnp.where(known, rest[k] * lax.rsqrt(pivot), 0)
        return rest - row[:-1, None] * row, (row[-1], jnp.where(known, pivot, 0))

    score, left = lax.scan(eliminate, matrix, jnp.arange(len(matrix)))[1]
    return score[1:].T, left[1:].T, information.sum(axis=0) / (sample_size * memory).sum(axis=0)
