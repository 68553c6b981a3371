"""Covariates, from the sample table to each SNP's sums."""

import numpy as np
import pytest

from paleosweep.deploy import InputError, open_store
from paleosweep.genotypes import convert
from paleosweep.genotypes.reading import Reading
from paleosweep.scan.options import Options
from paleosweep.scan.reading.inputs import read_input
from paleosweep.scan.simulating.simulation import wright_fisher
from tests import files
from tests.admixture import Admixed
from tests.files import write_genotypes, write_samples

GENOTYPES, DATES = files.cohort(snps=1100, diploid=20, missing=0.75)
SHARES = np.random.default_rng(1).dirichlet([2, 2, 2], 60).round(3)
COLUMNS = {
    **dict(zip(["WHG", "EEF", "Steppe %"], (SHARES * [1, 1, 100]).T, strict=True)),
    "Data type": np.array(["1240K", "Shotgun", "1240k", "Twist"])[np.arange(60) % 4],
    "flat": 0.3,
    "gappy": ["NA", "", *(f"{10 + number}.125" for number in range(58))],
    "typo": ["O.5", *range(59)],
    "empty": "",
    "bce": DATES - 1950,
}


@pytest.fixture(scope="module")
def opened(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("covariates")
    path, table = write_genotypes(folder / "x", "geno", GENOTYPES), write_samples(folder / "x.tsv", DATES, **COLUMNS)
    return lambda names: read_input([path], Reading(table, covariates=names), Options()).open(cluster, folder)


def plain_sums(n, d, x, dates):
    """For one SNP, straight from the definitions."""
    delta, last, u, w, spread, freedom = [], None, 0, 0, 0, 0
    for date in sorted(set(dates), reverse=True):
        delta.append(np.zeros(x.shape[1]))
        if size := n[own := dates == date].sum():
            mean, count = n[own] @ x[own] / size, d[own].sum()
            delta[-1] += 0 if last is None else mean - last
            u, w = u + d[own] @ (x[own] - mean), w + (x[own] - mean).T * n[own] @ (x[own] - mean)
            last, spread, freedom = mean, spread + count * (size - count) / size, freedom + size - 1
    frequency = d.sum() / n.sum()
    return delta, u, w, (spread + frequency * (1 - frequency)) / (freedom + 1)


@pytest.mark.parametrize("shuffled", [False, True])
def test_sums_follow_their_definitions(opened, shuffled):
    blocks = opened("WHG,EEF,data_type")
    block, ploidy = blocks.block(slice(0, 1100)), np.where(np.arange(60) < 20, 2, 1)
    counts = block.shuffled((3, 1)) if shuffled else block.counts()
    dates = np.random.default_rng((3, 1)).permutation(DATES) if shuffled else DATES
    assert (counts.sample_size[:, 0] == 0).any()
    for snp in range(0, 1100, 7):
        n = ploidy * (GENOTYPES[snp] >= 0)
        expected = plain_sums(n, n * GENOTYPES[snp] / 2, blocks.covariates.values, dates)
        for found, values in zip(counts.covariates.take(snp), expected, strict=True):
            np.testing.assert_allclose(found, values, atol=1e-4)
    plain = opened(()).block(slice(0, 1100))
    for found, values in zip(counts[:3], plain.shuffled((3, 1)) if shuffled else plain.counts(), strict=False):
        np.testing.assert_array_equal(found, values)


def test_proportions_and_labels_are_whitened(opened):
    blocks = opened(["whg, EEF,Steppe %", "flat,Data type"])
    names, x, left_out = blocks.covariates
    assert names == ["whg", "EEF", "Data type=shotgun", "Data type=twist"]
    assert list(left_out) == ["Steppe %", "flat"]
    assert "flat left out (the same in every sample)" in blocks.samples["notes"][0]
    design = np.c_[np.ones(60), x]
    np.testing.assert_allclose(design.T @ design / 60, np.eye(5), atol=1e-9)
    given = np.c_[SHARES, np.arange(60) % 4 == 1]
    np.testing.assert_allclose(design @ design.T @ given / 60, given, atol=2e-3)


def test_a_sample_with_no_value_is_left_out_and_counted(opened):
    blocks = opened("gappy")
    assert blocks.samples["dropped"] == {"no value of gappy": 2}
    assert blocks.cohort.samples.ids[0] == "S2"
    assert np.corrcoef(blocks.covariates.values[:, 0], range(58))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("WGH", "no column 'WGH'; it has whg"),
        ("flat", "nothing to adjust for"),
        ("typo", "line 2: typo 'O.5' of S0 is not a number"),
        ("empty", "no sample is left: 60 no value of empty"),
        ("WHG,bce", "dates follow from the covariates"),
        ("id", "60 labels"),
        (",", "needs the names"),
    ],
)
def test_useless_covariates_are_refused(opened, names, message):
    with pytest.raises(InputError, match=message):
        opened(names)


@pytest.fixture(scope="module")
def admixed(cluster, tmp_path_factory):
    """Three sources, in samples that miss 10% to 90% of their calls."""
    folder, random = tmp_path_factory.mktemp("admixed"), np.random.default_rng(0)
    cohort = Admixed.of(samples=700, missing=random.uniform(0.1, 0.9, (700, 1)))
    cohort.write(folder, 10_000, [cohort.alleles(random, 10_000)[:2]])
    convert(folder / "g.geno", samples=folder / "g.tsv", out=folder / "data.zarr", block_size=500, cluster=cluster)

    def opened(run, **options):
        return read_input([folder / "data.zarr"], Reading(pcs=6, **options), Options()).open(cluster, run)

    return cohort, opened


def test_pcs_find_ancestry_from_the_whole_genome_once(admixed, tmp_path):
    cohort, opened = admixed
    blocks = opened(tmp_path, regions="22")
    assert blocks.covariates.names == ["PC axis 1", "PC axis 2"]
    assert "4 left out as only time or noise" in blocks.samples["notes"][0]

    design = np.c_[np.ones(700), blocks.covariates.values]
    errors = cohort.ancestry - design @ np.linalg.lstsq(design, cohort.ancestry)[0]
    assert (errors.var(axis=0) < 0.1 * cohort.ancestry.var(axis=0)).all()

    before = files.snapshot(tmp_path)
    np.testing.assert_array_equal(opened(tmp_path, regions="22").covariates.values, blocks.covariates.values)
    assert files.snapshot(tmp_path) == before


def test_pcs_only_add_to_the_covariates(admixed, tmp_path):
    assert admixed[1](tmp_path, covariates="steppe").covariates.names == ["steppe", "PC axis 1"]


def test_a_pc_that_is_only_time_is_not_kept(cluster, tmp_path):
    random, times = np.random.default_rng(0), np.arange(400) // 4
    frequency = wright_fisher(random, random.uniform(0.2, 0.8, 4000), 0, np.full(99, 300))
    path = write_genotypes(tmp_path / "x", "geno", random.binomial(2, frequency[times].T))
    reading = Reading(write_samples(tmp_path / "x.tsv", 29 * (99 - times)), pcs=4)
    blocks = read_input([path], reading, Options()).open(cluster, tmp_path)
    assert abs(np.corrcoef(open_store(tmp_path / "pcs.zarr")["score"][:, 0], times)[0, 1]) > 0.95
    assert blocks.covariates is None
    assert "none is kept" in blocks.samples["notes"][0]


def test_pcs_need_many_snps(admixed, tmp_path):
    with pytest.raises(InputError, match="needs over 1,000 common"):
        admixed[1](tmp_path, exclude_regions=[str(chrom) for chrom in range(1, 21)])
    assert not list(tmp_path.iterdir())
