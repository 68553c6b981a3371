from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from paleosweep.deploy import InputError
from paleosweep.genotypes.choice import USED, choose
from paleosweep.genotypes.reading import Reading
from paleosweep.genotypes.sample_table import read_sample_table
from paleosweep.genotypes.tables import Table
from paleosweep.genotypes.where import matches


def table_of(ids, **columns):
    ids = ids.split()
    return Table(Path("s.tsv"), pd.DataFrame(index=range(2, 2 + len(ids)))).assign(id=ids, **columns)


def used(table, **options):
    return " ".join(table.text("id")[choose(table, Reading(**options)) == USED])


PLACES = table_of(
    "a b NA 007",
    date_bp=np.array([0.0, 1000, 4500, 5000]),
    country=["Spain", "United Kingdom", "united kingdom", ".."],
    **{"1240k_coverage_of_targets": ["0,5", "2", "n/a (none)", "10"]},
)


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("country == 'United Kingdom' and date_bp <= 4500", "b NA"),
        ("0 < date_bp < 5000 or id == '007'", "b NA 007"),
        ("(date_bp > -1) & ~(Country != 'Spain') | (id == 'NA')", "a NA"),
        ("country not in ['Spain', 'Italy'] and not missing(country)", "b NA"),
        ("'king' in country and date_bp in (0, 1000)", "b"),
        ("country.startswith('Sp') or id.endswith('7')", "a 007"),
        ("`1240k coverage` < 3", "a b"),
        ("missing(id) or missing(date_bp) or country == '`'", ""),
    ],
)
def test_where(where, expected):
    assert used(PLACES, where=where) == expected


def test_where_reads_text_as_people_type_it():
    table = table_of("a b c.SG cSG", country=["Türkiye", "TURKIYE.", "\uff34urkiye", "Turkmenistan"])
    assert used(table, where="country == 'Turkiye'") == used(table, where="'türki' in country") == "a b c.SG"
    assert used(table, where="id.startswith('c.')") == "c.SG"


@pytest.mark.parametrize(
    "where",
    [
        "__import__('pathlib').Path({marker!r}).touch()",
        "open({marker!r}, 'w') == 1",
        "date_bp == open({marker!r}, 'w')",
        "id.startswith(open({marker!r}, 'w').name)",
        "id in [open({marker!r}, 'w')]",
        "[open({marker!r}, 'w') for _ in id]",
        "id == f'{{open({marker!r}, \"w\")}}'",
        "(lambda: open({marker!r}, 'w'))()",
        "id.__class__ == 'str'",
        "(x := 1) == date_bp",
        "date_bp < 9**9**9",
        "date_bp < 1" + "0" * 5000,
        "(" * 5000 + "date_bp",
        "not " * 5000 + "date_bp < 1",
        "date_bp = 5",
        "date_bp",
        "date_bp == '5'",
        "country > 5",
        "country == Spain",
        "'country' == 'Spain'",
    ],
    ids=lambda where: where[:40],
)
def test_where_runs_nothing_and_refuses_what_it_cannot_mean(tmp_path, where):
    with pytest.raises(InputError):
        matches(PLACES, where.format(marker=str(tmp_path / "marker")))
    assert not list(tmp_path.iterdir())


WORDS = "id date_bp 5 'a' == < in not and ( ) [ ] , - ~ & . missing is `"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_where_gives_rows_or_one_error(words):
    try:
        assert matches(PLACES, " ".join(words)).shape == (4,)
    except InputError as error:
        assert "\n" not in str(error)


def test_a_value_that_no_sample_has_is_pointed_out(caplog):
    with caplog.at_level("INFO", "paleosweep"):
        matches(PLACES, "country in ['Spain', 'United Kindgom']")
    assert "no sample has the country 'United Kindgom' (some have 'United Kingdom')" in caplog.text


@pytest.mark.parametrize("text", ["a\n007\n", "\ufeffid,note\r\na,b\r\n\r\n007 ,x\r\n", "b a\nb 007\n"])
def test_lists(tmp_path, text):
    (tmp_path / "list").write_text(text)
    assert used(PLACES, keep=tmp_path / "list") == "a 007"
    assert used(PLACES, remove=tmp_path / "list") == "b NA"
    assert used(PLACES, keep=tmp_path / "list", remove=["a"]) == "007"


