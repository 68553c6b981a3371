"""The beta-mixture-with-spikes filter (Mathieson & Terhorst 2022, equations 7-17).

Time runs forward along the first axis of every array, and SNPs lie along the last. Components never
exchange mass, so each is filtered alone, with its own spikes, and they are mixed once at the end.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from .shifts import Shifted, shifted

# Stands in for log(0), whose gradient is NaN.
_IMPOSSIBLE = -1e30
# A floor on log probabilities that keeps their products away from subnormal numbers, which are slow.
_NEGLIGIBLE = -40


class Mixture(NamedTuple):
    """Beta(a, b) components and their log weights, each [component, SNP]."""

    a: Array
    b: Array
    log_weight: Array


class Regression(NamedTuple):
    """How K covariates move through time, and what comparisons within generations say of the loadings on them."""

    change: Array  # [T - 1, K, SNP]: in their mean over the called samples
    estimate: Array  # [K, SNP]: in frequency for each unit of a covariate
    precision: Array  # [K, K, SNP]


class Series(NamedTuple):
    """Allele counts over T generations, and the population that they came from."""

    sample_size: Array  # [T, SNP]
    allele_count: Array  # [T, SNP]
    chromosomes: Array  # [T - 1]: 2N of the generation that each transition leads to
    sampled: Array  # the generations in which any SNP may have a sample
    regression: Regression | None = None
    dominance: Array | None = None  # [SNP]: h, where the fitnesses are 1, 1 + hs and 1 + s. Otherwise it is 1/2


class Filtered(NamedTuple):
    """A forward pass: the likelihood, and each segregating component before each observation."""

    loglik: Array  # [SNP], less that of the saturated binomial model
    a: Array  # [T, component, SNP]
    b: Array
    segregating: Array  # the posterior probability of this component, neither lost nor fixed yet
    shift: Shifted | None = None  # [T - 1, component, SNP], with the a and b from before it


def _stirling_remainder(x: Array) -> Array:
    """lgamma(x) - (x - 1/2) log x + x - log(2 pi)/2, to 1e-5 for x >= 1 and 1e-3 for x >= 1/2."""
    return (x + 0.31) / (12 * x * (x + 0.31) + 0.44)


def log_beta_binomial(a: Array, b: Array, n: Array, d: Array) -> Array:
    """log BetaBinomial(d | n, a, b) - log Binomial(d | n, d/n).

    Every logarithm is of a ratio to the posterior mean, so nothing large cancels in float32.
    """
    c, e = a + b, n - d
    surprise = (d * b - e * a) / (c + n)
    prior = (a - 0.5) * jnp.log1p(surprise / a) + (b - 0.5) * jnp.log1p(-surprise / b)
    sample = d * jnp.log1p(-jnp.where(d > 0, surprise, 0) / jnp.where(d > 0, d, 1))
    sample += e * jnp.log1p(jnp.where(e > 0, surprise, 0) / jnp.where(e > 0, e, 1))
    remainder = (
        (_stirling_remainder(a + d) - _stirling_remainder(a))
        + (_stirling_remainder(b + e) - _stirling_remainder(b))
        - (_stirling_remainder(c + n) - _stirling_remainder(c))
    )
    return prior + sample + 0.5 * jnp.log(c / (c + n)) + remainder


def dominance_terms(a: Array, b: Array, s: Array, dominance: Array) -> tuple[Array, Array]:
    """What dominance multiplies s by under Beta(a, b), and how much further it stretches the distribution."""
    c, recessiveness = a + b, 1 - 2 * dominance
    return 1 + recessiveness * (a - b) / (c + 2), 1 + s * recessiveness * a * b / (c * (c + 1))


def moments(a: Array, b: Array, s: Array, chromosomes: Array, stretch: Array | int = 1) -> tuple[Array, Array, Array]:
    """E f, E(1 - f) and Var f, one Wright-Fisher generation after Beta(a, b) (equations 8-10)."""
    c = a + b
    p, q = a * (1 / c), b * (1 / c)
    variance = p * q / (c + 1)
    heterozygosity = variance * c
    skew = s / 2 * (q - p)
    tilt = skew * (c / (c + 2))
    variance = variance * (1 + tilt * (2 + skew)) * stretch**2 + heterozygosity * (1 + tilt) * (1 / chromosomes)
    return p + s / 2 * heterozygosity, q - s / 2 * heterozygosity, variance


def _log_loss(a: Array, b: Array, draws: Array) -> Array:
    """log E(1 - f)^draws for f ~ Beta(a, b), by Gamma(x + a)/Gamma(x) ~ (x + (a - 1)/2)^a.

    This is exact at a = 1, which is where a component that is leaking into the spike settles.
    """
    middle = b + (a - 1) / 2
    return a * jnp.log(middle / (middle + draws))


def transition(
    a: Array, b: Array, s: Array, chromosomes: Array, spikes: bool, dominance: Array | None = None
) -> tuple[Array, ...]:
    """The next generation's a and b, log P(lost), log P(fixed) and P(still segregating)."""
    if dominance is None:
        p, q, variance = moments(a, b, s, chromosomes)
    else:
        gain, stretch = dominance_terms(a, b, s, dominance)
        s = gain * s
        p, q, variance = moments(a, b, s, chromosomes, stretch)
    if not spikes:
        c = p * q / variance - 1
        never = jnp.full_like(c, _IMPOSSIBLE)
        return p * c, q * c, never, never, jnp.ones_like(c)
    log_lost = _log_loss(a, b, chromosomes * (1 + s / 2))
    log_fixed = _log_loss(b, a, chromosomes * (1 - s / 2))
    lost, fixed = jnp.exp(jnp.maximum(log_lost, _NEGLIGIBLE)), jnp.exp(jnp.maximum(log_fixed, _NEGLIGIBLE))
    segregating = 1 - lost - fixed
    # The beta is matched to the moments of what is left, or the mass near 0 would leak again each generation.
    scale = 1 / segregating
    shift = (lost * p - fixed * q) * scale
    heterozygosity = (p * q - variance) * scale
    variance = (variance - lost * p * p - fixed * q * q) * scale - shift * shift
    # What is left can be a single copy, with no variance.
    c = heterozygosity / jnp.maximum(variance, heterozygosity * (0.25 / chromosomes))
    return (p + shift) * c, (q - shift) * c, log_lost, log_fixed, segregating


