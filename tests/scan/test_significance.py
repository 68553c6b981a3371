import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from paleosweep.scan.calibration.background import drift_ratio, estimate_excess, structure
from paleosweep.scan.calibration.evidence import Evidence
from paleosweep.scan.calibration.learning import Null
from paleosweep.scan.calibration.significance import false_discovery_rates, log_p_values, log_tail
from paleosweep.scan.kernel.directions import HETEROZYGOSITY, find_directions
from tests.oracles import PlainFit, weighted_chi_square_tail
from tests.series import directions_for, either_way, fit_grid, regular_design, simulate

DESIGN = regular_design(41, 2000, 5)
PENALTY = np.array([0, 0.2, 3])
EXCESS = np.array([[2, -1, 0.3], [-1, 0.8, 0], [0.3, 0, 0.1]])


def normal_scores(snps, seed=0):
    """Evidence whose coverage varies."""
    random = np.random.default_rng(seed)
    information = random.uniform(0.1, 2, (snps, 1)) * random.uniform(0.8, 1.2, (snps, 3))
    covariance = np.eye(3) + np.sqrt(information[:, None] * information[..., None]) * EXCESS
    score = np.einsum("ijk,ik->ij", np.linalg.cholesky(covariance), random.normal(size=(snps, 3)))
    return Evidence.of(score, information, np.full(snps, HETEROZYGOSITY), PENALTY)


def scored(n, d, **options):
    directions = directions_for(n, **options)
    fits = fit_grid(n, d, shapes=directions.shape, **options)
    return fits._asdict() | {"log_p_model": fits.log_p}, directions


@given(st.lists(st.floats(0.01, 5), min_size=1, max_size=8), st.floats(0.2, 60))
def test_the_saddlepoint_matches_numerical_inversion(weights, multiple):
    weights = np.array(weights)
    x = multiple * weights.sum()
    # Far out, its error in the logarithm tends to that of Stirling's formula for gamma(1/2), which is 0.153.
    assert log_tail(np.array([x]), weights[None])[0] == pytest.approx(
        np.log(weighted_chi_square_tail(weights, x)), abs=0.16
    )


def test_the_tail_falls_steadily_from_one_to_far_beyond_underflow():
    x = np.r_[0, np.geomspace(1e-5, 1e5, 2000), 1.5]
    log_p = log_tail(np.sort(x), np.tile([1, 0.5, 0], (len(x), 1)))
    assert log_p[0] > -1e-4
    assert (np.diff(log_p) < 1e-3).all()
    assert log_p[-1] == pytest.approx(-1e5 / 2, rel=1e-3)


def exact_log_p(score, covariance, information):
    """Of the ratio of two normal densities, whose covariances differ by that of selection."""
    form = np.linalg.inv(covariance) - np.linalg.inv(covariance + np.diag(information / (PENALTY + 1e-9)))
    return np.log(weighted_chi_square_tail(np.linalg.eigvals(form @ covariance).real, score @ form @ score))


@pytest.mark.parametrize("coverage", [0.25, 1, 4])
def test_p_is_that_of_the_likelihood_ratio_under_the_background(coverage):
    scores, information = np.array([[1, 0, 0], [9, -5, 1], [6, 6, 0], [0, 1, 9.0]]), np.full((4, 3), coverage)
    log_p = log_p_values(Evidence.of(scores, information, np.full(4, HETEROZYGOSITY), PENALTY), 2 * EXCESS)
    covariance = np.eye(3) + 2 * coverage * EXCESS
    assert log_p == pytest.approx([exact_log_p(e, covariance, information[0]) for e in scores], rel=0.03, abs=0.08)


def test_p_is_uniform_whatever_the_coverage_and_sees_past_the_backgrounds_shape():
    evidence = normal_scores(200_000)
    p = np.exp(log_p_values(evidence, EXCESS))
    for own in np.array_split(p[np.argsort(evidence.information[:, 0])], 4):
        assert [(own < level).mean() / level for level in (0.5, 0.1, 0.01)] == pytest.approx([1, 1, 1], abs=0.15)
    # Two SNPs with one likelihood ratio, of which the first has the background's own shape.
    pair = Evidence.of(np.array([[5, -3, 0], [5, 3, 0.0]]), np.ones((2, 3)), np.full(2, HETEROZYGOSITY), PENALTY)
    usual, unusual = np.exp(log_p_values(pair, EXCESS))
    assert unusual < 1e-4 < 1e-3 < usual


@pytest.mark.parametrize("selected", [0, 0.15])
def test_the_background_is_recovered_despite_selected_snps(selected):
    evidence = normal_scores(40_000)
    evidence.score[: int(40_000 * selected), 0] += 15
    np.testing.assert_allclose(estimate_excess(evidence), EXCESS, atol=0.07)


