"""Move a beta-distributed frequency by the change in the samples' ancestry.

The shift is added to p - e^2/p and taken from q - e^2/q, and the two are normalised. So it is additive at middling
frequencies and slows down near 0 and 1, in a way that the opposite shift undoes. Clipping would not be undone, and so
would turn the noise in each generation's covariates into a trend.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

# e: at this distance from 0 or 1, a shift moves the frequency half as far.
_EDGE = 0.03


class Shifted(NamedTuple):
    a: Array
    b: Array
    # The derivatives of the new log odds, by the old and by the shift. They are not themselves differentiable.
    stretch: Array
    leverage: Array


class _Side(NamedTuple):
    """One allele's frequency, as z = p - e^2/p moves. y is the old log odds of that allele."""

    new: Array
    inverse: Array  # of that
    slope: Array  # d(log new)/dz
    bend: Array  # its derivative
    z_y: Array  # dz/dy
    z_yy: Array


def _side(p: Array, q: Array, inverse: Array, shift: Array) -> _Side:
    barrier = _EDGE**2 * inverse
    z = p - barrier + shift
    root = jnp.sqrt(z * z + 4 * _EDGE**2)
    larger, slope = (root + jnp.abs(z)) / 2, 1 / root
    smaller = _EDGE**2 / larger
    new, inverse = jnp.where(z > 0, larger, smaller), jnp.where(z > 0, smaller, larger) * _EDGE**-2
    return _Side(new, inverse, slope, -z * slope**3, q * (p + barrier), q * (p * (q - p) - barrier))


def _move(a: Array, b: Array, shift: Array) -> tuple[Shifted, _Side, _Side]:
    c = a + b
    p, q = a * (1 / c), b * (1 / c)
    up, down = _side(p, q, c * (1 / a), shift), _side(q, p, c * (1 / b), -shift)
    stretch = up.z_y * up.slope + down.z_y * down.slope
    # The variance of the log odds, 1/a + 1/b, is stretched with them.
    size = a * q * (up.new + down.new) * (1 / stretch) ** 2
    return Shifted(size * down.inverse, size * up.inverse, stretch, up.slope + down.slope), up, down


@jax.custom_jvp
def shifted(a: Array, b: Array, shift: Array) -> Shifted:
    return _move(a, b, shift)[0]


@shifted.defjvp
def _derivative(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Shifted, Shifted]:
    """Through the log odds and their variance, which costs about half of what automatic differentiation does."""
    (a, b, _), (da, db, dshift), (new, up, down) = primals, tangents, _move(*primals)
    log_a, log_b = da * (1 / a), db * (1 / b)
    dy = log_a - log_b
    by_y = (up.z_yy * up.slope + up.z_y**2 * up.bend) - (down.z_yy * down.slope + down.z_y**2 * down.bend)
    dstretch = by_y * dy + (up.z_y * up.bend - down.z_y * down.bend) * dshift
    log_precision = log_a - a * (1 / (a + b)) * dy - 2 * (1 / new.stretch) * dstretch
    moved, p = new.stretch * dy + new.leverage * dshift, up.new / (up.new + down.new)
    zero = jnp.zeros_like(moved)
    return new, Shifted(new.a * (log_precision + p * moved), new.b * (log_precision + (p - 1) * moved), zero, zero)
