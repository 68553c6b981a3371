import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from paleosweep.deploy import InputError
from paleosweep.scan import export, regions, scan
from paleosweep.scan.artefacts import assay_p
from paleosweep.scan.intervals import read_intervals
from paleosweep.scan.reading.counts import Counts
from tests import files

GENES = [("1", 4_900_001, 5_000_000, "NEAR"), ("1", 5_010_001, 5_020_000, "INSIDE"), ("2", 1, 10, "ELSEWHERE")]


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    """A quiet chromosome with a SNP every 10 kb: two sweeps that their neighbours share, and two artefacts."""
    folder, random = tmp_path_factory.mktemp("regions"), np.random.default_rng(0)
    dates, frequency = 290 * (np.arange(600) % 5), np.full((900, 600), 0.5)
    shotgun = random.random(600) < 1 - dates / 1300
    frequency[[100, 101, 103]] = frequency[[500, 501, 502]] = 0.75 - dates / 2500
    frequency[501] = 0.9 - dates / 1500
    frequency[300], frequency[700] = np.where(dates, 0.5, 0), np.where(shotgun, 0.9, 0.1)
    sites = files.sites_for(900, ["1"]).assign(pos=10_000 * np.arange(900) + 5)
    ids = [f"S{number}{'.SG' * own}" for number, own in enumerate(shotgun.tolist())]
    path = files.write_genotypes(folder / "g", "geno", 2 * (random.random((900, 600)) < frequency), sites, ids)
    scan(
        path, samples=files.write_samples(folder / "s", dates, ids), out=folder / "run", block_size=400, cluster=cluster
    )
    return folder / "run"


def test_hits_are_merged_and_artefacts_flagged(run):
    found = regions(run)
    assert found[["start", "end", "significant_snps", "flags"]].to_numpy().tolist() == [
        [1_000_005, 1_030_005, 3, ""],
        [3_000_005, 3_000_005, 1, "lone,present_day"],
        [5_000_005, 5_020_005, 3, ""],
        [7_000_005, 7_000_005, 1, "lone,capture_shotgun"],
    ]
    assert (found.lead_id[2], found.p[2]) == ("rs501", export(run, "snps").p[501])
    assert found.attrs["snp_threshold"] == 0.05 / 900
    assert regions(run, merge_distance=10_000).significant_snps.tolist() == [2, 1, 1, 3, 1]
    assert regions(run, merge_distance=2_000_000).significant_snps.tolist() == [8]


def test_no_hits_give_an_empty_table_with_the_same_columns(run, tmp_path):
    (tmp_path / "genes").write_text("1 5 6 A\n")
    for found in (regions(run, genes=tmp_path / "genes", **x) for x in ({"permutation": 1}, {"alpha": 1e-200})):
        assert found.empty
        assert found.columns.equals(regions(run, genes=tmp_path / "genes").columns)


def test_with_a_background_windows_count_too(genome):
    found, snps, windows = regions(genome), export(genome, "snps"), export(genome, "windows")
    assert found.attrs["snp_threshold"] * len(snps) + found.attrs["window_threshold"] * len(windows) == 0.05
    assert set(found.lead_id) == {f"snp{501 + 1000 * number}" for number in range(8)}
    for region in found.itertuples():
        own = windows[(windows.lead_id == region.lead_id) & (windows.p <= found.attrs["window_threshold"])]
        assert (region.start, region.end, region.p_window) == (own.start.min(), own.end.max(), own.p.min())


@pytest.mark.parametrize(
    ("name", "top", "line"),
    [
        ("glist", "", "{0} {1} {2} {3}"),
        ("g.csv", "My genes,,,\n\nchrom,start,end,name\n", "{0},{1},{2},{3}"),
        ("g.bed.gz", "track name=genes\n", "chr{0}\t{4}\t{2}\t{3}\t0\t+\t{4}\t{2}\t0"),
        ("g.gtf", "#!genome-build x\n", '{0}\tx\tgene\t{1}\t{2}\t.\t+\t.\tgene_id "E1"; gene_name "{3}";'),
        (
            "g.gff3",
            "##gff-version 3\n1\tx\tregion\t1\t9\t.\t.\t.\tID=1\n",
            "{0}\tx\tgene\t{1}\t{2}\t.\t+\t.\tID=g;Name={3}",
        ),
    ],
)
def test_genes_from_every_format(run, tmp_path, name, top, line):
    with (gzip.open if name.endswith("gz") else open)(tmp_path / name, "wt") as file:
        file.write(top + "".join(line.format(*gene, gene[1] - 1) + "\n" for gene in GENES))
    assert read_intervals(tmp_path / name).to_numpy().tolist() == list(map(list, GENES))
    found = regions(run, genes=tmp_path / name)[["nearest_gene", "gene_distance", "genes"]]
    assert found.to_numpy().tolist()[1:3] == [["NEAR", 1_899_996, "NEAR"], ["INSIDE", 0, "INSIDE"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "has no rows"), ("1 5 6 A\n1 five 6 B\n", "line 2"), ("NC_000001.10 5 6 A\n", "no gene on the scan's")],
)
def test_bad_gene_files(run, tmp_path, text, message):
    (tmp_path / "genes").write_text(text)
    with pytest.raises(InputError, match=message):
        regions(run, genes=tmp_path / "genes")


def test_the_assay_test_is_yatess_within_one_age_and_ignores_differences_between_ages():
    def p(everyone, shotgun):
        both = (Counts(*np.array(x)[:, None], None) for x in (everyone, shotgun))
        return assay_p(*both, np.array([25, 21, 0]), np.array([0])).item()

    yates = stats.chi2_contingency([[300, 200], [250, 250]]).pvalue
    assert p([[400, 600, 0], [220, 330, 0]], [[100, 400, 0], [60, 240, 0]]) == pytest.approx(yates, rel=0.01)
    assert p([[100, 100, 100], [10, 10, 90]], [[10, 10, 90], [1, 1, 81]]) == 1
    assert np.isnan(p([[100, 100, 100], [10, 10, 90]], [[0, 0, 100], [0, 0, 90]]))


def test_snps_without_positions_are_regions_of_their_own(cluster, tmp_path):
    rows = [(name, 40 - 10 * step, 200, 20 + 40 * step) for name in "ab" for step in range(5)]
    pd.DataFrame(rows, columns=["id", "generation", "n", "count"]).to_csv(tmp_path / "c.csv", index=False)
    scan(tmp_path / "c.csv", out=tmp_path / "run", cluster=cluster)
    found = regions(tmp_path / "run")
    assert (found.lead_id.tolist(), found["flags"].tolist()) == (["a", "b"], ["", ""])
    assert found.start.isna().all()


def test_lactase_is_a_region_and_the_lone_snp_is_flagged(cluster, shared, tmp_path):
    uk = shared / "data/uk"
    scan(uk / "uk.vcf", samples=uk / "samples.tsv", out=tmp_path / "run", permutations=0, cluster=cluster)
    found = regions(tmp_path / "run", genes=shared / "data/gwas/glist-hg19").set_index("lead_id")
    assert found["flags"].to_dict() == {"rs4988235": "", "rs114723585": "lone"}
    assert found.genes["rs4988235"].startswith("MCM6,LCT")
