import csv
import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleosweep.deploy import InputError
from paleosweep.genotypes.sample_table import read_sample_table

ROWS = [
    ["ID", "Group", "Date BP", "Latitude", "Long.", "Note"],
    ["007", "Spain, north", 4328, 51.168, -1.775, 'the "best"'],
    ["1E5", "a;b", 856.5, 40.125, 3.25, ""],
    ["NA", "x", 0, -12.5, 100, "y"],
]
OURS = ["id", "date_bp", "lat", "lon"]
EXPECTED = [[row[0], *row[2:5]] for row in ROWS[1:]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "s.txt").write_text(text)
        return read_sample_table(tmp_path / "s.txt", **options)

    return read


def plain_rows(path):
    """A tab-separated file's rows, by the standard library alone."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", errors="replace") as file:
        header, *rows = (line.rstrip("\n").split("\t") for line in file)
    return header, [[cell.strip() for cell in row] for row in rows]


def floats(cells):
    return np.array([np.nan if cell in ("", "..", "n/a") else float(cell) for cell in cells])


@given(
    separator=st.sampled_from("\t,;|"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Sample ID, date BP\n", "Table 1: id and date_bp\n\n", "sep=;\n"]),
    case=st.sampled_from([str, str.upper, str.lower]),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_any_mix_of_ways_to_save_gives_the_same_table(tmp_path_factory, separator, newline, title, case, flags):
    commas, mark, padded, empty_rows, zipped = flags
    path = tmp_path_factory.mktemp("table") / ("s.csv.gz" if zipped else "s.csv")
    rows = [[case(name) for name in ROWS[0]], *ROWS[1:]]
    rows = [[str(x).replace(".", ",") if commas and isinstance(x, float) else x for x in row] for row in rows]
    encoding = "utf-8-sig" if mark else "utf-8"
    with (gzip.open if zipped else open)(path, "wt", encoding=encoding, newline=newline) as file:
        file.write(title)
        for row in rows:
            cells = [f" {cell} " if padded else cell for cell in row]
            csv.writer(file, delimiter=separator, lineterminator="\n").writerows([cells, *[[""] * 6, []] * empty_rows])
    cells = read_sample_table(path).cells
    assert cells[OURS].values.tolist() == EXPECTED
    assert cells[["group", "note"]].values.tolist() == [[row[1], row[5]] for row in ROWS[1:]]


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Samples of this study"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook(tmp_path):
    book = write_workbook(path := tmp_path / "s.xlsx", data=[["Table S1"], [], *ROWS, [12, "x", None, 1, 2]])
    book["data"].merge_cells("C6:C7")
    book.save(path)
    (tmp_path / "s.xlsx.gz").write_bytes(gzip.compress(path.read_bytes()))
    for name in ("s.xlsx", "s.xlsx.gz"):
        assert read_sample_table(tmp_path / name).cells[OURS].values.tolist() == [*EXPECTED, ["12", 0, 1, 2]]
    write_workbook(path, old=ROWS, new=ROWS)
    with pytest.raises(InputError, match="'old' and 'new'"):
        read_sample_table(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot be read as a spreadsheet"):
        read_sample_table(path)


def test_ids_that_all_look_like_numbers_stay_text(read):
    assert read("id,date_bp\n007,1\n1E5,2\n1.50,3\n").text("id").tolist() == ["007", "1E5", "1.50"]


def test_stray_quotes_swallow_no_rows(read):
    table = read('id\tsite\tdate_bp\na\t"Les Noisats\t1\nb\t"x" y\t2\nc\tend"\t3\nd\t"two\nlines"\t4\ne\t"a\tb"\t5')
    assert table.text("site").tolist() == ['"Les Noisats', '"x" y', 'end"', "two\nlines", "a\tb"]
    assert table.numbers("date_bp").tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("header", "cells", "options", "expected"),
    [
        ("Date (cal BP)", "4500; 4600-4400; 4 500", {}, [4500] * 3),
        ("date_bp", "1,204,500; 4,500", {}, [1204500, 4500]),
        ("Year CE", "-2550; 1950; 2000", {}, [4500, 0, -50]),
        ("date BCE", "2550; 2600 to 2500; 450 CE", {}, [4500, 4500, 1500]),
        ("date", "2624-2350 calBCE (3990±40 BP, Ua-35016); 100 BCE - 50 CE; AD 400; 80 BP", {}, [4437, 1975, 1550, 80]),
        ("date", "-2550; 450; n/a", {"dates": "ce"}, [4500, 1500, np.nan]),
        ("age", "4500; 0", {}, [4500, 0]),
        ("When?", "2550", {"columns": {"date": "when?"}, "dates": "bce"}, [4500]),
        ("When?", "2550", {"columns": {"date_bp": "When?"}}, [2550]),
    ],
)
def test_dates(read, header, cells, options, expected):
    table = read(f"id\t{header}\n" + "".join(f"S\t{cell}\n" for cell in cells.split("; ")), **options)
    np.testing.assert_array_equal(table.cells["date_bp"], expected)


def test_a_range_in_two_columns_beats_a_year_of_publication(read):
    table = read("sample,year,from_date_bce,to_date_bce\na,2018,2700,2400\n")
    assert table.cells[["date_bp", "date_sd"]].values.tolist() == [[4500, pytest.approx(300 / 12**0.5)]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,date\na,1500\n", {}, "line 2: date '1500' of a could count back or forward; give --dates"),
        ("id,year\na,1500-1400\n", {}, "could count back or forward"),
        ("id,age\na,35\nb,60\n", {}, "could count back or forward"),
        ("id,date_bp\na,-2500\n", {}, "is after the year 2100"),
        ("id,date_bp\na,1500\n", {"dates": "ce"}, "--dates is ce, but"),
        ("id,date_ka_bp,uncal_bp\na,4.5,4100\n", {}, "--column date=HEADER"),
        ("id,mean_date_bp,median_date_bp\na,1,2\n", {}, "could have its date in mean_date_bp or median_date_bp"),
        ("id,date_bp\na,1\n", {"columns": {"lat": "north"}}, "no column 'north'; it has id, date_bp"),
        ("id,date_bp\na,1\n", {"columns": {"data": "id"}}, "--column takes .* not 'data'"),
        ("id,date_bp,lat\na,1,91\n", {"required": ["lat"]}, "lat '91' of a is not from -90 to 90"),
    ],
)
def test_unclear_tables_are_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_fault_in_a_column_that_is_not_needed_stops_nothing(read):
    assert read("id,date_bp,lat,date_sd\na,1,north,wide\n").cells[["lat", "date_sd"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "rows", "places"),
    [
        ("v44.3_1240K_public.anno.gz", 9275, (1, 2, 12, 14, 9, 10, 15, 16, 20)),
        ("v54.1_from_xlsx.anno.gz", 16466, (1, 2, 12, 14, 8, 9, 15, 16, 21)),
    ],
)
def test_aadr(shared, name, rows, places):
    path = shared / "data/sample-tables" / name
    (header, plain), table = plain_rows(path), read_sample_table(path)
    assert len(table) == len(plain) == rows
    assert len(table.cells.columns) > len(header)
    names = ["id", "individual", "group", "country", "date_bp", "date_sd", "lat", "lon", "snps_or_depth"]
    for column, place in zip(names, places, strict=True):
        cells = [row[place] for row in plain]
        np.testing.assert_array_equal(table.cells[column], floats(cells) if table.is_parsed(column) else cells)


@pytest.mark.parametrize("name", ["v62_column_mapping.csv", "v66_aadr_columns_renamed.csv"])
def test_the_headers_of_newer_aadr_releases(shared, read, name):
    with (shared / "data/sample-tables" / name).open(encoding="utf-8") as file:
        pairs = {row[-2].strip().removeprefix("AADR_"): row[-1] for row in list(csv.reader(file))[1:]}
    values = {"Genetic_ID": "I1.AG", "Master_ID": "I1", "Individual_ID": "I1", "Date_Mean_BP": 4500, "Date_SD": 30}
    values |= {"Lat": 51.5, "Long": -1.5, "Political_Entity": "Spain", "Group_ID": "Spain_BA", "Molecular_Sex": "F"}
    values |= {"SNPs_1240k": 9, "SNPs_Autosomal_Targets_1240k": 9, "Assessment": "PASS", "Data_Source": "Shotgun"}
    table = read("\t".join(pairs.values()) + "\n" + "\t".join(str(values.get(key, 77)) for key in pairs))
    expected = {"id": "I1.AG", "individual": "I1", "date_bp": 4500, "date_sd": 30, "lat": 51.5, "lon": -1.5, "sex": "F"}
    expected |= {
        "country": "Spain",
        "group": "Spain_BA",
        "snps_or_depth": 9,
        "assessment": "PASS",
        "data_type": "Shotgun",
    }
    assert table.cells[list(expected)].iloc[0].to_dict() == expected


@pytest.mark.parametrize(
    "name",
    [
        "2018_OlaldeNature.janno",
        "2021_PattersonNature.janno",
        "AADR_v54_1_p1_1240K_EuropeAncient.janno.gz",
        "AADR_v62_1240K_EuropeAncientNorth.janno.gz",
    ],
)
def test_janno(shared, name):
    path = shared / "data/sample-tables" / name
    (header, rows), cells = plain_rows(path), read_sample_table(path).cells
    plain = dict(zip(header, zip(*rows, strict=True), strict=True))
    median, start, stop = (floats(plain.get(f"Date_BC_AD_{x}", [""] * len(rows))) for x in ("Median", "Start", "Stop"))
    np.testing.assert_array_equal(cells["date_bp"], 1950 - np.where(np.isnan(median), (start + stop) / 2, median))
    assert cells["date_bp"].notna().mean() > 0.99
    for column, own in {"id": "Poseidon_ID", "group": "Group_Name", "country": "Country"}.items():
        assert tuple(cells[column]) == plain[own]
    np.testing.assert_array_equal(cells[["lat", "lon"]].T, [floats(plain["Latitude"]), floats(plain["Longitude"])])


def test_a_present_day_sample_of_a_janno_needs_no_date(read):
    table = read(
        "Poseidon_ID\tDate_Type\tDate_BC_AD_Median\tGenotype_Ploidy\na\tmodern\tn/a\tdiploid\nb\tC14\t-50\tn/a"
    )
    np.testing.assert_array_equal(table.cells[["date_bp", "ploidy"]], [[0, 2], [2000, np.nan]])


def test_bmws_meta(shared, read):
    path = shared / "data/sample-tables/bmws_meta.txt"
    expected = [[row[0], *map(float, (row[1], *row[3:]))] for row in plain_rows(path)[1]]
    assert read_sample_table(path).cells[OURS].values.tolist() == expected
    assert read("#ID date\na 10\n# a note in many words\nb\t 20\n").numbers("date_bp").tolist() == [10, 20]
