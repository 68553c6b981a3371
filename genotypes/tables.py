"""Text tables as people save them: any usual separator and letter case, with titles, padding and empty rows."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|", " ")
_MISSING = ("", ".", "..", "na", "n/a")
_LINES_ABOVE_HEADER = 100


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path} cannot be read: {str(error).strip()}") from None


@dataclass(frozen=True)
class Table:
    """Cells as categories of text, so that each distinct value is parsed once."""

    path: Path
    cells: pd.DataFrame  # indexed by line number

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def rows(self, which: NDArray) -> "Table":
        return Table(self.path, self.cells.iloc[which])

    def text(self, column: str) -> NDArray:
        return self.cells[column].to_numpy(dtype=object)

    def refuse(self, bad: NDArray, column: str, problem: str) -> None:
        """Stop at the first of the `bad` rows, if there is one."""
        if bad.any():
            row = self.cells.iloc[int(np.argmax(bad))]
            owner = f" of {row['id']}" if column != "id" and row.get("id") else ""
            raise InputError(f"{self.path}, line {row.name}: {column} {row[column]!r}{owner} {problem}")

    def numbers(self, column: str, *, whole: bool = False, optional: bool = False) -> NDArray:
        """A column as floats. If it is `optional`, cells such as NA are NaN."""
        values = self.cells[column].cat.remove_unused_categories().cat
        text, codes = values.categories.to_series().astype("str"), values.codes.to_numpy()
        numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)
        missing = text.str.lower().isin(_MISSING).to_numpy() & optional
        self.refuse((~np.isfinite(numbers) & ~missing)[codes], column, "is not a number")
        # 4,328 and 4.328 are thousands in one country and decimals in another. Other cells may show which.
        grouped = text.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}").to_numpy(bool)
        # A spreadsheet that took 2.200 for a decimal saves it as 2.2.
        trimmed = text.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{1,2}").to_numpy(bool) & ~(np.abs(numbers) >= 1000).any()
        for mark in ".,":
            marked = text.str.contains(mark, regex=False).to_numpy(bool) & ~missing
            if (grouped | trimmed)[marked].all():
                problem = "could be thousands or a decimal; save it without digit grouping, or with fewer decimals"
                self.refuse((grouped & marked)[codes], column, problem)
        if whole:
            self.refuse((numbers % 1 > 0)[codes], column, "is not a whole number")
        return numbers[codes]


def _find_header(lines: Sequence[str], required: Sequence[Sequence[str]]) -> tuple[int, str, list[str]] | None:
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if separator == " ":
                cells = line.replace('"', "").lstrip("# ").split()
            names = [re.sub(r"[\s-]+", "_", cell.strip().lstrip("#").strip().lower()) for cell in cells]
            if all(any(name in names for name in choices) for choices in required):
                return number, separator, names
    return None


def read_table(path: Path, required: Sequence[Sequence[str]], optional: Sequence[str] = ()) -> Table:
    """Read the named columns. `required` lists, for each column that must be there, the names that will do."""
    with open_text(path) as file:
        header = _find_header([line[:100_000] for line in islice(file, _LINES_ABOVE_HEADER)], required)
        if header is None:
            wanted = ", ".join(" or ".join(choices) for choices in required)
            raise InputError(f"{path} needs a header row, in UTF-8 text, with the columns {wanted}")
        above, separator, names = header
        known = {*optional, *(name for choices in required for name in choices)}
        columns: Mapping[int, str] = {index: name for index, name in enumerate(names) if name in known}
        if repeated := [name for name in columns.values() if names.count(name) > 1]:
            raise InputError(f"{path} has more than one column named {repeated[0]}")
        file.seek(0)
        for _ in range(above):
            file.readline()
        cells = pd.read_csv(
            file,
            sep=r"\s+" if separator == " " else separator,
            header=None,
            skiprows=1,
            # One spare, to catch a row whose cells have slipped to the right.
            names=range(len(names) + 1),
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    cells.index = pd.RangeIndex(above + 2, above + 2 + len(cells))
    cells = cells[[*columns, len(names)]].set_axis([*columns.values(), "cell"], axis=1).apply(_stripped)
    table = Table(path, cells).rows((cells != "").any(axis=1).to_numpy())
    if table.cells.empty:
        raise InputError(f"{path} has a header but no rows")
    table.refuse((table.cells["cell"] != "").to_numpy(), "cell", "lies beyond the header's last column")
    return table


def _stripped(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column.cat.categories.astype("str").str.strip())
    return pd.Series(pd.Categorical.from_codes(codes[column.cat.codes], values), column.index)
