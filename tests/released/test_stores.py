"""Stores that a released version made. Each archive has simulated genotypes, its two stores and their exports."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from paleosweep.deploy import InputError, status
from paleosweep.genotypes import convert
from paleosweep.scan import export, locus, regions, scan
from tests import files


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("table", ["snps", "trajectories", "windows"])
def test_a_scan_exports_what_it_did(released, table):
    expected = pd.read_csv(released / f"{table}.tsv", sep="\t", dtype={"chrom": "str"})
    found = export(released / "run.zarr", table)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_index_type=False)


def test_a_scan_has_regions_and_says_what_it_lacks(released):
    assert status(released / "run.zarr")["state"] == "finished"
    assert regions(released / "run.zarr")["lead_id"].tolist() == ["snp11", "snp31"]
    with pytest.raises(InputError, match="scan again"):
        locus(released / "run.zarr", "snp11")


def test_genotypes_scan_to_the_same_fits_and_are_never_overwritten(released, cluster):
    before, expected = files.snapshot(released / "data.zarr"), pd.read_csv(released / "snps.tsv", sep="\t")
    found = scan(released / "data.zarr", out=released / "again.zarr", cluster=cluster)
    np.testing.assert_allclose(found["s_mean"], expected["s_mean"], atol=1e-3)
    with pytest.raises(InputError, match=r"paleosweep 0\.1\.0 read it differently"):
        convert(released / "g.geno", samples=released / "g.samples.tsv", out=released / "data.zarr", cluster=cluster)
    assert files.snapshot(released / "data.zarr") == before
