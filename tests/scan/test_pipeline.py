from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st

import paleosweep.scan
from paleosweep.deploy import InputError, PaleosweepError
from paleosweep.genotypes import convert
from paleosweep.scan import export, fit
from paleosweep.scan.reading.alleles import count_alleles
from tests import files
from tests.files import write_cohort, write_genotypes, write_samples

UK_COPIES = ["uk.vcf", "uk_text.geno", "uk_packed.geno", "uk_tgeno.geno", "uk_convertf.bed", "uk_plink.bed"]


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run.zarr"


@pytest.fixture
def scan(cluster, run):
    return partial(paleosweep.scan.scan, cluster=cluster, out=run)


def write_counts(path, counts, generations=(40, 30, 20, 10, 0), **columns):
    """`counts` gives each SNP's (n, count) pairs, oldest first."""
    rows = [(name, g, *pair) for name, pairs in counts.items() for g, pair in zip(generations, pairs, strict=True)]
    pd.DataFrame(rows, columns=["id", "generation", "n", "count"]).assign(**columns).to_csv(path, index=False)
    return path


RISING = [(50, 5), (50, 10), (50, 20), (50, 30), (50, 40)]


def test_every_copy_of_the_uk_data_finds_lactase_persistence(scan, shared, tmp_path):
    tables = []
    for name in UK_COPIES:
        scan(shared / "data/uk" / name, samples=shared / "data/uk/samples.tsv", out=tmp_path / name, permutations=0)
        tables.append(export(tmp_path / name, "snps"))
    first, best = tables[0], tables[0].loc[tables[0].p.idxmin()]
    assert (best.id, best.effect_allele) == ("rs4988235", "A")
    assert 0.07 <= best.s_mean <= 0.095
    fitted = first[first.status == "ok"]
    assert (len(first), len(fitted)) == (1256, 678)
    assert fitted.notna().all(axis=None)
    assert (fitted.lr >= 0).all()
    for table in tables[1:]:
        same = ["chrom", "pos", "id", "n", "s_rms", "lr", "p", "status"]
        pd.testing.assert_frame_equal(table[same], first[same], check_exact=True)
        np.testing.assert_array_equal(
            table.s_mean * np.where(table.effect_allele == first.effect_allele, 1, -1), first.s_mean
        )


def test_the_papers_count_file(scan, shared):
    s = scan(shared / "data/counts/Britain_LCT.txt")["s"][0]
    assert 0.057 <= s.mean() <= 0.069
    assert s.sel(generation=150) > 2 * s.sel(generation=0)


@given(st.integers(0, 1000), st.integers(1, 300))
def test_counting_matches_a_plain_loop(seed, samples):
    random = np.random.default_rng(seed)
    calls = random.integers([-1, -2], 2, (3, samples, 2)).astype(np.int8)
    diploid, group = random.random(samples) < 0.8, random.integers(-1, 1, samples) * (seed % 2) + (seed % 3 == 0)
    expected = np.zeros((3, 3, 2), int)
    for variant, sample in np.ndindex(3, samples):
        alleles = [allele for allele in calls[variant, sample] if allele >= 0]
        if not diploid[sample]:
            alleles = alleles[:1] if len(set(alleles)) == 1 else []
        if group[sample] >= 0:
            expected[:, variant, group[sample]] += len(alleles), sum(alleles), bool(alleles)
    n, d, called = count_alleles(calls, diploid, group, 2)
    assert [n.tolist(), d.tolist(), called.tolist()] == [*expected[:2].tolist(), expected[2].sum(axis=1).tolist()]


