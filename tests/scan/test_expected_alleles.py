"""Fractional counts from likelihoods."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from paleosweep.genotypes.reading import Reading
from paleosweep.scan import export, scan
from paleosweep.scan.options import Options
from paleosweep.scan.reading.expected_alleles import Pilot, expected_alleles
from paleosweep.scan.reading.inputs import read_input
from tests import files, reads


def counted(likelihoods, diploid=True):
    """n and d [SNP] for one generation's likelihoods [SNP, sample, genotype]."""
    snps, samples, _ = likelihoods.shape
    stored, calls = np.float32(np.log10(likelihoods)), np.zeros((2, samples, snps), np.uint8)
    pilot = Pilot(np.array([0, samples]), np.array([0]))
    return expected_alleles(stored, np.arange(samples), calls, np.full(samples, diploid), pilot).sum(axis=1)


@pytest.mark.parametrize("depth", [0.3, 1, 4])
@pytest.mark.parametrize("frequency", [0.15, 0.5, 0.8])
def test_counts_have_the_exact_likelihoods_peak_and_width(depth, frequency):
    random = np.random.default_rng(0)
    likelihoods = reads.likelihoods(*reads.sequence(random, random.binomial(2, frequency, (1, 4000)), depth))

    def loss(f):
        return -np.log(likelihoods[0] @ [(1 - f) ** 2, 2 * f * (1 - f), f**2]).sum()

    best, ((n,), (d,)) = minimize_scalar(loss, bounds=(0, 1)).x, counted(likelihoods)
    assert d / n == pytest.approx(best, abs=1e-3)
    curvature = (loss(best + 1e-3) - 2 * loss(best) + loss(best - 1e-3)) / 1e-6
    # Keeping d from 0 to n costs a little.
    assert 0.99 < n / (best * (1 - best)) / curvature < 1.12


def test_one_read_is_one_allele_and_a_haploid_has_no_more():
    likelihoods = np.array([[[1, 0.5, 1e-9]], [[1e-9, 0.5, 1]], [[1, 1, 1]], [[1e-9, 1e-3, 1]]])
    np.testing.assert_allclose(counted(likelihoods), [[1, 1, 0, 2], [0, 1, 0, 2]], atol=0.01)
    np.testing.assert_allclose(counted(likelihoods, diploid=False), [[1, 1, 0, 1], [0, 1, 0, 1]], atol=1e-5)


def test_certain_likelihoods_give_what_calls_do(cluster, tmp_path):
    genotypes, dates = files.cohort(diploid=40)
    cells = np.array(["0/0:0,255,255", "0/1:255,0,255", "1/1:255,255,0", "./.:."])[genotypes]
    # Some samples of each ploidy have only calls.
    cells[:, 30:50] = np.array(["0/0:.", "0/1:.", "1/1:.", "./.:."])[genotypes[:, 30:50]]
    path = files.write_vcf(tmp_path / "g.vcf", files.sites_for(200), files.sample_ids(60), cells, "GT:PL")
    table = files.write_samples(tmp_path / "g.tsv", dates, x=np.arange(60) % 7, data_type=["shotgun", "1240k"] * 30)
    found = []
    for field in ("GT", "PL"):
        data = read_input([path], Reading(table, field=field, covariates="x"), Options())
        blocks = data.open(cluster, tmp_path / field)
        assert blocks.fractional == (field == "PL")
        block = blocks.block(slice(0, 200))
        counts, shuffled, shotgun = block.counts(), block.shuffled((0, 1)), block.shotgun_counts()
        found.append([*counts[:3], *counts.covariates, *shuffled[:3], *shuffled.covariates, *shotgun[:3]])
    for from_calls, from_likelihoods in zip(*found, strict=True):
        np.testing.assert_allclose(from_likelihoods, from_calls, atol=1e-4)


def test_imputed_genomes_show_selection_at_lct(cluster, shared, tmp_path):
    folder = shared / "data/formats/imputed"
    options = {"samples": folder / "ancestral_paths_v3.sampleInfo.tsv", "permutations": 0, "cluster": cluster}
    data = scan(folder / "AllIndivs2.recode.vcf", out=tmp_path / "run", **options)
    assert data.attrs["samples"]["notes"][0].startswith("Field: GP")
    snp = export(tmp_path / "run", "snps").iloc[0]
    assert snp.effect_allele == "A"
    assert 0.01 < snp.s_mean < 0.06
    assert snp.p < 1e-10
