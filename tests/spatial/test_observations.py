import numpy as np
import pandas as pd
import pytest

from paleosweep.deploy import InputError
from paleosweep.genotypes import convert
from paleosweep.spatial.likelihood import Kind
from paleosweep.spatial.observations import read_observations, take_reading
from paleosweep.spatial.options import Coding, MapOptions
from paleosweep.spatial.placement import place

MIXED = """id,date_bp,lat,lon,genotype,AA,AD,DD,ancestral_reads,derived_reads,frequency,individuals
007,4500,48.5,10.25,2,,,,,,,
1E5,0,48.5,10.25,1,,,,,,,
NA,3000,50,12,,0.125,0.75,0.125,,,,
d,2000,50,12,,,,,3,1,,
e,0,45,5,,,,,,,0.25,40
f,100,45,5,9,,,,,,,
g,100,45,5,,0.33,0.33,0.33,,,,
h,100,45,5,,,,,0,0,,
"""


def read(*paths, **options):
    reading = take_reading(options)
    return read_observations(list(paths), reading, Coding(**options), None)


@pytest.fixture
def table(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_kinds_mix_within_a_table(table):
    rows, dropped = read(table(MIXED))
    assert rows["kind"].tolist() == [Kind.CALL, Kind.CALL, Kind.LIKELIHOODS, Kind.READS, Kind.GROUP]
    assert rows[["n", "count"]].to_numpy().tolist() == [[1, 1], [2, 1], [0, 0], [4, 1], [80, 20]]
    assert rows.loc[2, ["aa", "ad", "dd"]].tolist() == [0.125, 0.75, 0.125]
    assert dropped == {"no call": 3}


def test_a_named_column_comes_first_and_hides_no_other(table):
    path = table("date_bp,lat,lon,call,aa,ad,dd\n9,50,10,2,0,0.5,1\n9,50,10,,1,0.5,0\n")
    assert read(path, columns={"genotype": "call"}).rows["kind"].tolist() == [Kind.CALL, Kind.LIKELIHOODS]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.upper().replace(",", " \t "),
        lambda text: "Lactase samples\n\n" + text.replace("\n", "\n,,,\n"),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(table, save):
    pd.testing.assert_frame_equal(read(table(save(MIXED), "saved.csv")).rows, read(table(MIXED)).rows)


@pytest.mark.parametrize(
    ("calls", "options", "n", "count"),
    [
        ([0, 2, 1, 2], {}, [1, 1, 1, 2], [0, 1, 0.5, 2]),
        ([0, 2, 1, 2], {"counted": "ancestral"}, [1, 1, 1, 2], [1, 0, 0.5, 0]),
        ([0, 2, 1, 2], {"ploidy": "diploid"}, [2, 2, 2, 2], [0, 2, 1, 2]),
        ([0, 1, 1, 0], {"ploidy": "pseudohaploid"}, [1, 1, 1, 1], [0, 1, 1, 0]),
    ],
)
def test_calls_follow_their_ploidy_and_coding(table, calls, options, n, count):
    lines = "".join(f"{age},50,10,{call}\n" for age, call in zip([900, 800, 700, 0], calls, strict=True))
    rows = read(table(f"age,latitude,longitude,genotype\n{lines}"), **options).rows
    assert (rows["n"].tolist(), rows["count"].tolist()) == (n, count)


@pytest.mark.parametrize(("scale", "values"), [("phred", "20,0,10"), ("log10", "-3,-1,-2")])
def test_likelihoods_can_be_logarithms(table, scale, values):
    rows = read(table(f"date_bp,lat,lon,aa,ad,dd\n5,50,10,{values}\n"), likelihood_scale=scale).rows
    np.testing.assert_allclose(rows[["aa", "ad", "dd"]], [[0.01, 1, 0.1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date_bp,lat,lon,genotype\n900,50,10,1\n800,50,10,0\n", "heterozygote or a haploid call"),
        ("date_bp,lat,lon,genotype\n900,50,10,3\n", "line 2: genotype '3' is not 0, 1, 2"),
        ("date_bp,lat,lon,frequency,N\n0,50,10,0.5,20\n", "individuals=HEADER or alleles=HEADER"),
        ("date_bp,lat,lon,frequency,alleles\n0,50,10,35,20\n", "is not from 0 to 1"),
        ("date_bp,lat,lon,count,n\n0,50,10,35,20\n", "more than the group's alleles"),
        ("date_bp,lat,lon,aa,ad\n0,50,10,1,0\n", "needs all of aa, ad, dd"),
        ("date_bp,lat,lon,aa,ad,dd\n0,50,10,-1,0,-2\n", "--likelihood-scale"),
        ("date_bp,lat,lon,rs1\n0,50,10,1\n", "--column genotype=HEADER"),
        ("lat,lon,genotype\n50,10,1\n", "--default-date"),
        ("date_bp,lat,lon,genotype\n0,10,50,1\n0,5,45,1\n0,40,55,1\n", "2 of 3 .* latitude and longitude swapped"),
        ("date_bp,lat,lon,genotype\n0,10,100,1\n", "no sample is left: 1 off the map"),
    ],
)
def test_unclear_tables_are_refused(table, text, message):
    with pytest.raises(InputError, match=message):
        place(read(table(text)), MapOptions())


def test_samples_are_moved_ashore_or_dropped(table):
    places = ["50,10", "50.2,10.3", "42,4.6", "35,18", "64,-20", "NA,NA"]
    placed = place(read(table("date_bp,lat,lon,genotype\n" + "".join(f"-60,{p},1\n" for p in places))), MapOptions())
    assert placed.grid.centres[placed.rows["cell"]][:2].tolist() == [[50, 10], [50, 10]]
    assert placed.rows["date_bp"].tolist() == [0, 0, 0]
    assert (placed.rows["moved_km"] > 0).tolist() == [False, False, True]
    assert placed.dropped == {"without a place": 1, "off the map": 1, "over 200 km from reachable land": 1}


def test_a_snp_of_a_store_is_counted_by_its_derived_allele(table, cluster, tmp_path):
    header = '##fileformat=VCFv4.2\n##contig=<ID=2>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    records = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n2 5 rs1 G A . . . GT 1/1 0/1 ./.\n".replace(
        " ", "\t"
    )
    samples = table("id,date_bp,lat,lon,ploidy\na,900,50,10,1\nb,0,45,5,2\nc,70,45,6,1\n")
    convert(table(header + records, "g.vcf"), samples=samples, out=tmp_path / "g.zarr", cluster=cluster)
    for allele, count in (("a", [1, 1]), ("G", [0, 1])):
        rows, dropped = read(tmp_path / "g.zarr", snp="rs1", derived_allele=allele)
        assert rows[["n", "count", "lat"]].to_dict("list") == {"n": [1, 2], "count": count, "lat": [50, 45]}
        assert dropped == {"no call": 1}
    assert len(read(tmp_path / "g.zarr", table(MIXED, "more.csv"), snp="2:5", derived_allele="A").rows) == 7
    with pytest.raises(InputError, match="which allele of rs1 is new: A or G"):
        read(tmp_path / "g.zarr", snp="rs1")


def test_the_papers_tables_are_read_as_they_are(shared):
    folder = shared / "data/spatial"
    ours, theirs = read(folder / "tyr_data.csv").rows, pd.read_csv(folder / "tyr_data.csv")
    np.testing.assert_array_equal(ours["n"], 1 + (theirs["age"] == 0))
    np.testing.assert_array_equal(2 * ours["count"] / ours["n"], theirs["genotype"])
    columns = {"genotype": "rs4988235", "frequency": "T_frequency", "individuals": "N"}
    options = {"columns": columns, "counted": "ancestral", "default_date": 0, "allow": "all"}
    totals = read(folder / "lct_ancient.xlsx", folder / "lct_present.txt", **options).rows.groupby("kind").sum()
    present = pd.read_csv(folder / "lct_present.txt", sep="\t")
    assert totals.loc[Kind.CALL, ["n", "count"]].tolist() == [1434, 84]
    assert totals.loc[Kind.GROUP, "count"] == pytest.approx(2 * present["N"] @ present["T_frequency"])
