"""What a scan is given, from each kind of input and choice. Counts are checked without fitting them."""

import gzip
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from paleosweep.deploy import InputError
from paleosweep.genotypes import convert
from paleosweep.genotypes.reading import Reading
from paleosweep.scan import export, scan
from paleosweep.scan.bmws_layout import as_bmws
from paleosweep.scan.options import Options
from paleosweep.scan.reading.inputs import read_input
from tests import files
from tests.files import write_cohort, write_genotypes, write_samples


@pytest.fixture
def opened(cluster, tmp_path_factory):
    def opened(path, **options):
        data = read_input([path], Reading(**options), Options())
        blocks = data.open(cluster, tmp_path_factory.mktemp("run"))
        return data.generations.tolist(), blocks, blocks.block(slice(0, blocks.snps))

    return opened


@pytest.fixture
def counts(opened):
    """The generations, IDs, sample sizes and counts."""

    def counts(path, **options):
        generations, _, block = opened(path, **options)
        return generations, block.sites().id.tolist(), *(values.tolist() for values in block.counts()[:2])

    return counts


def test_aadrs_table_gives_the_scan_of_the_plain_one(cluster, shared, tmp_path):
    uk, anno = shared / "data/uk", shared / "data/sample-tables/v54.1_from_xlsx.anno.gz"
    where = "country == 'United Kingdom' and date_bp <= 4500"
    first = scan(uk / "uk_tgeno.geno", samples=anno, where=where, out=tmp_path / "a", cluster=cluster)
    second = scan(uk / "uk.vcf", samples=uk / "samples.tsv", out=tmp_path / "b", cluster=cluster)
    assert first.attrs["samples"] == {"pseudohaploid": 514, "diploid": 0, "dropped": {"an ancestry outlier": 6}}
    pd.testing.assert_frame_equal(export(tmp_path / "a", "snps"), export(tmp_path / "b", "snps"), check_exact=True)
    np.testing.assert_array_equal(first["s"], second["s"])


def test_a_choice_gives_the_same_counts_wherever_it_is_made(counts, cluster, tmp_path):
    (genotypes, dates), (path, _) = files.cohort(diploid=20), write_cohort(tmp_path, diploid=20)
    region, group = np.arange(60) % 3, np.where(np.arange(60) == 4, "G_contam", "G")
    table = write_samples(tmp_path / "all.tsv", dates, **{"Region code": region, "group": group})
    choice = {"where": "`Region code` >= 1", "remove": ["S1"], "regions": "2", "exclude_regions": "2:6000-7000"}
    convert(path, samples=table, out=tmp_path / "all.zarr", block_size=30, cluster=cluster)
    convert(path, samples=table, out=tmp_path / "some.zarr", cluster=cluster, **choice)
    sites, samples = files.sites_for(200), np.setdiff1d(np.flatnonzero(region), [1, 4])
    rows, ids = (sites.chrom == "2") & ~sites.pos.between(6000, 7000), [f"S{sample}" for sample in samples]
    cut = write_genotypes(tmp_path / "cut", "bed", genotypes[rows][:, samples], sites[rows], ids)
    expected = counts(cut, samples=write_samples(tmp_path / "cut.tsv", dates[samples], ids))
    assert counts(path, samples=table, **choice) == expected
    assert counts(tmp_path / "all.zarr", **choice) == expected
    assert counts(tmp_path / "some.zarr") == expected
    assert counts(tmp_path / "some.zarr", allow="contaminated") != expected


def test_a_second_table_adds_to_a_stores_own(opened, cluster, tmp_path):
    path, table = write_cohort(tmp_path, samples=5)
    write_samples(table, [0, 100, 200, 300, 400], group=["G", "G", "G_o", "G", "G"], lat=[1, None, 3, 4, 5])
    convert(path, samples=table, out=tmp_path / "a", ploidy="diploid", cluster=cluster)
    (tmp_path / "more.csv").write_text("id,steppe\nS3,0.4\nS2,0.3\nS1,0.2\nS0,0.01\n")
    cohort = opened(tmp_path / "a", samples=tmp_path / "more.csv", where="steppe > 0.1")[1].cohort
    np.testing.assert_array_equal(cohort.samples.table.cells[["date_bp", "lat"]], [[100, np.nan], [300, 4]])
    assert cohort.samples.table.numbers("steppe").tolist() == [0.2, 0.4]
    assert cohort.diploid.all()


def test_the_calls_rank_a_persons_samples_if_the_table_does_not(opened, tmp_path):
    genotypes, dates = files.cohort()
    genotypes[:150, [0, 10]] = -1
    table = write_samples(tmp_path / "s.tsv", dates, individual=np.where(np.isin(range(60), [0, 5, 10]), "P", ""))
    _, blocks, _ = opened(write_genotypes(tmp_path / "g", "geno", genotypes), samples=table)
    assert blocks.cohort.samples.left_out["another sample of the same person is used"] == ["S0", "S10"]


