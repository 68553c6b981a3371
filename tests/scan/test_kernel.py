import os
import subprocess
import sys

import numpy as np
import pytest

from tests import reference
from tests.oracles import PlainFit
from tests.series import directions_for, either_way, fit_grid, regular_design, simulate

DESIGN = regular_design(41, 300, 5)


def test_three_rounds_reproduce_bmws(shared):
    theirs, truth = reference.fits(shared)
    ours = fit_grid(*reference.counts(shared), rounds=3).s
    median, ninetieth = np.percentile(reference.rms(ours - theirs), [50, 90])
    assert median <= 0.0008
    assert ninetieth <= 0.003
    assert reference.rms(ours - truth).mean() <= 1.03 * reference.rms(theirs - truth).mean()


def test_the_full_mixture_is_nearer_to_bmws_than_one_component(shared):
    (n, d), theirs = reference.counts(shared), reference.fits(shared)[0][:30]
    one, full = (reference.rms(fit_grid(n[:30], d[:30], rounds=3, components=k).s - theirs) for k in (1, 101))
    assert np.median(full) < np.median(one)


def test_lactase_persistence_in_britain(shared):
    s = fit_grid(*reference.britain_lct(shared)[:, None]).s[0]
    assert 0.057 <= s.mean() <= 0.069
    assert s[:50].mean() > s[50:100].mean() > s[100:].mean()


def test_constant_selection_shows_no_trend(shared):
    fits = fit_grid(*simulate(reference.britain_lct(shared)[0], 1000, s=0.04, initial=0.1))
    assert np.abs(fits.s.mean(axis=0) - 0.04).max() <= 0.003


@pytest.mark.parametrize(
    ("generations", "alleles", "ne", "log10_lambda"),
    [
        (41, 300, 10_000, 4.5),
        (41, 300, 10_000, 1),
        (41, 300, 10_000, 6),
        (41, 300, 100, 4.5),
        (41, 300, 10**6, 4.5),
        (41, 300, np.repeat([5000, 100], 20), 4.5),
        (41, 10, 10_000, 4.5),
        (41, 100_000, 10**6, 4.5),
        (5, 300, 10_000, 4.5),
        (2, 300, 10_000, 4.5),
        (2000, 300, 10_000, 4.5),
    ],
)
def test_matches_a_plain_float64_optimiser(generations, alleles, ne, log10_lambda):
    design = regular_design(generations, alleles, 5)
    n, d = simulate(design, 32, s=either_way(min(0.1, 5 / generations)), ne=ne)
    fits = fit_grid(n, d, ne=ne, log10_lambda=log10_lambda)
    assert fits.converged.all()
    for snp in range(6 if generations < 100 else 1):
        plain = PlainFit(n[snp], d[snp], ne, log10_lambda)
        assert fits.lr[snp] == pytest.approx(plain.lr, abs=0.01)
        assert plain.lr_at(fits.s[snp], fits.initial_frequency[snp]) > plain.lr - 0.005


def test_the_bound_binds_at_the_constrained_optimum():
    n, d = simulate(DESIGN, 4, s=0.4, initial=0.02)
    fits = fit_grid(n, d, log10_lambda=3)
    assert fits.s.max(axis=1) == pytest.approx(0.2)
    for snp in range(4):
        np.testing.assert_allclose(fits.s[snp], PlainFit(n[snp], d[snp], 10_000, 3).s, atol=1e-3)


def test_swapping_alleles_only_negates_s():
    n, d = simulate(DESIGN, 300, s=either_way(0.1))
    d[0] = np.where(n[0], 30, 0)
    d[0, [0, -1]] = 20, 40
    fits, swapped = fit_grid(n, d), fit_grid(n, n - d)
    np.testing.assert_array_equal(swapped.s, -fits.s)
    np.testing.assert_array_equal(swapped.log_p, fits.log_p)


def test_a_fit_does_not_depend_on_its_neighbours():
    n, d = simulate(DESIGN, 1000, s=either_way(0.3), ne=200)
    order = np.random.default_rng(0).permutation(1000)[:700]
    for whole, part in zip(fit_grid(n, d, ne=200), fit_grid(n[order], d[order], ne=200), strict=True):
        np.testing.assert_array_equal(whole[order], part)


@pytest.mark.parametrize("ne", [10, 300, 10**8])
def test_erratic_counts_never_give_a_bad_value_unmarked(ne):
    random = np.random.default_rng(0)
    n = (DESIGN > 0) * (10 ** random.uniform(-1, 4, (500, len(DESIGN)))).astype(int)
    n[:, [0, -1]] += 1
    fits = fit_grid(n, random.binomial(n, random.beta(0.3, 0.3, n.shape)), ne=ne, shapes=directions_for(n, ne).shape)
    assert fits.converged.mean() > 0.97
    assert all(np.isfinite(values[fits.converged]).all() for values in fits)
    assert (fits.lr[fits.converged] >= 0).all()
    assert np.abs(fits.s[fits.converged]).max() <= 0.2 + 1e-7


def test_many_snps_that_cannot_converge_do_not_hold_up_the_rest():
    n, d = simulate(DESIGN, 400)
    fits = fit_grid(n, np.where(np.arange(400)[:, None] < 300, np.nan, d))
    assert fits.converged.tolist() == [False] * 300 + [True] * 100


def test_neutral_p_values_are_uniform():
    p = np.exp(fit_grid(*simulate(DESIGN, 20_000, min_maf=0.1)).log_p)
    for level in (0.5, 0.1, 0.01):
        assert (p < level).mean() == pytest.approx(level, rel=0.2)


def test_the_fitter_sets_its_compiler_flags_once_and_keeps_the_users():
    script = (
        "import os; from paleosweep.scan import fit; from paleosweep.deploy import jax_environment\n"
        "print(os.environ['XLA_FLAGS']); print(jax_environment()['XLA_FLAGS'])"
    )
    own = "--xla_cpu_enable_fast_min_max=false"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"XLA_FLAGS": own}, text=True)
    first, again = printed.splitlines()
    assert first == again != own
    assert first.endswith(own)
