import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from paleosweep.scan.kernel import bmws
from tests import reference
from tests.filtering import loglik
from tests.oracles import plain_loglik, wright_fisher_loglik
from tests.series import regular_design

DESIGN = regular_design(61, 280, 7)
SERIES = {
    "segregating": (0.4, [16, 18, 13, 20, 25, 22, 19]),
    "lost": (0.1, [4, 2, 0, 0, 0, 0, 0]),
    "fixed": (0.9, [35, 39, 38, 40, 40, 40, 40]),
    "unseen, then back": (0.05, [2, 0, 0, 0, 1, 4, 7]),
}


def series(name):
    first, seen = SERIES[name]
    counts = np.zeros_like(DESIGN)
    counts[DESIGN > 0] = seen
    return counts, 1 + 100 * first, 101 - 100 * first


@given(st.floats(0, 5), st.floats(0, 5), st.floats(0, 5), st.floats(-3, 3))
def test_beta_binomial_holds_in_float32(log_a, log_b, log_n, deviations):
    a, b, n = float(np.float32(10**log_a)), float(np.float32(10**log_b)), int(10**log_n)
    d = int(np.clip(stats.betabinom.mean(n, a, b) + deviations * stats.betabinom.std(n, a, b), 0, n))
    expected = stats.betabinom.logpmf(d, n, a, b) - stats.binom.logpmf(d, n, d / n)
    assert bmws.log_beta_binomial(*jnp.float32([a, b, n, d])) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize(("a", "b"), [(2, 50), (30, 20), (1.5, 1.2)])
@pytest.mark.parametrize("s", [0, -0.01, 0.02])
def test_moments_match_quadrature(a, b, s):
    def expect(function):
        def selected(f):
            return function(f + s / 2 * f * (1 - f)) * stats.beta.pdf(f, a, b)

        return integrate.quad(selected, 0, 1)[0]

    mean = expect(lambda f: f)
    variance = expect(lambda f: (f - mean) ** 2 + f * (1 - f) / 200)
    assert bmws.moments(a, b, s, 200) == pytest.approx((mean, 1 - mean, variance), rel=5e-5)


def test_matches_bmws_without_spikes(shared):
    (n, d), grid = reference.counts(shared), np.arange(101)
    for row in pd.read_csv(shared / "reference/bmws_loglik.tsv", sep="\t").itertuples():
        snp = int(row.id.removeprefix("snp"))
        ours = loglik(n[snp], d[snp], row.s, 20_000, 1 + grid, 101 - grid, spikes=False)
        assert ours == pytest.approx(row.loglik, abs=0.01)


@pytest.mark.parametrize("name", SERIES)
@pytest.mark.parametrize("s", [-0.03, 0, 0.03])
@pytest.mark.parametrize(
    "chromosomes", [np.full(60, 200), np.repeat([600, 100, 300], 20)], ids=["steady", "bottleneck"]
)
def test_matches_exact_wright_fisher(name, s, chromosomes):
    counts, a, b = series(name)
    exact = wright_fisher_loglik(DESIGN, counts, np.full(60, s), chromosomes, a, b)
    # An allele that lingers at a few copies is the hardest case for a beta.
    tolerance = 0.35 if name == "unseen, then back" else 0.25
    assert loglik(DESIGN, counts, s, chromosomes, a, b) == pytest.approx(exact, abs=tolerance)


@pytest.mark.parametrize("fixed", [False, True])
def test_spikes_hold_the_probability_of_absorption(fixed):
    """Only a spike can explain a huge sample with one allele, so its likelihood is the chance of absorption."""
    n = np.r_[np.zeros(80, int), 1_000_000]
    d, (a, b) = n * fixed, (81, 21) if fixed else (21, 81)
    exact = wright_fisher_loglik(n, d, np.zeros(80), np.full(80, 200), a, b)
    assert loglik(n, d, 0, 200, a, b) == pytest.approx(exact, abs=0.15)
    assert abs(loglik(n, d, 0, 200, a, b, spikes=False) - exact) > 1


def test_a_mixture_is_the_average_of_its_components():
    counts, a, b = series("lost")[0], np.array([3, 11, 30]), np.array([99, 91, 72])
    alone = [loglik(DESIGN, counts, 0.01, 400, *component) for component in zip(a, b, strict=True)]
    assert loglik(DESIGN, counts, 0.01, 400, a, b) == pytest.approx(np.log(np.mean(np.exp(alone))), abs=1e-4)


@pytest.mark.parametrize("name", SERIES)
def test_value_and_gradient_match_a_plain_float64_filter(name):
    (counts, a, b), chromosomes = series(name), np.full(60, 300.0)
    s, direction = np.random.default_rng(0).uniform(-0.1, 0.1, (2, 60))
    with jax.enable_x64():
        plain = [
            float(plain_loglik(1.0 * DESIGN, 1.0 * counts, s + h * direction, chromosomes, a, b)) for h in (0, 1e-5)
        ]
    data = bmws.Series(*(jnp.float32(x[:, None]) for x in (DESIGN, counts)), jnp.float32(chromosomes), np.arange(61))
    prior = bmws.Mixture(*jnp.float32([[[a]], [[b]], [[0]]]))
    gradient = jax.grad(lambda s: bmws.forward(s[:, None], prior, data).loglik[0])(jnp.float32(s))
    assert loglik(DESIGN, counts, s, chromosomes, a, b) == pytest.approx(plain[0], abs=2e-3)
    assert gradient @ direction == pytest.approx((plain[1] - plain[0]) / 1e-5, abs=2e-3)