def test_files_stores_and_count_tables_agree(scan, cluster, tmp_path):
    (genotypes, dates), (path, table) = files.cohort(diploid=20), write_cohort(tmp_path, diploid=20)
    ploidy, called = np.where(np.arange(60) < 20, 2, 1), genotypes >= 0
    by_generation = dates[:, None] == 290 * np.arange(5)[::-1]
    n, d = (called * ploidy) @ by_generation, (called * genotypes * ploidy // 2) @ by_generation
    counts = write_counts(tmp_path / "c.csv", {f"rs{i}": zip(n[i], d[i], strict=True) for i in range(200)})
    convert(path, samples=table, out=tmp_path / "data.zarr", block_size=48, cluster=cluster)
    runs = [
        scan(path, samples=table, out=tmp_path / "a"),
        scan(tmp_path / "data.zarr", out=tmp_path / "b", block_size=70),
        scan(counts, out=tmp_path / "c", block_size=33),
    ]
    for found in runs:
        np.testing.assert_array_equal(found["sample_size"], n)
        np.testing.assert_array_equal(found["count"], d)
        np.testing.assert_array_equal(found["s"], runs[0]["s"])
    np.testing.assert_array_equal(runs[0]["shuffled_lr"], runs[1]["shuffled_lr"])


def test_a_store_can_be_scanned_with_other_samples_and_dates(scan, cluster, tmp_path):
    path, table = write_cohort(tmp_path)
    convert(path, samples=table, out=tmp_path / "data.zarr", cluster=cluster)
    fewer = write_samples(tmp_path / "t.tsv", 290 * (np.arange(40)[::-1] % 5))
    from_store, from_file = (scan(x, samples=fewer, out=tmp_path / x.suffix) for x in (tmp_path / "data.zarr", path))
    np.testing.assert_array_equal(from_store["lr"], from_file["lr"])


def test_time_runs_forward_and_tables_agree(scan, run, tmp_path):
    early = [(500, 50), (500, 120), (500, 250), (500, 250), (500, 250)]
    scan(write_counts(tmp_path / "c.csv", {"early": early}, (47, 37, 27, 17, 7)), log10_lambda=2)
    snp, path = export(run, "snps").iloc[0], export(run, "trajectories").set_index("generation").s
    assert path.index.tolist() == list(range(7, 47))
    assert path[40] > 0.15 > 0.03 > abs(path[12])
    assert (snp.s_mean, snp.s_rms) == pytest.approx((path.mean(), np.sqrt((path**2).mean())), rel=1e-4)
    assert (snp.n, snp.freq, snp.at_bound) == (2500, pytest.approx(920 / 2500), True)
    assert snp.neg_log10_p == pytest.approx(-np.log10(snp.p))
    assert xarray.open_zarr(run).attrs["options"]["log10_lambda"] == 2


def test_each_filter_is_counted(scan, run, tmp_path):
    counts = {
        "ok": RISING,
        "low_maf": [(50, 4)] * 5,
        "high_missing": [(4, 2)] * 5,
        "monomorphic_ancient": [(50, 0)] * 4 + [(50, 40)],
        "one_generation": [(0, 0)] * 3 + [(90, 40), (0, 0)],
    }
    summary = scan(write_counts(tmp_path / "c.csv", counts)).attrs["summary"]["status"]
    table = export(run, "snps")
    assert table.status.tolist() == table.id.tolist() == list(counts)
    assert table.p.notna().tolist() == [True, False, False, False, False]
    assert {status: count for status, count in summary.items() if count} == dict.fromkeys(counts, 1)


def test_sex_chromosomes_and_third_alleles_keep_their_rows(scan, run, tmp_path):
    (genotypes, dates), sites = files.cohort(4, seed=3), files.sites_for(4, ["1", "1", "1", "X"])
    sites.loc[0, "alt"], sites.loc[1, "id"] = "G,T", "."
    scan(
        write_genotypes(tmp_path / "g", "vcf", genotypes, sites),
        samples=write_samples(tmp_path / "s", dates),
        min_maf=0,
    )
    table = export(run, "snps")
    assert table.status.tolist() == ["multiallelic", "ok", "ok", "not_autosomal"]
    assert (table.effect_allele[0], table.id[1]) == ("G,T", "1:150:C:T")


@pytest.mark.parametrize(
    ("option", "array"),
    [
        ({"ne": 200}, "lr"),
        ({"generation_time": 58}, "generation"),
        ({"log10_lambda": 2}, "s"),
        ({"rounds": 1}, "s"),
        ({"components": 11}, "s"),
        ({"min_maf": 0.3}, "status"),
        ({"max_missing": 0.2}, "status"),
        ({"ploidy": "diploid"}, "n"),
        ({"permutations": 2}, "shuffled_lr"),
        ({"seed": 1}, "shuffled_lr"),
    ],
)
def test_every_option_changes_the_result_and_is_never_mixed(scan, run, tmp_path, option, array):
    path, table = write_cohort(tmp_path)
    usual, before = scan(path, samples=table)[array].load(), files.snapshot(run)
    with pytest.raises(InputError, match=f"other options .{next(iter(option))} was"):
        scan(path, samples=table, **option)
    assert files.snapshot(run) == before
    assert not scan(path, samples=table, out=tmp_path / "other", **option)[array].equals(usual)


def test_other_input_is_refused_and_the_same_input_changes_nothing(scan, run, tmp_path):
    path, table = write_cohort(tmp_path)
    scan(path, samples=table)
    before = files.snapshot(run)
    scan(path, samples=table, ne=10000.0)
    for change in (lambda: write_samples(table, 290 * (np.arange(60) % 4)), lambda: write_cohort(tmp_path, seed=1)):
        change()
        with pytest.raises(InputError, match="other input"):
            scan(path, samples=table)
    assert files.snapshot(run) == before


def test_a_file_of_population_sizes(scan, tmp_path):
    (tmp_path / "ne.txt").write_text("generation Ne\n25 100\n5 3000\n")
    found = scan(write_counts(tmp_path / "c.csv", {"a": RISING}), ne=tmp_path / "ne.txt")
    sizes = np.repeat([100, 3000], [15, 25])
    np.testing.assert_array_equal(found["ne"], sizes)
    n, d = np.array(RISING).T[:, None]
    assert found["lr"].item() == fit(n, d, np.array([40, 30, 20, 10, 0]), ne=sizes).lr.item()


@pytest.mark.parametrize("form", ["geno", "counts"])
def test_shuffling_dates_removes_real_signals(scan, run, tmp_path, form):
    genotypes, dates = files.cohort(30, 200)
    genotypes[:] = 2 * (np.random.default_rng(0).random((30, 200)) > 0.1 + dates / 1500)
    if form == "geno":
        scan(
            write_genotypes(tmp_path / "g", form, genotypes),
            samples=write_samples(tmp_path / "s", dates),
            permutations=2,
        )
    else:
        scan(write_counts(tmp_path / "c.csv", dict.fromkeys(range(30), RISING)), permutations=2)
    real, first, second = (export(run, "snps", permutation=number) for number in range(3))
    assert real.p.max() < 1e-6
    assert min(first.p.min(), second.p.min()) > 1e-3
    assert (first.lr != second.lr).any()


def test_damage_is_never_exported_or_scanned(scan, cluster, run, tmp_path):
    path, table = write_cohort(tmp_path)
    convert(path, samples=table, out=tmp_path / "data.zarr", cluster=cluster)
    expected = scan(tmp_path / "data.zarr", block_size=50).load()
    for chunk in (run / "lr/2", tmp_path / "data.zarr/call_genotype/0.0.0"):
        chunk.write_bytes(chunk.read_bytes()[:-3] + b"bad")
    with pytest.raises(PaleosweepError, match=r"run.zarr is damaged .fit, block 2"):
        export(run, "snps")
    with pytest.raises(PaleosweepError, match=r"data.zarr is damaged"):
        scan(tmp_path / "data.zarr")
    with pytest.raises(InputError, match="unfinished"):
        export(run, "snps")
    convert(path, samples=table, out=tmp_path / "data.zarr", cluster=cluster)
    xarray.testing.assert_identical(scan(tmp_path / "data.zarr"), expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,0,5,6\na,9,5,1", "line 2: count '6' of a is not between 0 and n"),
        ("a,0,5.5,1\na,9,5,1", "not a whole number"),
        ("a,-3,5,1\na,9,5,1", "count back from the present"),
        ("a,4,5,1\nb,4,5,1", "every sample is from generation 4"),
        ("a,0,5,1\na,4500000,5,1", "line 3 .* the limit is 20,000"),
        ("a,0,50,1\na,9,50,1", "no SNP is left to fit: 1 minor allele rarer"),
    ],
)
def test_bad_count_tables(scan, run, tmp_path, rows, message):
    (tmp_path / "c.csv").write_text(f"id,generation,n,count\n{rows}\n")
    with pytest.raises(InputError, match=message):
        scan(tmp_path / "c.csv")
    assert not run.exists()


def test_dated_rows_in_one_generation_are_added(scan, tmp_path):
    (tmp_path / "c.csv").write_text("id,date_bp,n,count\na,-60,10,8\na,28,10,6\na,1188,20,2\na,9000,0,0\n")
    found = scan(tmp_path / "c.csv")
    assert found["sampled_generation"].values.tolist() == [40, 0]
    assert found["count"].values.tolist() == [[2, 14]]
