import numpy as np
import pytest
import xarray

from paleosweep.deploy import InputError
from paleosweep.scan import export, locus, scan, simulate
from paleosweep.scan.follow_up.bands import posterior
from paleosweep.scan.follow_up.fitted import Fitted
from paleosweep.scan.follow_up.paths import Observed
from paleosweep.scan.options import Options
from paleosweep.scan.store import Model
from tests.admixture import write_misdated
from tests.oracles import wright_fisher_posterior

GENERATIONS = np.array([40, 30, 20, 10, 0])
SIZES = np.full(5, 30)


def with_fit(counts, s, initial):
    return Fitted(SIZES, np.array(counts), np.full(40, s), np.array(initial), np.empty(0))


@pytest.mark.parametrize(
    ("counts", "s", "initial"),
    [([6, 9, 17, 20, 26], 0.08, 0.2), ([4, 2, 0, 0, 0], -0.02, 0.12), ([24, 27, 30, 30, 30], 0.05, 0.85)],
)
def test_paths_match_the_exact_hidden_markov_model(counts, s, initial):
    observed = Observed(Model(GENERATIONS, np.full(40, 100.0), Options(), None), with_fit(counts, s, initial))
    paths = observed.paths(np.random.default_rng(0), *observed.at_fit(20_000))
    exact, step = wright_fisher_posterior(observed.n, observed.d, s, 200, 102 * initial, 102 * (1 - initial))
    grid = np.linspace(0, 1, 201)
    np.testing.assert_allclose(paths.mean(axis=1), exact @ grid, atol=0.01)
    np.testing.assert_allclose(paths.std(axis=1), np.sqrt(exact @ grid**2 - (exact @ grid) ** 2), atol=0.01)
    np.testing.assert_allclose(np.isin(paths, [0, 1]).mean(axis=1), exact[:, [0, -1]].sum(axis=1), atol=0.08)
    # Generations drawn apart from each other would differ several times as much.
    assert (np.diff(paths, axis=0) ** 2).mean() == pytest.approx(step, rel=0.15)


def test_posterior_draws_match_quadrature_where_the_normal_approximation_is_skewed():
    model = Model(GENERATIONS, np.full(40, 1e4), Options(log10_lambda=10), None)
    observed = Observed(model, snp := with_fit([0, 0, 1, 0, 4], 0.13, 0.011))
    s, x = (grid.ravel() for grid in np.meshgrid(np.linspace(-0.3, 0.8, 111), np.linspace(-14, 2, 81)))
    loglik = observed.loglik(np.tile(s.clip(-0.2, 0.2), (40, 1)), x.clip(-np.log(101), np.log(101)), snp.loadings)
    weight = np.exp(loglik - (s / 0.2) ** 2 / 2 - (x / 3) ** 2 / 2)
    drawn = posterior(np.random.default_rng(0), model, snp, 4000).s.mean(axis=0)
    for level in (0.025, 0.075, 0.125):
        assert (drawn < level).mean() == pytest.approx(weight[s < level].sum() / weight.sum(), rel=0.35, abs=0.01)


