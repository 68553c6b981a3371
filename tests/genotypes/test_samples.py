import gzip

import pytest

from paleosweep.deploy import InputError
from paleosweep.genotypes.reading import Reading
from paleosweep.genotypes.samples import match_samples

IDS = ["007", "1E5", "NA", "absent"]
CLEAN = "id\tgroup\tdate_bp\nNA\tb\t0\n007\ta\t4328\nother\tc\tunknown\n1E5\t\t856.5\n"
SAVED = {
    "clean": CLEAN,
    "commas": CLEAN.replace("\t", ","),
    "semicolons and decimal commas": CLEAN.replace("\t", ";").replace(".", ","),
    "spaces": CLEAN.replace("\t\t", "\t-\t").replace("\t", "   "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "letter case": CLEAN.replace("id", "ID").replace("date_bp", "Date BP"),
    "padded": CLEAN.replace("\t", " \t "),
    "quoted": CLEAN.replace("007", '"007"').replace("id", '"id"'),
    "empty rows": CLEAN.replace("\n", "\n\n\t\t\n"),
    "title": "Table S1: samples, by id\n\n" + CLEAN,
    "commented header": "#" + CLEAN,
    "trailing separators": CLEAN.replace("\n", "\t\t\n"),
    "repeated row": CLEAN + "007\ta\t4328\n",
}


def read(tmp_path, text, ids=IDS):
    (tmp_path / "s.txt").write_bytes(text.encode())
    return match_samples(ids, Reading(tmp_path / "s.txt"))


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_same_samples(tmp_path, how):
    samples = read(tmp_path, SAVED[how])
    assert dict(zip(samples.ids, samples.date_bp, strict=True)) == {"007": 4328, "1E5": 856.5, "NA": 0}
    assert samples.dropped == {"not in the sample table": 1}


def test_gzip(tmp_path):
    (tmp_path / "s.tsv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert match_samples(IDS, Reading(tmp_path / "s.tsv.gz")).ids.tolist() == IDS[:3]


def test_undated_samples_are_counted(tmp_path):
    assert read(tmp_path, CLEAN.replace("4328", "..")).dropped["no date"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("4328", "c. 4000"), "line 3: date_bp 'c. 4000' of 007 is not a number"),
        (CLEAN.replace("4328", "inf"), "is not a number"),
        (CLEAN.replace("4328", "4,328"), "could be thousands"),
        (CLEAN.replace("4328", "4.328").replace("856.5", "856"), "could be thousands"),
        (CLEAN.replace("\t", ";").replace("4328", "4.328").replace("856.5", "856,5"), "could be thousands"),
        (CLEAN.replace("\t", ",").replace("4328", "4,328"), "line 3: .* beyond the header"),
        (CLEAN.replace("4328", "4.328").replace("856.5", "2.2"), "could be thousands"),
        (CLEAN + "007\ta\t100\n", "appears again with another date"),
        (CLEAN.replace("date_bp", "when"), "no column for date_bp .* --column date=HEADER"),
        (CLEAN.replace("group", "DATE_BP"), "more than one column named date_bp"),
        ("id\tdate_bp\nI1\t5\n", "no sample in .* like 'I1'"),
        ("id\tdate_bp\n", "no rows"),
        ("", "needs a header row"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_an_id_that_the_genotypes_repeat_is_refused(tmp_path):
    with pytest.raises(InputError, match="'007' names several samples"):
        read(tmp_path, CLEAN, [*IDS, "007"])


def test_letter_case_of_ids_is_forgiven_only_if_it_leaves_no_doubt(tmp_path):
    samples = read(tmp_path, "id,date_bp\nI1,1\nAB,2\nab,3\nXY,4\n", ["i1", "ab", "AB", "xy", "Xy"])
    assert dict(zip(samples.ids, samples.date_bp, strict=True)) == {"i1": 1, "ab": 3, "AB": 2}


def test_too_many_samples(tmp_path):
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        read(tmp_path, CLEAN, IDS * 250_001)
