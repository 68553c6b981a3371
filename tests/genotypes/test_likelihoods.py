"""Likelihoods, from each kind of file into the store."""

import gzip
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest

import paleosweep.genotypes
from paleosweep.deploy import InputError
from paleosweep.spatial.likelihood import Kind
from paleosweep.spatial.observations import read_observations, take_reading
from paleosweep.spatial.options import Coding
from tests import files, reads
from tests.files import sample_ids, sites_for, write_samples, write_vcf

GENOTYPES, DATES = files.cohort(snps=300, samples=12, diploid=12, missing=0)
DEPTHS = reads.sequence(np.random.default_rng(0), GENOTYPES, 1.5)


@pytest.fixture
def convert(cluster, tmp_path):
    table = write_samples(tmp_path / "samples.tsv", DATES, lat=50, lon=10)
    return partial(paleosweep.genotypes.convert, cluster=cluster, samples=table, out=tmp_path / "data.zarr")


@pytest.fixture
def vcf(tmp_path):
    def vcf(fields, rows, info=".", **sites):
        """From the text of some rows, or from cells."""
        cells = [row.split() if isinstance(row, str) else row for row in rows]
        sites = sites_for(len(cells), ["1"]).assign(**sites)
        return write_vcf(tmp_path / "g.vcf", sites, sample_ids(len(cells[0])), cells, fields, info)

    return vcf


def linear(data):
    with np.errstate(invalid="ignore"):
        return 10 ** data["call_GL"].to_numpy().astype(float)


@pytest.mark.parametrize(
    ("fields", "used", "tolerance"),
    [("GT:AD:PL", "PL", 0.04), ("GL", "GL", 1e-3), ("GT:AD", "AD", 1e-6), ("GP", "GP", 1e-3)],
)
def test_each_field_gives_the_likelihoods_of_the_reads(convert, vcf, fields, used, tolerance):
    path = vcf(fields, reads.cells(fields, *DEPTHS), "RAF=0.3")
    data = convert(path, block_size=64, remove=["S1"], exclude_regions="1:1-600")
    np.testing.assert_allclose(linear(data), np.delete(reads.likelihoods(*DEPTHS), 1, 1)[11:], atol=tolerance)
    assert data.attrs["notes"][0].startswith(f"Field: {used} ")
    assert (data["sample_ploidy"] == 2).all()
    assert ((files.dosages(data) < 0) == np.delete(sum(DEPTHS) == 0, 1, 1)[11:]).all()


def test_vcztools_reads_them(convert, vcf, tmp_path):
    convert(vcf("GT:PL", ["0/0:0,3,20 1/1:. ./.:."]), ploidy="diploid")
    command = [sys.executable, "-m", "vcztools", "view", "-H", tmp_path / "data.zarr"]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[8:]
    assert found == ["GT:GL", "0/0:0,-0.3,-2", "1/1:.,.,.", "./.:0,0,0"]


@pytest.mark.parametrize(
    ("fields", "cells", "options", "used"),
    [
        ("GT:PL", "0/0:0,90,255 0/1:90,0,90", {}, "GT"),
        ("GT:PL", "0/0:0,90,255 0/1:90,0,90", {"field": "pl"}, "PL"),
        ("GT:PL", "0/0:0,3,20 0/1:90,0,90", {"field": "GT"}, "GT"),
        ("GT:PL", "./.:0,3,20 ./.:90,0,90", {}, "PL"),
        ("GT:AD", "0/0:1 0/1:2", {}, "GT"),
        ("GT:GP:PL", "0/0:0.8,0.2,0:0,3,20 0/1:0,1,0:90,0,90", {}, "PL"),
        ("GT:DS:GP:PL", "0/0:0.2:0.8,0.2,0:0,3,20 0/1:1:0,1,0:90,0,90", {}, "GP"),
    ],
)
def test_which_field_is_read(convert, vcf, fields, cells, options, used):
    data = convert(vcf(fields, [cells]), ploidy="diploid", **options)
    assert data.attrs["notes"][0].startswith(f"Field: {used} ")
    assert ("call_GL" in data) == (used != "GT")


@pytest.mark.parametrize(("field", "expected"), [("auto", [1, 1, 1]), ("PL", [0.01, 0.1, 1])])
def test_a_masked_call_is_read_only_on_request(convert, vcf, field, expected):
    data = convert(vcf("GT:PL", ["0/0:0,3,20 ./.:20,10,0"]), field=field)
    np.testing.assert_allclose(linear(data)[0, 1], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("field", "value"), [("PL", "0,3,20"), ("GL", "0,-0.3,-2"), ("GP", "0.6,0.4,0"), ("AD", "1,0")]
)
def test_a_field_may_be_left_off(convert, vcf, field, value):
    data = convert(vcf(f"GT:{field}", [f"0/0:{value} 0/1", "0/0 ./.", "0/0:. 1/1:."]), ploidy="diploid")
    assert np.isnan(linear(data)[..., 0]).tolist() == [[False, True], [True, False], [True, True]]