def test_males_are_haploid_on_x(opened, tmp_path):
    sites, calls = (
        files.sites_for(3, ["1", "23", "24"]),
        [["0/1", "1/1", "0/0", "1/1"]] + [["1/1", "0/1", "0/1", "1"]] * 2,
    )
    path = files.write_vcf(tmp_path / "g.vcf", sites, files.sample_ids(4), calls)
    table = write_samples(tmp_path / "s.tsv", [87, 58, 29, 0], sex=["M", "female", "M", "M"], ploidy=2)
    for chromosomes, left_out in {"autosomes": 2, "with-x": 1, "all": 0}.items():
        block = opened(path, samples=table, chromosomes=chromosomes)[2]
        assert block.sites().excluded.tolist() == [""] * (3 - left_out) + ["not_autosomal"] * left_out
    assert block.counts().sample_size.tolist() == [[2, 2, 2, 2], [1, 2, 0, 1], [1, 0, 0, 1]]
    assert block.counts().allele_count.tolist() == [[1, 2, 0, 2], [1, 1, 0, 1], [1, 0, 0, 1]]
    with pytest.raises(InputError, match="needs each diploid sample's sex"):
        opened(path, samples=write_samples(table, [87, 58, 29, 0], ploidy=2), chromosomes="with-x")


def test_every_kind_of_vcf_record_is_counted_or_has_a_status(opened, tmp_path):
    sites = files.sites_for(5).assign(ref="A", alt=["C", "t", "G", "C,T", "C"])
    calls = [["0|1", "1|1"], ["./1", "1"], ["0/0", "0/1"], ["0/2", "0/1"], ["0/1/1", "0/0"]]
    path, table = (
        files.write_vcf(tmp_path / "g.vcf", sites, ["S0", "S1"], calls),
        write_samples(tmp_path / "s", [29, 0]),
    )
    block = opened(path, samples=table, ploidy="diploid", transversions=True)[2]
    assert block.sites().excluded.tolist() == ["", "", "not_transversion", "multiallelic", "polyploid"]
    assert [values[:2].tolist() for values in block.counts()[:2]] == [[[2, 2], [1, 1]], [[1, 2], [1, 1]]]


def test_shotgun_samples_are_counted_apart(opened, counts, tmp_path):
    path, table = write_cohort(tmp_path)
    assert opened(path, samples=table)[2].shotgun_counts() is None
    write_samples(table, files.cohort()[1], data_type=["Shotgun", "1240K", "1240K,Shotgun"] * 20)
    shotgun = opened(path, samples=table)[2].shotgun_counts()
    assert shotgun.allele_count.tolist() == counts(path, samples=table, where="data_type == 'Shotgun'")[3]


def test_an_absurd_date_is_refused_before_any_work(tmp_path):
    path, table = write_cohort(tmp_path, samples=3)
    for date in (4_500_000, 900_000):
        with pytest.raises(InputError, match=r"S1 .*limit"):
            read_input([path], Reading(write_samples(table, [0, date, 100])), Options())


@pytest.mark.parametrize("name", ["Britain", "Central", "Iberia", "Italy"])
def test_bmws_count_files(counts, shared, name):
    plain = np.loadtxt(path := shared / f"data/counts/{name}_LCT.txt", int)
    sampled = plain[:, 0] > 0
    generations = np.arange(len(plain))[::-1][sampled].tolist()
    assert counts(path) == (generations, [f"{name}_LCT"], *([column.tolist()] for column in plain[sampled].T))


def test_the_horse_counts_of_diplo_locus(counts, shared):
    assert counts(shared / "data/counts/horse_diplo_locus.txt") == (
        [4000, 2620, 740, 560, 220, 100],
        ["ASIP", "MC1R"],
        [[10, 22, 20, 20, 36, 38]] * 2,
        [[0, 1, 15, 12, 15, 18], [0, 0, 1, 6, 13, 24]],
    )


def test_a_real_sync_file(opened, shared):
    path = shared / "data/counts/F37.sync"
    populations = [entry.split(",") for entry in path.with_suffix(".sync.pops").read_text().splitlines()[-1].split()]
    times = {number: int(time) for number, (time, replicate) in enumerate(populations, 1) if replicate == "1"}
    generations, _, block = opened(path, generations_forward=times)
    assert generations == [37, 22, 10, 0]
    for line, *found in zip(path.read_text().splitlines(), *block.sites()[:5], *block.counts()[:2], strict=True):
        (chrom, pos, reference, *pools), (other, effect, n, count) = line.split(), found[3:]
        reads = [Counter(dict(zip("ATCG", map(int, pools[k - 1].split(":")), strict=False))) for k in times]
        total = sum(reads, Counter())
        assert (found[0], found[1]) == (chrom, int(pos)) and reference != effect != other
        assert total[other] + total[effect] == sum(number for _, number in total.most_common(2))
        assert [n.tolist(), count.tolist()] == [[x[other] + x[effect] for x in reads], [x[effect] for x in reads]]


