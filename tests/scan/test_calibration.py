import shutil

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy import stats

from paleosweep.cli.scan_summary import scan_summary
from paleosweep.deploy import InputError, PaleosweepError, open_store, status
from paleosweep.scan import calibrate, export, regions, scan, simulate
from tests import files

FORTY = {"generations": 40, "sample_size": 400}


@pytest.fixture
def copy(genome, tmp_path):
    return shutil.copytree(genome, tmp_path / "run.zarr")


def scan_counts(folder, cluster, **options):
    scan(folder / "c.tsv", out=folder / "run", log10_lambda=3, cluster=cluster, **options)
    return export(folder / "run", "snps").dropna(subset="p"), scan_summary(folder / "run")


def test_selected_snps_stand_out_from_a_uniform_background(genome):
    snps, selected = export(genome, "snps"), pd.read_csv(genome.with_name("counts.truth.tsv"), sep="\t").selected
    assert (snps[selected][["q", "q_change"]] < 0.05).all(axis=None)
    for name in ("p", "p_change"):
        assert stats.kstest(snps[name][~selected], "uniform").statistic < 0.025
    np.testing.assert_allclose(snps.q, stats.false_discovery_control(snps.p))
    assert export(genome, "snps", snps=["snp77"]).q.item() == snps.q[76]
    assert stats.kstest(export(genome, "snps", permutation=1).p, "uniform").statistic < 0.025
    summary = scan_summary(genome)
    assert "Inflation with real dates: 1.0" in summary or "Inflation with real dates: 0.9" in summary
    assert "permutation 1): inflation 0." in summary
    assert "WARNING" not in summary


def test_a_wrong_n_is_corrected_reported_and_can_be_estimated(cluster, tmp_path):
    simulate(out=tmp_path / "c.tsv", snps=8000, ne=1000, **FORTY)
    snps, summary = scan_counts(tmp_path, cluster, permutations=0)
    assert (snps.p_model < 0.01).mean() > 0.1
    assert (snps.p < 0.01).mean() == pytest.approx(0.01, abs=0.004)
    assert "WARNING: N is wrong" in summary
    shutil.rmtree(tmp_path / "run")
    snps, summary = scan_counts(tmp_path, cluster, permutations=0, ne="estimate")
    assert open_store(tmp_path / "run")["ne"].values == pytest.approx(1000, rel=0.07)
    assert (snps.p_model < 0.01).mean() == pytest.approx(0.01, abs=0.004)
    assert "WARNING" not in summary


def test_structure_is_corrected_and_reported(cluster, tmp_path):
    simulate(out=tmp_path / "c.tsv", snps=8000, initial_freq=0.5, **FORTY)
    counts, random = pd.read_csv(tmp_path / "c.tsv", sep="\t"), np.random.default_rng(0)
    migrants = counts.generation == 20
    counts.loc[migrants, "count"] = random.binomial(400, random.beta(30, 30, 8000))
    counts.loc[:4, "count"] = 20, 100, 200, 300, 380
    counts.to_csv(tmp_path / "c.tsv", sep="\t", index=False)
    snps, summary = scan_counts(tmp_path, cluster, permutations=0)
    assert (snps.p_model < 0.01).mean() > 0.04
    assert (snps.p < 0.01).mean() == pytest.approx(0.01, abs=0.004)
    assert "WARNING: Population structure" in summary
    assert "structure" in regions(tmp_path / "run")["flags"][0]


def test_the_shuffled_control_catches_pseudohaploids_counted_twice(cluster, tmp_path):
    simulate(out=tmp_path / "g.geno", snps=8000, generations=40, sample_size=40)
    scan(
        tmp_path / "g.geno", samples=tmp_path / "g.samples.tsv", out=tmp_path / "run", ploidy="diploid", cluster=cluster
    )
    assert "inflated even with dates shuffled" in scan_summary(tmp_path / "run")


def test_estimating_n_needs_a_background(cluster, tmp_path):
    simulate(out=tmp_path / "c.tsv", snps=100, **FORTY)
    with pytest.raises(InputError, match="--ne estimate needs a background"):
        scan_counts(tmp_path, cluster, ne="estimate")
    snps, summary = scan_counts(tmp_path, cluster)
    np.testing.assert_array_equal(snps.p, snps.p_model)
    assert "No background is used" in summary


def test_calibrating_again_refits_nothing(genome, copy, cluster, caplog):
    caplog.set_level("WARNING")
    receipts = files.snapshot(copy / ".paleosweep/fit")
    calibrate(copy, background="none", cluster=cluster)
    snps = export(copy, "snps")
    np.testing.assert_array_equal(snps.p, snps.p_model)
    assert export(copy, "windows").p.isna().all()
    assert "left empty" in caplog.text
    (copy.parent / "x.bed").write_text("chr3\t0\t200000000\n")
    summary = calibrate(copy, exclude=[copy.parent / "x.bed", "5"], cluster=cluster).attrs["summary"]
    assert summary["background_snps"] == (~snps.chrom.isin(["3", "5"])).sum()
    xarray.testing.assert_identical(calibrate(copy, cluster=cluster), open_store(genome))
    assert files.snapshot(copy / ".paleosweep/fit") == receipts


def test_either_command_repairs_a_calibration_and_keeps_its_settings(genome, copy, cluster):
    expected = calibrate(copy, background="none", cluster=cluster).load()
    (copy / "p/1").unlink()
    assert status(copy)["state"] == "damaged"
    repaired = scan(genome.with_name("counts.tsv"), out=copy, log10_lambda=3, cluster=cluster)
    xarray.testing.assert_identical(repaired, expected)
    for name in (".zattrs", ".zgroup", ".zmetadata", "p/1"):
        (copy / name).unlink()
    xarray.testing.assert_identical(calibrate(copy, background="none", cluster=cluster), expected)
    (copy / "score/1.0").write_bytes(b"bad")
    with pytest.raises(PaleosweepError, match=r"damaged .fit, block 1"):
        calibrate(copy, cluster=cluster)
