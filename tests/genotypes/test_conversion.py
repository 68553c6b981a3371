import gzip
import os
import shutil
import subprocess
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import paleosweep.genotypes
from paleosweep.deploy import InputError, status
from paleosweep.genotypes.eigenstrat import write_packed
from tests import files
from tests.files import FORMATS, dosages, write_cohort, write_genotypes, write_samples

needs_bcftools = pytest.mark.skipif(not shutil.which("bcftools"), reason="bcftools is not installed")


@pytest.fixture
def convert(cluster, tmp_path):
    return partial(paleosweep.genotypes.convert, cluster=cluster, out=tmp_path / "data.zarr")


def compress(vcf, suffix, index=True):
    path = vcf.with_suffix(suffix)
    subprocess.run(["bcftools", "view", "-O", "b" if suffix == ".bcf" else "z", "-o", path, vcf], check=True)
    if index:
        subprocess.run(["bcftools", "index", *(["--tbi"] if suffix != ".bcf" else []), path], check=True)
    return path


@pytest.mark.parametrize("form", [*FORMATS, "vcz", "poseidon"])
@settings(max_examples=6)
@given(snps=st.integers(1, 40), samples=st.integers(1, 210), block_size=st.integers(3, 50), seed=st.integers(0, 99))
@example(snps=5000, samples=7, block_size=1301, seed=0)
def test_round_trip(cluster, tmp_path_factory, form, snps, samples, block_size, seed):
    folder, random = tmp_path_factory.mktemp(form), np.random.default_rng(seed)
    genotypes, sites = random.integers(-1, 3, (snps, samples)), files.sites_for(snps)
    chosen = random.permutation(samples)[: samples if seed % 2 else -(-samples // 2)]
    table = write_samples(folder / "s.tsv", 10 * chosen, [f"S{column}" for column in chosen])
    path = write_genotypes(folder / "g", form, genotypes)
    data = paleosweep.genotypes.convert(
        path, samples=table, out=folder / "g.zarr", ploidy="diploid", block_size=block_size, cluster=cluster
    )
    np.testing.assert_array_equal(dosages(data), genotypes[:, np.sort(chosen)])
    np.testing.assert_array_equal(data["sample_date_bp"], 10 * np.sort(chosen))
    assert data["variant_allele"].values.tolist() == sites[["ref", "alt"]].values.tolist()
    assert data["variant_id"].values.tolist() == sites.id.tolist()
    assert data["variant_position"].values.tolist() == sites.pos.tolist()
    assert data["contig_id"].values[data["variant_contig"]].tolist() == sites.chrom.tolist()


def test_admixtools_own_examples_agree(convert, shared, tmp_path):
    folder = shared / "data/formats/admixtools"
    expected = 2 - np.array([list(map(int, line)) for line in (folder / "example.eigenstratgeno").read_text().split()])
    table = write_samples(tmp_path / "s.tsv", range(5), [f"SAMPLE{number}" for number in range(5)])
    for suffix in ("eigenstratgeno", "packedancestrymapgeno", "tgeno"):
        data = convert(folder / f"example.{suffix}", samples=table, out=tmp_path / suffix, ploidy="diploid")
        np.testing.assert_array_equal(dosages(data), expected)


def test_our_packed_writer_matches_the_plain_one(tmp_path):
    genotypes, sites = files.cohort(30, 201, diploid=100)[0], files.sites_for(30)
    rows = list(sites[["id", "chrom", "pos", "ref", "alt"]].itertuples(index=False))
    write_packed(
        tmp_path / "a.geno", files.sample_ids(201), [(rows[:9], 2 - genotypes[:9]), (rows[9:], 2 - genotypes[9:])]
    )
    ours, plain = (tmp_path / "a.geno").read_bytes(), write_genotypes(tmp_path / "b", "geno", genotypes).read_bytes()
    assert ours[:51].rstrip(b"\0").split() == plain[:51].rstrip(b"\0").split()
    assert ours[51:] == plain[51:]


@needs_bcftools
@pytest.mark.parametrize(("suffix", "index"), [(".vcf.gz", True), (".vcf.gz", False), (".bcf", True), (".bcf", False)])
def test_compressed_vcf_is_read_by_region_when_indexed(convert, tmp_path, suffix, index):
    (genotypes, dates), sites = files.cohort(2000, 5), files.sites_for(2000, ["2", "HLA:1", "10"])
    # Repeated positions, and deletions that reach into the next region.
    sites = sites.assign(pos=1 + np.arange(2000) // 3, ref="AAAAAAAAAA")
    path = compress(write_genotypes(tmp_path / "g", "vcf", genotypes, sites), suffix, index)
    data = convert(path, samples=write_samples(tmp_path / "s.tsv", dates), block_size=150)
    np.testing.assert_array_equal(dosages(data), genotypes)
    assert data["variant_id"].values.tolist() == sites.id.tolist()
    assert status(tmp_path / "data.zarr")["stages"][0]["blocks"] == (3 if index else 1)


@pytest.mark.skipif(not shutil.which("tabix"), reason="tabix is not installed")
@pytest.mark.parametrize("index", [[], ["--csi"]])
def test_a_contig_that_the_header_omits_is_not_lost(convert, tmp_path, index):
    vcf, table = write_cohort(tmp_path, "vcf")
    vcf.write_text(vcf.read_text().replace("##contig=<ID=2>\n", ""))
    subprocess.run(["bgzip", vcf], check=True)
    subprocess.run(["tabix", *index, f"{vcf}.gz"], check=True)
    np.testing.assert_array_equal(dosages(convert(f"{vcf}.gz", samples=table)), files.cohort()[0])


@needs_bcftools
def test_an_index_of_an_older_file_is_not_trusted(convert, tmp_path):
    compress(write_cohort(tmp_path, "vcf", snps=20)[0], ".vcf.gz")
    os.utime(tmp_path / "cohort.vcf.gz.tbi", (0, 0))
    vcf, table = write_cohort(tmp_path, "vcf", snps=900)
    assert convert(compress(vcf, ".vcf.gz", index=False), samples=table).sizes["variants"] == 900


@pytest.mark.parametrize("forms", [["vcf"] * 3, ["bed"] * 3, ["tgeno", "vcf", "text"]])
def test_several_files_make_one_store(convert, tmp_path, forms):
    (genotypes, dates), sites, paths = files.cohort(90, 9), files.sites_for(90, list("123")), []
    for number, form in enumerate(forms):
        rows, order = slice(30 * number, 30 * number + 30), np.roll(np.arange(9), number)
        ids = [f"S{column}" for column in order]
        paths.append(write_genotypes(tmp_path / f"c{number}", form, genotypes[rows, order], sites[rows], ids))
    for size in (7, 64):
        data = convert(
            paths, samples=write_samples(tmp_path / "s.tsv", dates), block_size=size, out=tmp_path / f"{size}"
        )
        np.testing.assert_array_equal(dosages(data), genotypes)
        assert data["contig_id"].values[data["variant_contig"]].tolist() == sites.chrom.tolist()


def test_vcf_calls_of_every_kind(convert, tmp_path):
    sites = files.sites_for(3).assign(alt=["G", "T,A", "."])
    calls = [["0|1", "1", "./1", "."], ["0/2", "1/1", "2", ".|."], ["0", "0", ".", "0"]]
    path = files.write_vcf(tmp_path / "g.vcf", sites, files.sample_ids(4), calls)
    data = convert(path, samples=write_samples(tmp_path / "s.tsv", range(4)))
    assert data["call_genotype"].values.tolist() == [
        [[0, 1], [1, -2], [-1, 1], [-1, -2]],
        [[0, 2], [1, 1], [2, -2], [-1, -1]],
        [[0, -2], [0, -2], [-1, -2], [0, -2]],
    ]
    assert data["variant_allele"].values.tolist() == [["A", "G", ""], ["C", "T", "A"], ["G", "", ""]]


@pytest.mark.parametrize("change", [lambda b: b.replace(b"\n", b"\r\n"), bytes.rstrip, lambda b: b + b"\n"])
@pytest.mark.parametrize("form", ["text", "vcf"])
def test_line_ends_do_not_matter(convert, tmp_path, form, change):
    path, table = write_cohort(tmp_path, form)
    for file in tmp_path.iterdir():
        file.write_bytes(change(file.read_bytes()))
    np.testing.assert_array_equal(dosages(convert(path, samples=table)), files.cohort()[0])


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("share", [0, 0.002, 0.5, 0.999])
def test_a_truncated_file_is_refused_and_leaves_nothing(convert, tmp_path, form, share):
    path, table = write_cohort(tmp_path, form)
    os.truncate(path, int(share * path.stat().st_size))
    with pytest.raises(InputError, match=rf"{path.name} .*(truncated|header|does not start)"):
        convert(path, samples=table)
    assert not (tmp_path / "data.zarr").exists()


@needs_bcftools
def test_truncated_compressed_vcf_is_refused(convert, tmp_path):
    vcf, table = write_cohort(tmp_path, "vcf", snps=2000)
    blocked = compress(vcf, ".vcf.gz", index=False)
    for content in (blocked.read_bytes()[:-28], gzip.compress(vcf.read_bytes())[:-5000]):
        blocked.write_bytes(content)
        with pytest.raises(InputError, match="truncated"):
            convert(blocked, samples=table)


@pytest.mark.parametrize(
    ("form", "suffix", "old", "new", "message"),
    [
        ("geno", ".snp", b"rs7 ", b"rs77 ", "IDs in .*snp are not those"),
        ("tgeno", ".ind", b"S1 ", b"T1 ", "IDs in .*ind are not those"),
        ("geno", ".ind", b"  S59 U pop\n", b"", "made for 60 lines"),
        ("text", ".snp", b" 150 C T", b" 150", "needs 6 columns"),
        ("text", ".snp", b" 150 ", b" 1x0 ", "position that is not a number"),
        ("text", ".geno", b"\n0", b"\n5", r"line \d+: expected 60 genotypes"),
        ("bed", ".fam", b"0 S7 0 0 0 0\n", b"", "holds more samples than the 59"),
        ("vcf", ".vcf", b"0/0", b"0/3", "does not list"),
        ("vcf", ".vcf", b"\tGT\t", b"\tDS\t", "no GT field"),
    ],
)
def test_inconsistent_files_are_refused(convert, tmp_path, form, suffix, old, new, message):
    path, table = write_cohort(tmp_path, form)
    path.with_suffix(suffix).write_bytes(path.with_suffix(suffix).read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        convert(path, samples=table)


def test_a_fault_found_while_workers_write_leaves_nothing(convert, tmp_path):
    path, table = write_cohort(tmp_path, "text")
    path.write_bytes(path.read_bytes()[: 61 * 100] + b"7" + path.read_bytes()[61 * 100 + 1 :])
    (tmp_path / "data.zarr").mkdir()
    with pytest.raises(InputError, match="line 101"):
        convert(path, samples=table, block_size=2)
    assert convert(write_cohort(tmp_path, "text")[0], samples=table).sizes["variants"] == 200


def test_ploidy_is_decided_for_each_sample(convert, tmp_path):
    genotypes, dates = files.cohort(600, 20, diploid=8)
    genotypes[0, 10] = 1
    # A man's X looks pseudohaploid, and a pseudohaploid's X may be called as diploid.
    sites = files.sites_for(600, ["1", "23"])
    genotypes[300:, 0], genotypes[300:, 19] = 2, 1
    table = write_samples(tmp_path / "s.tsv", dates, ploidy=["pseudohaploid"] * 4 + ["2"] * 16)
    data = convert(write_genotypes(tmp_path / "g", "geno", genotypes, sites), samples=table, block_size=100)
    assert data["sample_ploidy"].values.tolist() == [2] * 8 + [1] * 12


def test_few_snps_need_the_ploidy_stated(convert, tmp_path):
    path, table = write_cohort(tmp_path, snps=5, samples=40, diploid=20)
    with pytest.raises(InputError, match="too few SNPs"):
        convert(path, samples=table)
    labelled = write_samples(table, range(40), ploidy=[2] * 20 + [1] * 20)
    assert convert(path, samples=labelled)["sample_ploidy"].values.tolist() == [2] * 20 + [1] * 20


@pytest.mark.parametrize("form", ["vcf", "geno"])
def test_a_rerun_redoes_only_damaged_blocks(convert, tmp_path, form):
    path, table = write_cohort(tmp_path, form)
    convert(path, samples=table, block_size=30)
    store, before = tmp_path / "data.zarr/call_genotype", files.snapshot(tmp_path / "data.zarr/call_genotype")
    (store / "1.0.0").unlink()
    os.truncate(store / "4.0.0", 20)
    np.testing.assert_array_equal(dosages(convert(path, samples=table)), files.cohort()[0])
    changed = {name.name for name, found in files.snapshot(store).items() if found != before[name]}
    assert changed - {".zarray", ".zattrs"} == {"1.0.0", "4.0.0"}
