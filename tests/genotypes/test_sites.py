from functools import partial

import numpy as np
import pytest

import paleosweep.genotypes
from paleosweep.deploy import InputError
from paleosweep.genotypes.chromosomes import AUTOSOME, kinds
from paleosweep.genotypes.cohort import Genotypes
from paleosweep.genotypes.reading import Reading
from paleosweep.genotypes.snp import read_snp
from tests import files
from tests.files import dosages, write_cohort, write_genotypes, write_samples


@pytest.fixture
def convert(cluster, tmp_path):
    return partial(paleosweep.genotypes.convert, cluster=cluster, out=tmp_path / "data.zarr", block_size=16)


def test_kinds_of_chromosome():
    assert kinds(["1", "22", "23", "24", "90"]).tolist() == [AUTOSOME, AUTOSOME, "X", "Y", "MT"]
    assert kinds(["chr2", "chrX", "chrM", "2L", "23"]).tolist() == [AUTOSOME, "X", "MT", AUTOSOME, AUTOSOME]
    assert set(kinds(["23", "31", "NC_009144.3"])) == {AUTOSOME}
    assert kinds(["23", "26", "27"], autosomes=26).tolist() == [AUTOSOME, AUTOSOME, "X"]


@pytest.mark.parametrize("form", ["vcf", "tgeno"])
def test_regions_and_lists_at_conversion(convert, tmp_path, form):
    (path, table), sites = write_cohort(tmp_path, form), files.sites_for(200)
    (tmp_path / "r.bed").write_text("track name=x\nchr1\t149\t1000\tgene\n1 300 400\n")
    (tmp_path / "snps.txt").write_text("id\nrs199\n1:100\nrs50 x\n1:150:C:T\n")
    on_1, between = sites.chrom == "1", sites.pos.between
    for name, (options, expected) in enumerate(
        [
            ({"regions": ["2:5,500-9000", tmp_path / "r.bed"]}, between(5500, 9000) | between(150, 1000)),
            ({"regions": "chr1", "exclude_regions": "1:200-4000"}, on_1 & ~between(200, 4000)),
            ({"snps": tmp_path / "snps.txt"}, sites.index.isin([0, 1, 50, 199])),
        ]
    ):
        data = convert(path, samples=table, out=tmp_path / str(name), **options)
        assert data["variant_id"].values.tolist() == sites.id[expected].tolist()
        np.testing.assert_array_equal(dosages(data), files.cohort()[0][expected])
        assert data.attrs["dropped_variants"] == {"not_chosen": 200 - expected.sum()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regions": "7"}, "none of the 200 variants is chosen; their chromosomes are 1, 2"),
        ({"regions": "1:9-5"}, "is not CHROM"),
        ({"regions": "absent.bed"}, "is not CHROM"),
        ({"where": "date_bp < 0"}, "no sample is left: 60 not matching --where"),
        ({"allow": "all"}, "--allow is for scans"),
    ],
)
def test_choices_that_cannot_be_met(convert, tmp_path, options, message):
    path, table = write_cohort(tmp_path)
    with pytest.raises(InputError, match=message):
        convert(path, samples=table, **options)
    assert not (tmp_path / "data.zarr").exists()


def test_ploidy_is_decided_before_a_region_is_chosen(convert, tmp_path):
    genotypes, dates = files.cohort(600, 20, diploid=8)
    genotypes[:300] = np.where(genotypes[:300] == 1, 0, genotypes[:300])
    path, table = write_genotypes(tmp_path / "g", "geno", genotypes), write_samples(tmp_path / "s.tsv", dates)
    assert (
        convert(path, samples=table, regions="1", block_size=99)["sample_ploidy"].values.tolist() == [2] * 8 + [1] * 12
    )


def test_a_changed_tgeno_is_other_input(convert, tmp_path):
    path, table = write_cohort(tmp_path, "tgeno")
    convert(path, samples=table, keep=["S3", "S59"], ploidy="diploid")
    path.write_bytes(path.read_bytes()[:-1] + bytes([path.read_bytes()[-1] ^ 0x80]))
    with pytest.raises(InputError, match="other input"):
        convert(path, samples=table, keep=["S3", "S59"], ploidy="diploid")


def test_one_snp_by_sample(convert, cluster, tmp_path):
    calls = [["0/1", "1/1", "0/1", "./."], ["1/1", "1/1", "0/0", "./1"]]
    path = files.write_vcf(tmp_path / "g.vcf", files.sites_for(2, ["1", "X"]), files.sample_ids(4), calls)
    columns = {"ploidy": [2, 1, 1, 2], "sex": list("MFFF"), "lat": [1.5, 2, 3, 4]}
    convert(path, samples=write_samples(tmp_path / "s.tsv", range(4), **columns))
    cohort = Genotypes([tmp_path / "data.zarr"], Reading()).open(cluster, tmp_path)
    first, second = read_snp(cohort, "rs0"), read_snp(cohort, "chrX:150")
    assert first[:5] == ("1", 100, "rs0", "A", "G")
    assert first.samples[["lat", "n", "count"]].values.tolist() == [[1.5, 2, 1], [2, 1, 1], [3, 0, 0], [4, 0, 0]]
    assert second.samples[["n", "count"]].values.tolist() == [[1, 1], [1, 1], [1, 0], [1, 1]]
    with pytest.raises(InputError, match="no variants named rs9"):
        read_snp(cohort, "rs9")