@pytest.mark.parametrize(
    ("rule", "column", "marked", "unmarked"),
    [
        ("reference", "group", ["Chimp.REF"], ["Refugium"]),
        ("ignored", "group", ["Ignore_Han.DG"], ["Italy_Signore"]),
        ("contaminated", "group", ["Spain_C_contam.SG", "A_possible.contam"], ["Spain_C"]),
        ("failed", "assessment", ["FAIL", "QUESTIONABLE_CRITICAL (x)", "critical"], ["QUESTIONABLE", "PASS (fail.x)"]),
        ("duplicates", "group", ["A_dup.I1.SG", "A_dup2.X", "A_DUP"], ["Russia_Duplin"]),
        ("outliers", "group", ["A_o", "A_o1_lc", "A_oSteppe.SG", "A-o2", "A_O"], ["A_Orkney", "A_old", "a_ottoman"]),
        ("relatives", "group", ["Mbuti(relative).DG", "A_1d.rel"], ["Spain_Son_Real", "A_2d.rel.I9", "A_brother.I9"]),
    ],
)
def test_marks(rule, column, marked, unmarked):
    ids = [f"S{number}" for number in range(len(marked + unmarked))]
    table = table_of(" ".join(ids), **{column: marked + unmarked})
    assert used(table).split() == ids[len(marked) :]
    assert used(table, allow=rule).split() == used(table, allow="all").split() == ids


def test_one_sample_a_person_among_those_asked_for():
    table = table_of(
        "a b c d.SG d.AG", individual=["P", "P", "P", "..", ""], snps_or_depth=np.array([5, 9, np.nan, 1, 2], float)
    )
    assert used(table) == "b d.AG"
    assert used(table, remove=["b"]) == "a d.AG"
    assert used(table, allow="repeats") == "a b c d.SG d.AG"


@pytest.mark.parametrize(
    "columns",
    [
        {"group": ["G_son.A_2_lc.SG", "G", "G_brother.A_1.SG", "G", "G_1d.rel.K4"]},
        {
            "relation_to": ["A_2;K4", "A_3", "", "K5", ""],
            "relation_degree": ["first;second", "first", "", "identical", ""],
        },
        {"family": ["Family A (5 members) (1d: A_1-A_2, K4-K5 | brothers: A_3.SG-A_1 | 2d: A_1-K4)"] * 5},
        {"family": ["Son (A_1, A_2 and A_3 are siblings, and K4 is their 2nd degree relative; K4-K5 father-son)"] * 5},
    ],
)
def test_one_of_each_set_of_relatives(columns):
    table = table_of("A_1 A_2 A_3.SG K4 K5", snps_or_depth=np.array([1.0, 2, 3, 5, 4]), **columns)
    assert used(table) == "A_3.SG K4"
    assert used(table, remove=["K4"]) == "A_3.SG K5"


def test_an_absurd_date_names_its_sample_unless_it_is_left_out():
    table = table_of("a b", date_bp=np.array([10, 4.5e6]))
    with pytest.raises(InputError, match="line 3: date_bp 4500000 of b is beyond the limit"):
        used(table)
    assert used(table, where="date_bp < 5000") == "a"


def test_the_default_rules_on_aadr(shared):
    table = read_sample_table(shared / "data/sample-tables/v54.1_from_xlsx.anno.gz")
    cells = table.cells[choose(table, Reading()) == USED]
    assert cells["master_id"].is_unique
    assert not cells["group_id"].str.contains(r"^Ignore_|contam|\.REF|_dup|_o\d?(?:[._]|$)").any()
    assert not cells["assessment"].str.contains("CRITICAL").any()
    # A father and son, and a family of which the labels and the free text each tell a part.
    for family in (["I14540", "I14541"], ["I2407", "I2435", "I2433", "I2440"]):
        assert cells["master_id"].isin(family).sum() == 1
    assert len(cells) > 0.85 * table.cells["master_id"].nunique()
