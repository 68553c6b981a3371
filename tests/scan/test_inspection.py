import numpy as np
import pandas as pd
import pytest

from paleosweep.deploy import InputError
from paleosweep.scan import export, inspect, scan
from tests import files
from tests.commands import paleosweep
from tests.files import write_cohort, write_genotypes, write_samples


def test_it_foretells_the_scan_and_leaves_nothing(cluster, tmp_path):
    (genotypes, dates), (path, table) = files.cohort(diploid=20), write_cohort(tmp_path, diploid=20)
    write_samples(table, [*dates[:58], None], group=["G_dup.S1", *["G"] * 58])
    options = {"samples": table, "remove": ["S1"], "regions": "1", "min_maf": 0.2, "cluster": cluster}
    before = files.snapshot(tmp_path)
    found = inspect(path, scratch=tmp_path, **options)
    assert files.snapshot(tmp_path) == before

    run, samples = scan(path, out=tmp_path / "run.zarr", **options), found.samples.set_index("id")
    columns = ["chrom", "pos", "id", "n", "freq", "status"]
    pd.testing.assert_frame_equal(
        found.snps[columns], export(tmp_path / "run.zarr", "snps")[columns], check_dtype=False
    )
    assert found.snps_not_chosen == 100
    assert found.dropped_samples == run.attrs["samples"]["dropped"]
    reasons = {"S0": "a duplicate", "S1": "in --remove", "S58": "no date", "S59": "not in the sample table"}
    assert samples.status[samples.status != "used"].to_dict() == reasons
    used = samples[samples.status == "used"]
    assert used.ploidy.tolist() == [2] * 18 + [1] * 38
    np.testing.assert_allclose(used.missing, (genotypes[:100, 2:58] < 0).mean(axis=0))
    fitted = run["sample_size"].values[run["status"].values == "ok"]
    np.testing.assert_allclose(found.generations["alleles"], fitted.mean(axis=0))


def test_counts_of_which_none_would_be_fitted(cluster, tmp_path):
    (tmp_path / "c.csv").write_text("id,generation,n,count\na,0,50,1\na,9,50,1\n")
    found = inspect(tmp_path / "c.csv", scratch=tmp_path, cluster=cluster)
    assert (found.snps.status.tolist(), len(found.samples), found.outliers) == (["low_maf"], 0, [])
    with pytest.raises(InputError, match="--pcs"):
        inspect(tmp_path / "c.csv", pcs=-1)


def test_the_command_lists_outliers_for_remove(tmp_path):
    genotypes, dates = files.cohort(3000)
    genotypes[:, 7] = 2 * np.random.default_rng(1).integers(0, 2, 3000)
    path, table = write_genotypes(tmp_path / "g", "bed", genotypes), write_samples(tmp_path / "samples.tsv", dates)
    command = ["inspect", path, "--samples", table, "--workers", 1, "--out"]
    refused = paleosweep(*command, tmp_path)
    assert refused.returncode == 1 and "files that inspect did not write" in refused.stderr

    done = paleosweep(*command, tmp_path / "seen", "--where", "date_bp > 0")
    assert done.returncode == 0, done.stderr
    for phrase in ("48  used, pseudohaploid", "12  left out: not matching --where", "--remove", "CPU seconds"):
        assert phrase in done.stdout
    assert (tmp_path / "seen/outliers.txt").read_text() == "S7\n"
    assert len(pd.read_table(tmp_path / "seen/samples.tsv")) == 60
    assert len(pd.read_table(tmp_path / "seen/snps.tsv.gz")) == 3000
    assert (tmp_path / "seen/overview.png").read_bytes().startswith(b"\x89PNG")
