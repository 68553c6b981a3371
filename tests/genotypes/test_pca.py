import numpy as np
import pytest

from paleosweep.genotypes.pca import OUTLIER_SDS, decompose


def simulate(ancestry, drift, snps=6000, seed=0):
    """Dosages of samples with this share of a second source. A third are diploid, and they miss 5% to 95%."""
    random = np.random.default_rng(seed)
    p = random.uniform(0.1, 0.9, (snps, 1))
    frequency = p + (random.beta(p * (1 / drift - 1), (1 - p) * (1 / drift - 1)) - p) * ancestry
    first, second = random.random((2, *frequency.shape)) < frequency
    dosages = first.astype(np.uint8) + np.where(np.arange(len(ancestry)) % 3 == 0, second, first)
    missing = random.uniform(0.05, 0.95, len(ancestry))
    dosages[random.random(dosages.shape) < missing] = 3
    return dosages, missing


def test_the_first_component_is_ancestry_whatever_the_coverage():
    ancestry = np.linspace(0, 1, 300)
    dosages, missing = simulate(ancestry, 0.1)
    found = decompose(dosages, 3)
    first = found.scores[:, 0]
    assert abs(np.corrcoef(first, ancestry)[0, 1]) > 0.9
    poor, good = (np.polyfit(ancestry[rows], first[rows], 1) for rows in (missing > 0.7, missing < 0.3))
    assert poor[0] == pytest.approx(good[0], rel=0.2)
    assert np.std((first - np.polyval(good, ancestry)) / found.errors[:, 0]) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("samples", [12, 200])
def test_it_matches_a_dense_decomposition(samples):
    dosages = simulate(np.arange(samples) % 2, 0.2, snps=1000)[0]
    values = np.where(dosages == 3, np.nan, dosages / 2)
    p = np.array([np.nanmean(row) if np.isfinite(row).any() else 0 for row in values])[:, None]
    dosages, values, p = (x[(p[:, 0] > 0) & (p[:, 0] < 1)] for x in (dosages, values, p))
    x = np.nan_to_num((values - p) / np.sqrt(p * (1 - p)))
    gram = x.T @ x / len(x)
    eigenvalues, vectors = np.linalg.eigh(gram - np.diag(np.diag(gram)))
    expected = np.sqrt(eigenvalues[-1]) * vectors[:, -1] / (dosages != 3).mean(axis=0)
    np.testing.assert_allclose(np.abs(decompose(dosages, 2).scores[:, 0]), np.abs(expected), atol=2e-3)


@pytest.mark.parametrize("migrants", [0, 6])
def test_outliers_are_the_migrants_and_not_the_poorly_covered(migrants):
    dosages, missing = simulate(np.arange(300) < migrants, 0.2)
    dosages[:, -1] = 3
    outliers = set(np.flatnonzero(decompose(dosages, 10).distances() > OUTLIER_SDS))
    assert set(np.flatnonzero(missing[:migrants] < 0.7)) <= outliers <= set(range(migrants))


def test_a_lone_sample_of_other_ancestry_is_an_outlier():
    dosages = simulate(np.zeros(200), 0.2)[0]
    dosages[:, 7] = 2 * np.random.default_rng(1).integers(0, 2, len(dosages))
    assert np.flatnonzero(decompose(dosages, 10).distances() > OUTLIER_SDS).tolist() == [7]