def running_sum(x: Array, reverse: bool = False) -> Array:
    # jnp.cumsum is several times slower on a CPU.
    return lax.scan(lambda total, row: (total + row,) * 2, jnp.zeros_like(x[0]), x, reverse=reverse)[1]


def forward(s: Array, prior: Mixture, series: Series, shift: Array | None = None, spikes: bool = True) -> Filtered:
    """Filter a series under selection s, moving the frequency by `shift` after each transition; both [T - 1, SNP]."""
    n, d = series.sample_size[:, None], series.allele_count[:, None]
    # A spike explains the later samples perfectly or not at all. Less than half an allele is taken for read error.
    seen, seen_other = (running_sum(x, reverse=True)[1:] > 0.5 for x in (d, n - d))

    @jax.checkpoint
    def generation(beta: tuple[Array, Array], row: tuple[Array, ...]) -> tuple[tuple, tuple]:
        (a, b), (s, shift, chromosomes, n, d, seen) = beta, row
        a, b, lost, fixed, segregating = transition(a + d, b + (n - d), s, chromosomes, spikes, series.dominance)
        moved = None
        if shift is not None:
            after = shifted(a, b, shift)
            a, b, moved = after.a, after.b, after._replace(a=a, b=b)
        return (a, b), (a, b, jnp.where(seen, fixed, lost), segregating, moved)

    rows = (s, shift, series.chromosomes, n[:-1], d[:-1], seen)
    _, (a, b, log_absorbed, segregating, moved) = lax.scan(generation, (prior.a, prior.b), rows)
    a, b = jnp.concatenate([prior.a[None], a]), jnp.concatenate([prior.b[None], b])

    at = series.sampled
    observed = jnp.zeros_like(a).at[at].set(log_beta_binomial(a[at], b[at], n[at], d[at]), unique_indices=True)
    first = prior.log_weight + observed[0]
    step = observed[1:] + jnp.where(seen | seen_other, jnp.log(segregating), 0)
    alive = first + running_sum(step)
    # A history ends in a spike at some transition, or segregates to the last sample.
    absorbed = jnp.where(seen ^ seen_other, alive - step + log_absorbed, _IMPOSSIBLE)
    endings = jnp.concatenate([absorbed, alive[-1:]])
    likeliest = lax.stop_gradient(endings.max(axis=0).max(axis=0))
    later = running_sum(jnp.exp(jnp.maximum(endings - likeliest, _NEGLIGIBLE)), reverse=True)
    total = later[0].sum(axis=0)
    return Filtered(likeliest + jnp.log(total), a, b, later * (1 / total), moved)
