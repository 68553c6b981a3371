import numpy as np
import pandas as pd
import pytest
from scipy import stats

from paleosweep.scan.places import is_background
from paleosweep.scan.windows import gamma_p, windows


def fitted(sizes, spacing):
    random = np.random.default_rng(0)
    chrom = np.repeat([f"c{number}" for number in range(len(sizes))], sizes)
    pos, p = np.concatenate([spacing * np.arange(size) for size in sizes]), random.random(len(chrom))
    columns = {"chrom": chrom, "pos": pos, "s_rms": random.gamma(2, 0.004, len(p)), "p": p, "neg_log10_p": -np.log10(p)}
    return pd.DataFrame(columns).sample(frac=1, random_state=0)


def test_windows_match_a_plain_loop():
    snps, expected = fitted([3000, 19, 20, 2509], 30_000), []
    for name, group in snps.sort_values("pos").groupby("chrom"):
        for start in range(0, len(group) - 19, 10):
            part = group.iloc[start : start + 20]
            simes = stats.false_discovery_control(part.p).min()
            expected.append((name, part.pos.min(), part.pos.max(), part.s_rms.mean(), simes, part.p.idxmin()))
    expected = pd.DataFrame(expected, columns=["chrom", "start", "end", "s_rms", "p", "lead"])
    found = windows(snps, True).sort_values(["chrom", "start"], ignore_index=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected, check_dtype=False)
    shape, _, scale = stats.gamma.fit(expected.s_rms, floc=0, method="MM")
    np.testing.assert_allclose(found.p_gamma, stats.gamma.sf(expected.s_rms, shape, scale=scale), atol=2e-3)


@pytest.mark.parametrize(("size", "count"), [(4000, 399), (5, 0)])
def test_without_a_background_p_values_are_empty(size, count):
    found = windows(fitted([size], 100), False)
    assert len(found) == count
    assert found[["p", "p_gamma"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("sizes", "spacing", "expected"),
    [([4000], 10**5, False), ([6000], 100, False), ([3000, 3000], 20_000, True), ([6000], 0, False)],
)
def test_a_background_needs_many_snps_over_a_long_way(sizes, spacing, expected):
    snps = fitted(sizes, spacing)
    assert is_background(snps.chrom, snps.pos.to_numpy()) == expected
    assert is_background(snps.chrom, np.full(len(snps), -1)) == (len(snps) >= 5000)


def test_gamma_fit_reproduces_a_published_scan(shared):
    published = pd.read_csv(shared / "data/windows/shuffled_dates.txt.gz", sep="\t")
    np.testing.assert_allclose(gamma_p(published.SL1.to_numpy()), published.P2, rtol=1e-4)