@pytest.fixture(scope="module")
def simulated(cluster, tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("locus"), {"generations": 40, "ne": 500, "s": 0.04, "snps": 60}
    simulate(out=folder / "c.tsv", initial_freq=0.2, **options)
    scan(folder / "c.tsv", out=folder / "run", ne=500, min_maf=0.2, permutations=0, cluster=cluster)
    return folder / "run", simulate(initial_freq=0.2, **options)


def test_bands_hold_the_truth_and_the_bootstraps_are_too_narrow(simulated):
    (run, truth), held = simulated, {}
    for bands in ("posterior", "bootstrap"):
        found = locus(run, truth["id"].values, bands=bands, replicates=256)
        np.testing.assert_array_equal(found["count"].sel(generation=GENERATIONS), truth["count"])
        means = (found["s_mean_low"] < 0.04) & (found["s_mean_high"] > 0.04)
        paths = (found["freq_low"] < truth["frequency"].values) & (found["freq_high"] > truth["frequency"].values)
        held[bands] = means.mean().item(), paths.mean().item()
    assert held["posterior"] == pytest.approx((0.94, 0.95), abs=0.055)
    assert held["bootstrap"][0] < held["posterior"][0] - 0.05


def test_a_snp_has_the_scans_fit_and_the_same_bands_however_it_is_asked_for(simulated):
    run, snps = simulated[0], export(simulated[0], "snps")
    ok, skipped = (snps[snps.status == status].iloc[0] for status in ("ok", "low_maf"))
    both, alone = locus(run, [skipped.id, ok.id, ok.id]), locus(run, f"chr{ok.chrom}:{ok.pos}")
    xarray.testing.assert_identical(both.isel(id=[1]), alone)
    assert both["id"].values.tolist() == [skipped.id, ok.id]
    trajectory = export(run, "trajectories", snps=[ok.id])
    np.testing.assert_array_equal(alone["s"][0].sel(generation=trajectory.generation.values), trajectory.s)
    assert ((both["s_low"] < both["s"]) & (both["s"] < both["s_high"]))[:, 1:].all()
    assert not locus(run, ok.id, seed=1)["s_low"].equals(alone["s_low"])


def test_a_snp_with_one_allele_is_refused(cluster, tmp_path):
    (tmp_path / "c.csv").write_text(
        "id,generation,n,count\n" + "".join(f"a,{g},50,20\nb,{g},50,0\n" for g in GENERATIONS)
    )
    scan(tmp_path / "c.csv", out=tmp_path / "run", permutations=0, cluster=cluster)
    with pytest.raises(InputError, match="b cannot be fitted"):
        locus(tmp_path / "run", ["a", "b"])


def test_a_dominant_allele_shows_no_trend_once_dominance_is_fitted(cluster, tmp_path):
    options = {"generations": 40, "sample_size": 4000, "ne": 10**5, "s": 0.15, "initial_freq": 0.2}
    truth = simulate(out=tmp_path / "c.tsv", snps=6, dominance=1, **options)
    scan(tmp_path / "c.tsv", out=tmp_path / "run", ne=10**5, log10_lambda=3, permutations=0, cluster=cluster)
    additive, fixed, fitted = (locus(tmp_path / "run", truth["id"].values, dominance=h) for h in (0.5, 1, "fit"))
    np.testing.assert_allclose(additive["s_mean"], export(tmp_path / "run", "snps").s_mean, rtol=1e-3)
    assert (additive["p_change"] < 1e-4).all()
    for found in (fixed, fitted):
        assert found["p_change"].median() > 0.05
        np.testing.assert_allclose(found["s"][:, [1, -1]].mean("id"), 0.14, atol=0.025)
    assert (fitted["dominance_high"] == 1).all()
    assert fitted["dominance"].mean() > 0.85
    with pytest.raises(InputError, match="--dominance must be a number from 0 to 1, or fit"):
        locus(tmp_path / "run", "snp1", dominance="recessive")


def test_uncertain_dates_are_carried_into_the_bands(cluster, tmp_path):
    write_misdated(tmp_path, np.repeat(np.arange(41), 150), snps=10, s=0.12, date_sd=200)
    scan(tmp_path / "g.geno", samples=tmp_path / "g.tsv", out=tmp_path / "run", permutations=0, cluster=cluster)
    snps = export(tmp_path / "run", "snps").dropna(subset="p").id
    exact, uncertain = (locus(tmp_path / "run", snps, date_sd=x, replicates=320) for x in (0, None))
    # Errors in the dates flatten the trajectory, and the bands should reach back toward the truth.
    assert exact["s_mean_high"].mean() + 0.003 < uncertain["s_mean_high"].mean()
    assert (exact["s_mean_high"] > 0.12).sum() < (uncertain["s_mean_high"] > 0.12).sum()
