"""The prior on the oldest generation's frequency, which has one fitted parameter: its log odds."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

from ..options import PRIOR_DEGREE as DEGREE
from .bmws import Mixture, Regression, Series, running_sum
from .loadings import combine, solve

LOG_ODDS_LIMIT = math.log(DEGREE + 1)
# The spread of loadings on human ancestries. It only says where a search starts.
_USUAL_LOADING = 0.05


def mixture(log_odds: Array, components: int) -> Mixture:
    """One freely placed component, or the paper's fixed grid of them under beta-shaped weights (equation 6)."""
    a, b = (DEGREE + 2) * jax.nn.sigmoid(log_odds)[None], (DEGREE + 2) * jax.nn.sigmoid(-log_odds)[None]
    if components == 1:
        return Mixture(a, b, jnp.zeros_like(a))
    index = jnp.arange(components, dtype=log_odds.dtype)[:, None]
    place = (index + 0.5) / components
    # The likelihood is linear in the weights, so a fitted concentration grows without limit. It is held
    # at 4M, about where the authors' program stops.
    shape = (a - 1) * jnp.log(place) + (b - 1) * jnp.log1p(-place)
    log_weight = jax.nn.log_softmax(4 * (components - 1) / DEGREE * shape, axis=0)
    ones = jnp.ones_like(log_weight)
    return Mixture((1 + index) * ones, (components - index) * ones, log_weight)


def loadings_guess(regression: Regression) -> Array:
    """The estimate, shrunk: a sparse SNP's can be so wild that a search from it ends at a false optimum."""
    precision = regression.precision + jnp.eye(len(regression.estimate))[..., None] / _USUAL_LOADING**2
    return solve(precision, (regression.precision * regression.estimate).sum(axis=1, keepdims=True))[0][:, 0]


def neutral_guess(series: Series, loadings: Array | None) -> Array:
    """The log odds of all counts, each discounted by the drift between it and the oldest generation."""

    def earlier(pooled: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[tuple[Array, Array], None]:
        n, d = pooled[0] + row[0], pooled[1] + row[1]
        kept = 1 / (1 + n / row[2])
        return (n * kept, d * kept), None

    n, d = series.sample_size, series.allele_count
    if series.regression:
        moved = running_sum(combine(series.regression.change, loadings))
        d = d.at[1:].add(-n[1:] * moved)
    rows = (n[1:], d[1:], series.chromosomes)
    (later_n, later_d), _ = lax.scan(earlier, (0 * n[0], 0 * d[0]), rows, reverse=True)
    n, d = n[0] + later_n, jnp.clip(d[0] + later_d, 0, n[0] + later_n)
    # A beta's mode is its mean less about half a count, and it is the mode that meets the data.
    pseudo = 0.5 * n / (DEGREE + 2) + 1e-3
    return jnp.clip(jnp.log((d + pseudo) / (n - d + pseudo)), -LOG_ODDS_LIMIT, LOG_ODDS_LIMIT)