def test_weakly_selected_snps_hardly_widen_a_background_of_many_directions():
    random, ones = np.random.default_rng(0), np.ones((40_000, 12))
    score = random.normal(size=ones.shape)
    score[:2400, 0] += random.uniform(2, 6, 2400) * random.choice([-1, 1], 2400)
    evidence = Evidence.of(score, ones, HETEROZYGOSITY * ones[:, 0], np.arange(12.0) ** 2 / 10)
    assert np.abs(estimate_excess(evidence)).max() < 0.07


def test_false_discovery_rates_match_scipy():
    p = np.random.default_rng(0).random(500).round(2) ** 3
    p[::7] = np.nan
    q = false_discovery_rates(p)
    np.testing.assert_allclose(q[~np.isnan(p)], stats.false_discovery_control(p[~np.isnan(p)]))
    assert np.isnan(q[::7]).all()


def test_directions_match_a_dense_gaussian_model():
    times, n, ne = np.array([0, 7, 30, 31, 60]), np.array([80, 300, 40, 500, 200.0]), np.full(60, 2000.0)
    found = find_directions(n, 60 - times, ne, 3)
    response = (np.arange(60) < times[:, None]) / 2
    drift = np.minimum.outer(times, times) / 4000 / HETEROZYGOSITY
    contrasts = linalg.null_space(np.ones((1, 5)))
    precision = (
        contrasts @ np.linalg.inv(contrasts.T @ (drift + np.diag(1 / n / HETEROZYGOSITY)) @ contrasts) @ contrasts.T
    )
    loadings, identity = precision @ response @ found.shape, np.eye(len(found.penalty))
    np.testing.assert_allclose(found.shape.T @ response.T @ loadings, identity, atol=1e-6)
    np.testing.assert_allclose(loadings.T @ drift @ loadings, found.drift, atol=1e-3)
    steps = np.diff(found.shape, axis=0)
    np.testing.assert_allclose(2e3 * steps.T @ steps, np.diag(found.penalty), atol=1e-6)


def test_structure_is_told_from_drift():
    drift = directions_for(DESIGN[None], log10_lambda=3).drift
    assert drift_ratio(2 * drift, drift) == pytest.approx(3)
    assert structure(2 * drift, drift) == pytest.approx(1, abs=0.02)
    assert structure(np.diag(np.eye(len(drift))[1] * 2), drift) > 1.5


def test_lr_change_matches_a_plain_optimiser():
    n, d = simulate(
        DESIGN, 6, s=lambda random, snps: np.repeat(random.normal(0, 0.04, (2, snps)), 20, axis=0), min_maf=0.1
    )
    snps, _ = scored(n, d, log10_lambda=3)
    for snp in range(6):
        plain = PlainFit(n[snp], d[snp], 10_000, 3)
        assert snps["lr_change"][snp] == pytest.approx(plain.lr - plain.constant_lr(), rel=0.03, abs=0.02)


@pytest.mark.parametrize("true_ne", [1000, 3000, 9000])
def test_p_values_are_uniform_and_n_is_found_whatever_was_assumed(true_ne):
    snps, directions = scored(*simulate(DESIGN, 20_000, ne=true_ne, min_maf=0.1), ne=3000, log10_lambda=3)
    null = Null.of_background(snps, directions)
    for p in np.exp(null.log_p(snps)):
        assert [(p < level).mean() / level for level in (0.5, 0.1, 0.01)] == pytest.approx([1, 1, 1], abs=0.25)
    diagnosis = null.diagnosis(np.array([3000]))
    assert diagnosis["implied_ne"] == pytest.approx(true_ne, rel=0.15)
    assert ("ne" in diagnosis["problems"]) == (true_ne != 3000)
    assert "structure" not in diagnosis["problems"]


@pytest.mark.parametrize("log10_lambda", [3, 9])
def test_p_change_is_uniform_under_constant_selection(log10_lambda):
    snps, directions = scored(*simulate(DESIGN, 10_000, s=either_way(0.1), min_maf=0.1), log10_lambda=log10_lambda)
    p = np.exp(Null.of_model(directions).log_p(snps)[1])
    assert [(p < level).mean() / level for level in (0.5, 0.1, 0.01)] == pytest.approx([1, 1, 1], abs=0.3)


def test_a_background_far_quieter_than_the_model_makes_no_false_hits():
    snps, directions = scored(*simulate(regular_design(41, 200, 2), 10_000, ne=1e9, min_maf=0.1), ne=80)
    assert Null.of_background(snps, directions).log_p(snps)[0].min() > np.log(1e-5)


def test_too_few_alleles_to_show_drift_raise_no_alarm_about_n():
    directions = directions_for(regular_design(101, 30, 10)[None])
    null = Null(directions, 2.5 * directions.drift, directions.drift[1:, 1:], inflation=1.15, snps=40_000)
    diagnosis = null.diagnosis(np.array([10_000]))
    assert diagnosis["implied_ne"] < 3000
    assert "ne" not in diagnosis["problems"]