SYNC = "2L\t5\ta\t9:0:1:0:0:0\t2:0:8:1:3:0\t1:0:9:0:0:0\nX\t7\tN\t0:1:0:9:0:0\t.:.:.:.:.:.\t5:5:0:9:0:0\n"
ROWS = "id\tpos\tdate_bp\tn\tcount\n007\t5\t290.5\t10\t1\n007\t5\t0\t20\t17\n"
WIDE = "##SampTimes.gen.ago: 10, 0\nlocus\tx1\tn1\tx2\tn2\n007\t1\t10\t17\t20\n"
SERIES = "10\t1\n" + "0\t0\n" * 9 + "20\t17\n"


@pytest.mark.parametrize("text", [SYNC, "Pools\r\n;;\r\n" + SYNC.replace("\t", " ;").replace("\n", ";\r\n")])
def test_sync_alleles_and_pools(opened, tmp_path, text):
    (tmp_path / "p.gz").write_bytes(gzip.compress(text.encode()))
    generations, _, block = opened(tmp_path / "p.gz", generations_forward="5, 15, 15", chromosomes="with-x")
    assert generations == [10, 0]
    assert [column.tolist() for column in block.sites()[3:]] == [["A", "G"], ["C", "T"], ["", "multiallelic"]]
    assert [values.tolist() for values in block.counts()[:2]] == [[[10, 20], [10, 14]], [[1, 17], [1, 5]]]


@pytest.mark.parametrize("text", [ROWS, WIDE, SERIES])
@pytest.mark.parametrize(
    "save",
    [
        str,
        str.upper,
        lambda text: text.replace("\t", ";").replace("290.5", "290,5"),
        lambda text: "\ufeff" + text.replace("\n", "\r"),
        lambda text: text.replace("\t", " , ").replace("\n", "\r\n,\r\n"),
        lambda text: "Counts of the derived allele\n\n" + text,
    ],
)
def test_count_files_as_people_save_them(counts, tmp_path, text, save):
    (tmp_path / "007.txt").write_bytes(save(text).encode())
    assert counts(tmp_path / "007.txt") == ([10, 0], ["007"], [[10, 20]], [[1, 17]])


def test_snps_are_chosen_from_counts(counts, tmp_path):
    (tmp_path / "c").write_text(WIDE + "b\t2\t10\t3\t20\n")
    assert counts(tmp_path / "c", snps=["b"]) == ([10, 0], ["b"], [[10, 20]], [[2, 3]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SYNC, {}, "has 3 columns of counts; date them with --generations-forward or --generations-ago"),
        (SYNC, {"generations_forward": "0,10"}, "give each a generation"),
        (SYNC, {"generations_forward": "1=0,4=10"}, "give each a generation"),
        (SYNC, {"generations_forward": "0,1,x"}, "not whole numbers"),
        (SYNC, {"generations_forward": [0, 1, 4_500_000]}, "the limit is 20,000"),
        (SYNC[:-5], {"generations_ago": "2,1,0"}, "line 2: expected a site and 3 pools"),
        (SYNC.replace("\t5\t", "\tx\t"), {"generations_ago": "2,1,0"}, "line 1: expected a site"),
        (WIDE, {"generations_ago": "0,10"}, "from the oldest to the youngest"),
        (WIDE.replace("10, 0", "10"), {}, "give each a generation"),
        (WIDE.replace("\t20", ""), {}, "line 3: n2 '' of 007 is not a number"),
        (ROWS, {"generations_ago": "1,0"}, "is for sync and diplo-locus files"),
        (ROWS, {"where": "n > 1"}, "--where is for genotypes"),
        ("5\n" + SERIES, {}, "line 1: expected a sample size and a count"),
    ],
)
def test_bad_count_files(counts, tmp_path, text, options, message):
    (tmp_path / "c").write_text(text)
    with pytest.raises(InputError, match=message):
        counts(tmp_path / "c", **options)


def test_bmws_layout():
    snps = files.sites_for(2).rename(columns={"ref": "other_allele", "alt": "effect_allele"})
    snps = snps.assign(freq=0.12345, s_mean=0.02, s_rms=0.0223607, status=["low_maf", "ok"])
    s = np.array([[np.nan, np.nan], [0.03, 0.01]])
    row = ["2", 150, "rs1", "C", "T", 0.123, 0.02, 0.022361, 0.01]
    assert as_bmws(snps, s, False).values.tolist() == [row]
    assert as_bmws(snps, s, True).values.tolist() == [[*row, 0.03, 0.01]]
