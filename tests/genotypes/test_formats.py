"""Packages and stores from other programs, files past 4 GiB, and damaged files."""

import gzip
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import partial

import bed_reader
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import paleosweep.genotypes
from paleosweep.deploy import InputError
from paleosweep.genotypes.formats import open_source
from tests import files
from tests.files import dosages, write_genotypes, write_samples


@pytest.fixture
def convert(cluster, tmp_path):
    return partial(paleosweep.genotypes.convert, cluster=cluster, out=tmp_path / "data.zarr")


def read(path, rows=None, columns=None):
    """A file's IDs, sites and calls, in this process."""
    source = open_source(path)
    (segment,) = source.segments([])
    rows, columns = rows or range(segment.length), np.arange(len(source.sample_ids)) if columns is None else columns
    (batch,) = segment.reader(rows)([rows], columns)
    return source.sample_ids, batch.id.tolist(), np.where(batch.calls[..., 0] < 0, -1, batch.calls.sum(axis=2)).tolist()


def text_dosages(path):
    values = np.array([list(map(int, line)) for line in path.read_text().split()])
    return np.where(values == 9, -1, 2 - values)


def test_admixtools_plink_example(shared):
    folder = shared / "data/formats/admixtools"
    # convertf puts EIGENSTRAT's counted allele in column 5, which is PLINK's alternate.
    assert read(folder / "example.bed")[2] == (2 - text_dosages(folder / "example.eigenstratgeno")).tolist()


@pytest.mark.parametrize("name", ["Lamnidis_2018", "Schiffels_2016", "Wang_2020/POSEIDON.yml"])
def test_poseidon_packages(convert, shared, tmp_path, name):
    path = shared / "data/formats/poseidon" / name
    folder = path if path.is_dir() else path.parent
    janno = [line.split("\t") for line in next(folder.glob("*.janno")).read_text().splitlines()[1:]]
    with pytest.raises(InputError, match="no dates; give --samples"):
        convert(path)
    table = write_samples(tmp_path / "s.tsv", range(len(janno)), [row[0] for row in janno])
    data = convert(path, samples=table, ploidy="diploid")
    if path.is_dir():
        np.testing.assert_array_equal(dosages(data), text_dosages(path / "geno.txt"))
    else:
        np.testing.assert_array_equal(dosages(data), bed_reader.open_bed(folder / "Wang_2020.bed").read().T)
    columns = dict(zip(data["sample_column"].values, data["sample_table"].values.T, strict=True))
    assert np.transpose([columns[x] for x in ("id", "group", "sex", "publication")]).tolist() == [x[:4] for x in janno]


def test_a_package_is_dated_by_its_janno(convert, tmp_path):
    genotypes, _ = files.cohort(20, 3)
    package = files.write_package(tmp_path / "p", write_genotypes(tmp_path / "g", "bed", genotypes), "p.janno")
    (package / "p.janno").write_text(
        "Poseidon_ID\tCountry\tDate_BC_AD_Median\nS2\tPeru\t-50\nS0\tPeru\t950\nS1\tIran\t0"
    )
    data = convert(package, where="country == 'Peru'")
    assert data["sample_date_bp"].values.tolist() == [1000, 2000]
    np.testing.assert_array_equal(dosages(data), genotypes[:, [0, 2]])


def gzipped(path):
    (packed := path.with_name(f"{path.name}.gz")).write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    return packed


@pytest.mark.parametrize(("form", "sites"), [("bed", ".bim"), ("tgeno", ".snp"), ("text", ".snp")])
def test_gzipped_files_leave_no_plain_copy(convert, tmp_path, form, sites):
    genotypes, dates = files.cohort(200, 9)
    path, table = write_genotypes(tmp_path / "g", form, genotypes), write_samples(tmp_path / "s.tsv", dates)
    gzipped(path.with_suffix(sites))
    np.testing.assert_array_equal(dosages(convert(packed := gzipped(path), samples=table, block_size=64)), genotypes)
    assert not list((tmp_path / "data.zarr").rglob("g.*"))
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"\.gz cannot be read"):
        convert(packed, samples=table, out=tmp_path / "cut.zarr")
    assert not (tmp_path / "cut.zarr").exists()


def test_a_gzipped_package(convert, tmp_path):
    genotypes, dates = files.cohort(20, 3)
    package = files.write_package(tmp_path / "p", bed := write_genotypes(tmp_path / "g", "bed", genotypes))
    gzipped(bed)
    (package / "POSEIDON.yml").write_text((package / "POSEIDON.yml").read_text().replace(".bed", ".bed.gz"))
    data = convert(package, samples=write_samples(tmp_path / "s.tsv", dates), ploidy="diploid")
    np.testing.assert_array_equal(dosages(data), genotypes)


def test_a_header_in_a_fam_does_not_shift_the_ids(tmp_path):
    genotypes, _ = files.cohort(1000, 6)
    fam = write_genotypes(tmp_path / "g", "bed", genotypes).with_suffix(".fam")
    fam.write_text(f"FID IID PAT MAT SEX PHENO\n{fam.read_text()}")
    with pytest.raises(InputError, match="fewer samples than the 7"):
        read(fam.with_suffix(".bed"))
    genotypes[:, -1] = 2
    ids = [*files.sample_ids(5), "Href.REF"]
    assert read(write_genotypes(tmp_path / "g", "bed", genotypes, ids=ids))[2] == genotypes.tolist()


