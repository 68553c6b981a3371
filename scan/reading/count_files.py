"""Read tables of allele counts: our own, with a row for each SNP and time, and those of bmws and diplo-locus."""

import re
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...genotypes.delimited import find_header
from ...genotypes.reading import TIME_KEYWORDS, Reading
from ...genotypes.site_choice import SiteChoice
from ...genotypes.tables import Table, find_table, read_table, refuse_repeats
from ...genotypes.text import open_text, plain_path
from ..options import MOST_ALLELES, MOST_GENERATIONS
from ..timeline import TIME_COLUMNS, column_generations, table_generations
from .count_table import CountTable
from .counts import Sites, judged_sites
from .sync import is_sync, read_sync

_PER_SNP = ["chrom", "pos", "other_allele", "effect_allele"]
_DIPLO_LOCUS = {"locus": "id", "rsid": "id", "chr": "chrom", "position": "pos", "physpos": "pos"}


def _counts(table: Table, n_column: str, count_column: str) -> tuple[NDArray, NDArray]:
    n, count = table.numbers(n_column, whole=True), table.numbers(count_column, whole=True)
    table.refuse((n < 0) | (n > MOST_ALLELES), n_column, f"is not from 0 to {MOST_ALLELES:,}")
    table.refuse((count < 0) | (count > n), count_column, f"is not between 0 and {n_column}")
    return n, count


def _sites(table: Table, choice: SiteChoice) -> Sites:
    """From a table with a row for each SNP."""
    table.refuse(table.cells["id"].isin(["", "Total", "total", "TOTAL"]).to_numpy(), "id", "does not name a SNP")
    chrom, ids, other, effect = (
        table.text(column) if column in table else np.full(len(table), "", object)
        for column in ("chrom", "id", "other_allele", "effect_allele")
    )
    pos = table.numbers("pos", whole=True, optional=True) if "pos" in table else np.full(len(table), np.nan)
    contig, contigs = pd.factorize(chrom)
    # Whoever counted the alleles has allowed for the copies of each chromosome.
    choice = replace(choice, chromosomes="all")
    return judged_sites(choice, contigs, contig, np.nan_to_num(pos, nan=-1).astype(np.int64), ids, other, effect)


def _read_rows(table: Table, choice: SiteChoice, generation_time: float) -> CountTable:
    n, count = _counts(table, "n", "count")
    snp, _ = pd.factorize(table.cells["id"])
    # SNPs are numbered as they first appear.
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(snp), prepend=-1))
    for column in filter(table.__contains__, _PER_SNP):
        codes = table.cells[column].cat.codes.to_numpy()
        table.refuse(codes != codes[firsts][snp], column, "differs from that SNP's first row")
    entries, lines = (snp, table_generations(table, generation_time), n, count), table.cells.index
    return CountTable(table.path, _sites(table.rows(firsts), choice), choice, entries, lambda row: f"line {lines[row]}")


def _cells(line: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', line)


def _is_pair(line: str) -> bool:
    return [cell.isdecimal() for cell in _cells(line)] == [True, True]


def _bmws_series(path: Path) -> Table:
    """The paper's layout for one SNP: no header, and n and count in each generation, from the oldest to now."""
    with open_text(path) as file:
        rows = {number: _cells(line) for number, line in enumerate(islice(file, 4 * MOST_GENERATIONS), 1)}
    # A title may come first. A header of two names could mean other columns, so it is refused with the numbers.
    body = dropwhile(lambda row: len(row[1]) != 2 and not "".join(row[1]).isdecimal(), rows.items())
    rows = {number: row for number, row in body if row and not row[0].startswith("#")}
    if uneven := [number for number, row in rows.items() if len(row) != 2]:
        raise InputError(f"{path}, line {uneven[0]}: expected a sample size and a count")
    cells = pd.DataFrame(rows.values(), list(rows), ["n", "count"])
    cells = cells.assign(id=plain_path(path).stem, generation=range(len(cells))[::-1])
    return Table(path, cells.astype("str").astype("category"))


def _time_points(names: list[str]) -> list[tuple[str, str]]:
    """diplo-locus's columns of sample size and count: n1 and x1 (or d1), n2 and x2, and so on."""
    counts = [name for name in names if re.fullmatch(r"[xd]\d{1,9}", name) and f"n{name[1:]}" in names]
    return [(f"n{name[1:]}", name) for name in sorted(counts, key=lambda name: int(name[1:]))]


def _read_diplo_locus(path: Path, start: list[str], reading: Reading, choice: SiteChoice) -> CountTable:
    table, header = find_table(path, lambda names: len(_time_points(names)), "the columns locus, x1, n1, x2, n2")
    table, points = Table(path, table.cells.rename(columns=_DIPLO_LOCUS)), _time_points(header.names)
    refuse_repeats(path, header, [name for pair in points for name in pair])
    if table.cells.columns.has_duplicates or not ("id" in table or ("chrom" in table and "pos" in table)):
        raise InputError(f"{path} needs one column named locus, or chr and position")
    if "id" not in table:
        table = table.assign(id=table.text("chrom") + ":" + table.text("pos"))
    stated = [found[1] for line in start if (found := re.search(r"(?i)SampTimes\.gen\.ago:([^#]*)", line))]
    if stated and reading.generations_ago is None and reading.generations_forward is None:
        reading = replace(reading, generations_ago=",".join(_cells(stated[0])))
    columns, generations = column_generations(reading, len(points), path)
    if (np.diff(generations[np.argsort(columns)]) > 0).any():
        raise InputError(f"the columns of {path} must run from the oldest to the youngest; do the times count forward?")
    n, count = np.transpose([_counts(table, *points[column]) for column in columns], (1, 2, 0))
    return CountTable.of_columns(path, _sites(table, choice), choice, generations, n, count)


def read_counts(path: Path, reading: Reading, choice: SiteChoice, generation_time: float) -> CountTable:
    """Tell the kind of file from its first lines, and read it."""
    with open_text(path) as file:
        start = [line[:100_000] for line in islice(file, 100)]
    if any(map(is_sync, start)):
        return read_sync(path, reading, choice)
    if find_header(start, lambda names: len(_time_points(names))):
        return _read_diplo_locus(path, start, reading, choice)
    reading.refuse(TIME_KEYWORDS, f"is for sync and diplo-locus files, and {path.name} is neither")
    if any(map(_is_pair, start)):
        return _read_rows(_bmws_series(path), choice, generation_time)
    return _read_rows(read_table(path, [["id"], TIME_COLUMNS, ["n"], ["count"]], _PER_SNP), choice, generation_time)
