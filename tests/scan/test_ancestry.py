import shlex

import jax
import numpy as np
import pandas as pd
import pytest
from jax.test_util import check_grads
from scipy import optimize

from paleosweep.cli import scan_commands
from paleosweep.cli.scan_summary import scan_summary
from paleosweep.deploy import open_store
from paleosweep.scan import calibrate, export, fit, locus, regions, scan
from paleosweep.scan.follow_up.dating import redate
from paleosweep.scan.follow_up.fitted import Fitted
from paleosweep.scan.kernel.directions import find_directions
from paleosweep.scan.kernel.shifts import shifted
from paleosweep.scan.options import Options
from paleosweep.scan.reading.covariate_sums import covariate_sums
from paleosweep.scan.store import Arrays, Model, read_sums
from tests.admixture import Admixed
from tests.oracles import plain_loglik

COHORT, SNPS, SELECTED, S = Admixed.of(samples=2000, generations=41, missing=0.3), 8000, 60, 0.1


@pytest.fixture(scope="module")
def alleles():
    return COHORT.alleles(np.random.default_rng(0), SNPS, S * (np.arange(SNPS) < SELECTED))


@pytest.fixture(scope="module")
def scans(alleles, cluster, tmp_path_factory):
    COHORT.write(folder := tmp_path_factory.mktemp("ancestry"), SNPS, [alleles[:2]])
    options = {"samples": folder / "g.tsv", "cluster": cluster, "block_size": 3000}
    scan(folder / "g.geno", out=folder / "plain", permutations=0, **options)
    scan(folder / "g.geno", out=folder / "adjusted", covariates="farmer,steppe", **options)
    return folder / "plain", folder / "adjusted"


@jax.jit
@jax.value_and_grad
def plain_cost(parameters, n, d, delta, u, w, v):
    x, loadings, s = parameters[0] / 100, parameters[1:3] / 100, parameters[3:] / 100
    loglik = plain_loglik(n, d, s, 2e4 + 0 * s, 1 + 100 * x, 101 - 100 * x, delta[1:] @ loadings)
    return (
        1e3 * (jax.numpy.diff(s) ** 2).sum() + (loadings @ (w + np.eye(2)) @ loadings / 2 - loadings @ u) / v - loglik
    )


def plain_fit(data, free):
    """With `free` values of s: none, one constant, or all 40."""
    spread = np.eye(43)[:, : 3 + free]
    spread[3:, 3:] += (free == 1) * (np.arange(40) > 0)[:, None]

    def cost(parameters):
        with jax.enable_x64():
            value, gradient = plain_cost(spread @ parameters, *(x.astype(float) for x in data))
        return float(value), np.asarray(gradient) @ spread

    bounds = [(5, 95), *[(None, None)] * 2, *[(-20, 20)] * free]
    return optimize.minimize(cost, np.r_[50, np.zeros(2 + free)], jac=True, bounds=bounds, options={"ftol": 1e-13})


def test_a_shift_adds_to_the_frequency_and_the_opposite_one_undoes_it():
    a, b, shift = np.array([[200, 300, 0.2], [45, 255, -0.3], [1, 400, 0.01], [90, 10, 0.15]]).T
    with jax.enable_x64():
        there = shifted(a, b, shift)
        back = shifted(there.a, there.b, -shift)
        check_grads(lambda *x: shifted(*x)[:2], (a, b, shift), 1, eps=1e-7)
    moved, returned = (np.asarray(x.a) / np.add(*np.array(x[:2])) for x in (there, back))
    assert moved[0] == pytest.approx(0.6, abs=0.002)
    np.testing.assert_allclose(returned, a / (a + b), atol=0.005)


def test_the_fit_is_the_joint_maximum_over_s_and_the_loadings(alleles):
    n, d, sums = COHORT.counts(*(x[:100] for x in alleles[:2]))
    shapes = find_directions(n.mean(axis=0), COHORT.generations, np.full(40, 1e4), 3).shape
    fits = fit(n, d, COHORT.generations, log10_lambda=3, covariates=sums, shapes=shapes)
    middling = np.flatnonzero((np.abs(fits.initial_frequency - 0.5) < 0.2) & (np.abs(d.sum(1) / n.sum(1) - 0.5) < 0.25))
    for row in middling[[0, 1, -1]]:
        neutral, constant, best = (plain_fit((n[row], d[row], *sums.take(row)), free) for free in (0, 1, 40))
        assert fits.lr[row] == pytest.approx(2 * (neutral.fun - best.fun), abs=0.03)
        assert fits.lr_change[row] == pytest.approx(2 * (constant.fun - best.fun), abs=0.03)
        np.testing.assert_allclose(fits.loadings[row], best.x[1:3] / 100, atol=5e-4)
        np.testing.assert_allclose(fits.s[row], best.x[3:] / 100, atol=2e-3)