def test_haploids_and_placeholder_alleles(convert, vcf):
    rows = ["0/2:90,91,92,0,93,10 2:20,99,0", "0/0:0,10,20 0:0,10", "0/1:9,0,9,9,9,9 0:0,9,9"]
    data = convert(vcf("GT:PL", rows, alt=["<NON_REF>,T", "T", "T,A"]), field="PL", ploidy="diploid")
    assert data["variant_allele"][:, 1:].to_numpy().tolist() == [["T", ""], ["T", ""], ["T", "A"]]
    assert data["call_genotype"][0].to_numpy().tolist() == [[0, 1], [1, -2]]
    expected = [[[1e-9, 1, 0.1], [0.01, 0.505, 1]], [[1, 0.1, 0.01], [1, 0.55, 0.1]], np.full((2, 3), np.nan)]
    np.testing.assert_allclose(linear(data), expected, rtol=1e-5)


def test_without_a_panel_the_prior_is_the_whole_files_mean(convert, vcf):
    # The mean is a quarter, and the first sample's probabilities, phred-scaled, are just that prior.
    data = convert(vcf("GP", ["2.5,4.26,12.04 0,1,0 1,0,0 0,0,0"]), remove=["S2"])
    np.testing.assert_allclose(linear(data)[0], [[1, 1, 1], [0, 1, 0], [1, 1, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("fields", "cells", "options", "message"),
    [
        ("PL", "0,3,20,5 0,3,20,5", {}, "PL of 4 values for 2 alleles at 1:100"),
        ("GL", "0.7,0.3,0 0,0,0", {}, "GL of the wrong sign"),
        ("GT:PL", "0/0:20,3,0 " * 12, {"field": "PL"}, "opposite of its GT"),
        ("GT", "0/0 0/0", {"field": "GP"}, "has no GP to read; it has GT"),
        ("PL", "0,3,20 0,3,20", {"field": "GT"}, "no GT field"),
        ("PL", "0,3,20 0,3,20", {"read_error": 0.1}, "is for read depths"),
    ],
)
def test_bad_fields_are_refused(convert, vcf, fields, cells, options, message):
    with pytest.raises(InputError, match=message):
        convert(vcf(fields, [cells]), **options)


@pytest.mark.parametrize("last", ["1_9 0 1 1 0", "1_9 0 1 1 0 x", "1_9 0 1 0 -1 -2", "1_9"])
def test_a_bad_beagle_line_is_named(convert, tmp_path, last):
    (path := tmp_path / "g.beagle").write_text(f"marker allele1 allele2 S0 S0 S0\n1_5 0 1 1 0 0\n\n{last}\n")
    with pytest.raises(InputError, match="each sample at 1_9"):
        convert(path)


def test_angsds_beagle_file(convert, shared, tmp_path):
    (path,) = (shared / "data/formats/beagle").glob("*.gz")
    text = pd.read_csv(path, sep="\t")
    table = write_samples(tmp_path / "birds.tsv", range(34), list(text.columns[3::3]))
    data, values = convert(path, samples=table, block_size=100), text.to_numpy()[:, 3:].astype(float).reshape(-1, 34, 3)
    np.testing.assert_allclose(linear(data), values / values.max(axis=2, keepdims=True), atol=1e-5)
    places = zip(data["contig_id"].to_numpy()[data["variant_contig"]], data["variant_position"].to_numpy(), strict=True)
    assert [f"{chrom}_{pos}" for chrom, pos in places] == text.marker.tolist()
    assert (data["variant_allele"] == np.array(list("ACGT"))[text[["allele1", "allele2"]]]).all()


def test_mpileups_vcf(convert, shared, tmp_path):
    path = shared / "data/formats/vcf_pl/mpileup.vcf.gz"
    data = convert(path, samples=write_samples(tmp_path / "x.tsv", [0, 100, 200], ["HG00100", "HG00101", "HG00102"]))
    records = [line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines() if line[0] != "#"]
    found, alleles = data["call_GL"].to_numpy(), data["variant_allele"].to_numpy()
    snps = [(row, record) for row, record in enumerate(records) if record[4][1:] == ",<X>"]
    assert (len(found), len(snps)) == (len(records), 98)
    for row, record in snps:
        phred = np.array([cell.split(":")[0].split(",")[:3] for cell in record[9:]], float)
        np.testing.assert_allclose(-10 * found[row], np.minimum(phred - phred.min(axis=1)[:, None], 200), atol=1e-4)
        assert alleles[row, :3].tolist() == [record[3], record[4][0], ""]


@pytest.mark.parametrize(("derived", "expected"), [("G", [1, 0.1, 0.01]), ("A", [0.01, 0.1, 1])])
def test_the_spatial_model_gets_them(convert, vcf, tmp_path, derived, expected):
    convert(vcf("GT:PL", ["0/0:0,10,20 1/1:. 0/0:0,0,0"]), ploidy="diploid")
    coding = Coding(snp="rs0", derived_allele=derived)
    rows, dropped = read_observations([tmp_path / "data.zarr"], take_reading({}), coding, None)
    assert (rows["kind"].tolist(), dropped["no call"]) == ([Kind.LIKELIHOODS, Kind.CALL], 1)
    np.testing.assert_allclose(rows.loc[0, ["aa", "ad", "dd"]], expected, rtol=1e-5)
    assert rows.loc[1, ["n", "count"]].tolist() == [2, 2 * (derived == "G")]
