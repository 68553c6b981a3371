"""Find the header and the cells of a table as people save it: any usual separator, a title, padding, empty rows."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import IO, NamedTuple

import pandas as pd

_LINES_ABOVE_HEADER = 100
_LONGEST_HEADER = 100_000
# A tab-separated cell that opens with a quote but is not a quoted cell, as in AADR's notes.
_STRAY_QUOTE = re.compile(r'(?<![^\t\n]) *"(?!(?:[^"\t]|"")*+" *(?:[\t\n]|\Z))[^\t\n]*')

# How many of a row's names are wanted. 0 means that the row is not the header.
Score = Callable[[list[str]], int]


def plain_name(header: str) -> str:
    """A header in lower case, with its words joined by underscores."""
    return re.sub(r"[\W_]+", "_", header.lower()).strip("_")


class Header(NamedTuple):
    score: int
    line: int  # from 1
    separator: str
    names: list[str]
    commented: bool


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.lstrip("# ").split()
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def find_header(file: Iterable[str], score: Score) -> Header | None:
    """The row that scores best. Among equals, a title loses to a row that is as wide as the next."""
    lines = [line[:_LONGEST_HEADER] for line in islice(file, _LINES_ABOVE_HEADER)]
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    found = []
    for (number, line), (_, below) in zip(filled, [*filled[1:], (0, "")], strict=False):
        best = 0
        for separator in "\t;,| ":
            # The words of long headers would outscore the headers themselves.
            if separator == " " and best > 1:
                continue
            names = [plain_name(cell) for cell in _split(line, separator)]
            if len(names) > 1 and (points := score(names)):
                header = Header(points, number, separator, names, line.lstrip().startswith("#"))
                found.append(((points, len(names) == len(_split(below, separator)), len(set(names))), header))
                best = max(best, points)
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def _stripped(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column.cat.categories.str.strip())
    return pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], values), column.index)


def _without_stray_quotes(text: str, columns: int) -> str:
    def quoted(cell: re.Match) -> str:
        start, end = text.rfind("\n", 0, cell.start()) + 1, text.find("\n", cell.end())
        # A line with tabs to spare has some within quotes.
        spare = text.count("\t", start, end if end >= 0 else None) >= columns
        return cell[0] if spare else '"{}"'.format(cell[0].replace('"', '""'))

    return _STRAY_QUOTE.sub(quoted, text)


def read_cells(file: IO[str], header: Header, columns: list[int]) -> pd.DataFrame:
    """These columns of the rows below the header that are not empty, as categories of text indexed by line number.

    The column after the header's last can be read too, to catch a row whose cells have slipped to the right.
    """
    file.seek(0)
    for _ in range(header.line):
        file.readline()
    text = file.read()
    if header.commented:
        text = re.sub(r"(?m)^#.*", "", text)
    if header.separator == "\t" and '"' in text:
        text = _without_stray_quotes(text, len(header.names))
    # A first row of text sets the width, and stops pandas from taking a column of 007 and 008 for numbers.
    text = header.separator.join("_" * (len(header.names) + 1)) + "\n" + text
    content = io.BytesIO(text.encode())
    del text
    cells = pd.read_csv(
        content,
        sep=r"\s+" if header.separator == " " else header.separator,
        header=None,
        usecols=columns,
        dtype="category",
        low_memory=False,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    cells.index = pd.RangeIndex(header.line, header.line + len(cells))
    cells = cells.apply(_stripped).iloc[1:]
    return cells[(cells != "").any(axis=1)]
