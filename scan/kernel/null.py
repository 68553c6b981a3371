"""The null distribution of the penalised likelihood ratio.

With F the SNP's own information on s(t) at its neutral fit (the prior and any loadings profiled out) and P the
penalty, the ratio is a sum of chi-squares weighted by the eigenvalues of (F + P)^-1 F. Its cumulant generating
function is

    K(t) = -(L(1 - 2t) - L(1))/2,    L(g) = log det(gF + P)

and the pivots of a Riccati sweep give L, so the saddlepoint tail needs no eigenvalues.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from .loadings import Coupling, Gains, outer, pull, solve
from .newton import Curvature, Quadratic, absorb, eliminate

# Information on the prior's log odds that its bounds imply. It keeps the last pivot above rounding error
# when a SNP's calls are so close in time that s and the prior are confounded.
_PRIOR_INFORMATION = 0.01
# The saddlepoint formula is 0/0 at the mean, so it is evaluated at least this many deviations away.
_CLEARANCE = 0.25
# The loadings' term in L(g) is dear and smooth, so it is interpolated between these values of g/(1 + g).
_NODES = np.array([0.02, 0.22, 0.55, 0.85])


def _sweep(g: Array, curvature: Curvature, smoothing: Array) -> tuple[Quadratic, Array, Gains]:
    """The second derivatives by the prior and the first s, and the later generations' log pivots and gains."""
    stiffness = 2 * smoothing

    def earlier(carry: tuple[Quadratic, Array], row: tuple[Array, Array]) -> tuple[tuple, Gains]:
        (after, total), (information, memory) = carry, row
        here = absorb(after, g * information, memory)
        pivot = 1 + here.uu / stiffness
        yielding = 1 / stiffness / pivot
        gains = Gains(yielding, here.yu * yielding, 1 / pivot)
        return (eliminate(here, stiffness, yielding), total + jnp.log(pivot)), gains

    information, memory, _ = curvature
    zero = jnp.zeros_like(g)
    start = (Quadratic(g * information[-1], zero, zero), zero)
    (after, total), gains = lax.scan(earlier, start, (information[1:-1], memory[1:-1]), reverse=True)
    return absorb(after, g * (information[0] + _PRIOR_INFORMATION), memory[0]), total, gains


def _log_determinant(log_g: Array, curvature: Curvature, smoothing: Array) -> Array:
    """L(g) with any loadings held, up to a constant."""
    first, total, _ = _sweep(g := jnp.exp(log_g), curvature, smoothing)
    return total + jnp.log(first.uu - first.yu**2 / first.yy) + jnp.log(first.yy / g)


def _loadings_term(g: Array, curvature: Curvature, coupling: Coupling, smoothing: Array) -> Array:
    """What profiling the loadings out adds to L(g), up to a constant."""
    first, _, later = _sweep(g, curvature, smoothing)
    gains = Gains(1 / first.uu, first.yu / first.uu, 0 * g)
    gains = jax.tree.map(lambda x, rest: jnp.concatenate([x[None], rest]), gains, later)
    forces = pull(coupling, curvature.information, curvature.memory, gains)
    relieved = forces.relieved + outer(forces.on_prior, 1 / (first.yy - first.yu**2 / first.uu))
    return solve(coupling.information - g * relieved, relieved[:, :0])[1]


def normal_score(lr: Array, curvature: Curvature, smoothing: Array) -> Array:
    """The z whose upper normal tail is the P-value of `lr` (Barndorff-Nielsen's r*)."""
    one, polynomial = jnp.ones_like(lr), None
    if coupling := curvature.coupling:
        terms = lax.map(lambda g: _loadings_term(g * one, curvature, coupling, smoothing), _NODES / (1 - _NODES))
        polynomial = jnp.matmul(np.linalg.inv(np.vander(_NODES)), terms - terms[0], precision="highest")

    def log_determinant(log_g: Array) -> Array:
        held = _log_determinant(log_g, curvature, smoothing)
        return held if polynomial is None else held + jnp.polyval(polynomial, jax.nn.sigmoid(log_g))

    def with_slope(log_g: Array) -> tuple[Array, Array]:
        return jax.jvp(log_determinant, (log_g,), (one,))

    def refine(log_g: Array, _: None) -> tuple[Array, tuple[Array, ...]]:
        """A Newton step toward K'(t) = lr, in logarithms, where the equation is nearly linear."""
        (value, slope), (_, bend) = jax.jvp(with_slope, (log_g,), (one,))
        squares = slope - bend
        moved = log_g + (jnp.log(slope / jnp.maximum(lr, 1e-3)) - log_g) * slope / squares
        nearest = _CLEARANCE * jnp.sqrt(2 / squares)
        moved = jnp.where(moved > 0, jnp.clip(moved, nearest, 8), jnp.clip(moved, -20, -nearest))
        return moved, (log_g, value, slope, squares)

    log_g, value, slope, squares = lax.scan(refine, 0 * lr, length=3)[1]
    g = jnp.exp(log_g[-1])
    t, reached = (1 - g) / 2, slope[-1] / g
    r = jnp.sign(t) * jnp.sqrt(2 * t * reached + value[-1] - value[0])
    z = r + jnp.log(t * jnp.sqrt(2 * squares[-1]) / (g * r)) / r
    # From where the search stopped to lr, along the cube root, in which a chi-square is nearly normal.
    return z + 3 * reached * t / r * (jnp.cbrt(lr / reached) - 1)