@pytest.mark.parametrize("text", ["", "[", "genotypeData: 5", "genotypeData: {format: PLINK, genoFile: [1]}", "\0"])
def test_a_damaged_manifest(tmp_path, text):
    (tmp_path / "POSEIDON.yml").write_text(text)
    with pytest.raises(InputError, match=r"POSEIDON\.yml"):
        open_source(tmp_path)


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize("width", [1, 3])
def test_vcf_zarr_of_other_ploidies(convert, tmp_path, zarr_format, width):
    calls = np.array([[[0, -2, -2], [1, 1, -2]], [[1, 0, 1], [0, 0, -2]]])[..., :width]
    path = files.write_vcf_zarr(tmp_path / "g.vcz", files.sites_for(2), ["S0", "S1"], calls, zarr_format)
    data = convert(path, samples=write_samples(tmp_path / "s.tsv", [0, 1]))
    expected = [[[0, -2], [1, -2]], [[1, -2], [0, -2]]] if width == 1 else [[[0, -2], [1, 1]], [[-1, -1]] * 2]
    assert data["call_genotype"].values.tolist() == expected
    assert data["variant_polyploid"].values.tolist() == [False, width == 3]


@pytest.mark.parametrize("lost", ["call_genotype/0.0.0", "variant_allele/.zarray", ".zgroup"])
def test_vcf_zarr_that_has_lost_a_file(convert, tmp_path, lost):
    path, table = files.write_cohort(tmp_path, "vcz")
    (path / lost).unlink()
    with pytest.raises(InputError, match=r"cohort\.vcz"):
        convert(path, samples=table)


@pytest.mark.skipif(not shutil.which("plink2zarr"), reason="bio2zarr is not installed")
def test_bio2zarrs_own_store(convert, tmp_path):
    path, table = files.write_cohort(tmp_path, "bed")
    subprocess.run(["plink2zarr", "convert", "-Q", path.with_suffix(""), tmp_path / "g.vcz"], check=True)
    np.testing.assert_array_equal(dosages(convert(tmp_path / "g.vcz", samples=table)), files.cohort()[0])


def test_vcztools_reads_our_store(convert, tmp_path):
    path, table = files.write_cohort(tmp_path, "vcf", diploid=20)
    convert(path, samples=table, block_size=64)
    command = [sys.executable, "-m", "vcztools", "view", tmp_path / "data.zarr"]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def records(text):
        return [cells[:5] + cells[8:] for line in text.splitlines() if (cells := line.split("\t"))[1:]]

    assert records(found) == records(path.read_text())


@pytest.mark.parametrize("form", ["geno", "tgeno", "bed"])
def test_the_end_of_a_file_past_4_gib(tmp_path, form):
    samples, snps, corner = 140_000, 124_000, np.array([[0, 1, 2, -1], [2, 2, -1, 0], [1, 0, 0, 2], [-1, 1, 2, 1]])
    sites, ids, path = files.sites_for(snps), files.sample_ids(samples), tmp_path / "g.geno"
    if form == "bed":
        path = tmp_path / "g.bed"
        path.with_suffix(".fam").write_text("".join(f"0 {name} 0 0 0 0\n" for name in ids))
        sites.assign(cm=0)[["chrom", "id", "cm", "pos", "alt", "ref"]].to_csv(
            path.with_suffix(".bim"), sep=" ", header=False, index=False
        )
        header, last = b"\x6c\x1b\x01", files.pack(np.array([3, 2, 0, 1])[corner][:, ::-1], 1)
    elif form == "geno":
        header, last = files.write_companions(path, sites, ids).ljust(samples // 4, b"\0"), files.pack(2 - corner, 1)
    else:
        header, last = b"T" + files.write_companions(path, sites, ids).ljust(47, b"\0"), files.pack(2 - corner.T, 1)
    row_bytes, size = (snps if form == "tgeno" else samples) // 4, len(header) + samples * snps // 4
    with path.open("wb") as file:
        file.write(header)
        for row, byte in enumerate(last):
            file.seek(size - 1 - (3 - row) * row_bytes)
            file.write(bytes([byte]))
    assert path.stat().st_size > 2**32 + 4 * row_bytes
    assert read(path, range(snps - 4, snps), np.arange(samples - 4, samples))[2] == corner.tolist()


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    genotypes = files.cohort(37, 22, diploid=22)[0]
    return {form: write_genotypes(tmp_path_factory.mktemp(form) / "g", form, genotypes) for form in files.FORMATS[1:]}


def is_unchanged_or_refused(path, part, content):
    whole, original = read(path), part.read_bytes()
    part.write_bytes(content)
    try:
        with suppress(InputError):
            assert read(path) == whole
    finally:
        part.write_bytes(original)


@pytest.mark.parametrize("form", ["bed", "text", "geno", "tgeno"])
@settings(max_examples=150)
@given(
    place=st.integers(0, 47),
    junk=st.binary(max_size=3) | st.sampled_from([b"9" * 30, b"-1", b" ", b"T", b"3"]),
    removed=st.integers(0, 3),
)
def test_a_damaged_header_never_gives_a_wrong_answer(originals, form, place, junk, removed):
    content = originals[form].read_bytes()
    place %= 3 if form == "bed" else 46
    # Where there is no header, a genotype that is changed for another cannot be known.
    if len(junk) != removed or form in ("geno", "tgeno"):
        is_unchanged_or_refused(originals[form], originals[form], content[:place] + junk + content[place + removed :])


@pytest.mark.parametrize("form", ["bed", "text", "geno", "tgeno"])
def test_a_changed_length_never_gives_a_wrong_answer(originals, form):
    path = originals[form]
    content = path.read_bytes()
    for size in [*range(60), *range(len(content) - 60, len(content) + 60)]:
        is_unchanged_or_refused(path, path, content.ljust(size, b"\0")[:size])
    for part in set(path.parent.iterdir()) - {path}:
        lines = part.read_bytes().splitlines(keepends=True)
        for changed in ([], lines[1:], lines[:-1], lines[:5] + lines[7:], lines + lines[:4]):
            is_unchanged_or_refused(path, part, b"".join(changed))