def test_sparse_snps_do_not_end_at_false_optima():
    cohort = Admixed.of(samples=300, generations=41, missing=0.9)
    n, d, sums = cohort.counts(*cohort.alleles(np.random.default_rng(0), 1000)[:2])
    fits = fit(n, d, cohort.generations, covariates=sums)
    assert fits.converged.all()
    assert fits.log_p.min() > np.log(1e-5)


def test_covariates_remove_the_false_hits_that_a_plain_scan_warns_of(scans, alleles):
    plain, adjusted = (export(run, "snps").dropna(subset="p") for run in scans)
    most = pd.Series(alleles[2])[SELECTED:].nlargest(SNPS // 10).index
    for snps in (plain, adjusted, export(scans[1], "snps", permutation=1).dropna(subset="p")):
        assert (snps.p.loc[SELECTED:] < 0.01).mean() == pytest.approx(0.01, abs=0.004)
    assert (plain.p_model.filter(most) < 0.01).mean() > 0.2 > 0.03 > (plain.p.filter(most) < 0.01).mean()
    assert (adjusted.p.filter(most) < 0.01).mean() < min(0.02, (plain.p.filter(most) < 0.01).mean())
    assert (adjusted.p_model.loc[SELECTED:] < 0.01).mean() == pytest.approx(0.01, abs=0.004)
    assert adjusted.s_mean.loc[: SELECTED - 1].mean() == pytest.approx(S, rel=0.12)
    assert (adjusted.p.loc[: SELECTED - 1] < 1e-3).sum() > (plain.p.loc[: SELECTED - 1] < 1e-3).sum()
    assert regions(scans[0], alpha=1)["flags"].str.contains("structure").tolist()[0]
    assert "scan again with --pcs 10" in scan_summary(scans[0])
    assert "WARNING" not in scan_summary(scans[1])


def test_the_suggested_command_is_the_same_scan_with_pcs(scans):
    given = "'my data.geno' --out a/run.zarr --where \"group == 'x y'\" --column date=Age --transversions"
    context = scan_commands.scan.make_context("scan", shlex.split(f"{given} --region 1 --region 2 --ne 5000"))
    with context:
        command = scan_commands.adjusted_command(context.params)
    assert f"run this instead:\n  {command}\n" in scan_summary(scans[0], command)
    suggested = scan_commands.scan.make_context("scan", shlex.split(command)[2:]).params
    assert suggested == context.params | {"pcs": 10, "out": context.params["out"].with_name("run-pcs.zarr")}


def test_the_store_keeps_the_covariates_through_a_new_calibration(scans, alleles, cluster):
    before, rows = open_store(scans[1]).load(), np.array([5, SNPS - 1])
    assert calibrate(scans[1], cluster=cluster).equals(before)
    assert before["covariate"].values.tolist() == ["farmer", "steppe"]
    stored, (*_, exact) = read_sums(Arrays(scans[1]), rows), COHORT.counts(alleles[0][rows], alleles[1][rows])
    # The two are whitened along different axes.
    shifts = [(x.delta @ np.linalg.solve(x.w, x.u[..., None])).cumsum(axis=1) for x in (stored, exact)]
    np.testing.assert_allclose(*shifts, atol=2e-3)


@pytest.mark.parametrize("options", [{}, {"bands": "bootstrap"}, {"date_sd": 40}], ids=str)
def test_locus_does_not_take_migration_for_selection(scans, options):
    plain, adjusted = (export(run, "snps") for run in scans)
    misled = plain[SELECTED:].assign(size=plain.s_mean.abs()).nlargest(10, "size")
    found = locus(scans[1], misled.id, replicates=128, **options)
    np.testing.assert_allclose(found["s_mean"], adjusted.s_mean[misled.index], atol=1e-6)
    assert ((found["s_mean_low"] < 0) & (found["s_mean_high"] > 0)).sum() >= 6
    assert ((found["s_mean_low"] < misled.s_mean.values) & (found["s_mean_high"] > misled.s_mean.values)).sum() <= 3
    n, f = found["sample_size"], found["freq"]
    assert ((found["count"] - n * f) ** 2 / (n * f * (1 - f))).mean() < 1.25


def test_redating_moves_the_covariates_with_the_alleles():
    random, model = np.random.default_rng(0), Model(np.arange(4)[::-1], np.full(3, 1e4), Options(), None)
    x, d = random.normal(size=(40, 2)) + np.arange(40)[:, None] / 10, random.integers(2, size=(40, 1))
    before, after = (
        covariate_sums(1 + 0 * d, d, x, np.array(edges)) for edges in ([0, 10, 20, 30, 40], [0, 20, 20, 20, 40])
    )
    snp = Fitted(np.full(4, 10), d.reshape(4, 10).sum(axis=1), np.zeros(3), 0.5, np.zeros(2), before.take(0))
    n, _, moved = redate(random, model, np.eye(4)[[0, 0, 3, 3]], snp, np.full((4, 1), 0.5))
    assert n.tolist() == [[20, 0, 0, 20]]
    for name in ("delta", "u", "w"):
        np.testing.assert_allclose(getattr(moved, name), getattr(after, name), atol=1e-4)
