"""Users' tables, in text or a spreadsheet, and their cells as numbers."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .delimited import Header, Score, find_header, plain_name, read_cells
from .text import open_text
from .workbook import is_workbook, read_sheets

MISSING = ("", ".", "..", "-", "?", "na", "n/a", "#n/a", "nan")


def _ungrouped(text: pd.Series) -> pd.Series:
    """Numbers without their digit grouping, if some cell leaves no doubt of its mark: 4 328, 1,234,567 or 1.234,5."""
    for mark, decimal in ((" ", "[.,]"), (",", r"\."), (r"\.", ",")):
        grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}({mark}\d{{3}})+({decimal}\d+)?")
        if mark == " " or text[grouped].str.contains(rf"{mark}.*(?:{mark}|{decimal})").any():
            text = text.mask(grouped, text.str.replace(mark, "", regex=True))
    return text


@dataclass(frozen=True)
class Table:
    """Cells as categories of text, so that each distinct value is parsed once, or as floats once they have been."""

    path: Path
    cells: pd.DataFrame  # indexed by line number

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def __len__(self) -> int:
        return len(self.cells)

    def rows(self, which: NDArray) -> "Table":
        return replace(self, cells=self.cells.iloc[which])

    def assign(self, /, **columns: Any) -> "Table":
        typed = {name: x if np.asarray(x).dtype == float else pd.Categorical(x) for name, x in columns.items()}
        cells = pd.DataFrame({name: self.cells[name].array for name in self.cells} | typed, self.cells.index)
        return replace(self, cells=cells)

    def named(self, header: str) -> str:
        """The column that a user means by a header, or by its first words."""
        name = plain_name(header)
        found = [name] if name in self else [column for column in self.cells if column.startswith(f"{name}_")]
        if len(found) != 1:
            problem = "several columns that start with" if found else "no column"
            like = found or difflib.get_close_matches(name, self.cells.columns) or self.cells.columns
            listed = ", ".join("_".join(column.split("_")[: name.count("_") + 4]) for column in like)
            raise InputError(f"{self.path} has {problem} {header!r}; it has {listed}")
        return found[0]

    def is_parsed(self, column: str) -> bool:
        return self.cells[column].dtype == float

    def text(self, column: str) -> NDArray:
        return self.cells[column].to_numpy(dtype=object)

    def labels(self, column: str) -> pd.Series:
        """A column's text, which is empty where a cell is missing and throughout if there is no such column."""
        text = pd.Series(self.text(column) if column in self else "", range(len(self)), "str")
        return text.mask(text.str.lower().isin(MISSING), "")

    def refuse(self, bad: NDArray, column: str, problem: str) -> None:
        """Stop at the first of the `bad` rows, if there is one."""
        if bad.any():
            row = self.cells.iloc[int(np.argmax(bad))]
            owner = f" of {row['id']}" if column != "id" and row.get("id") else ""
            value = f"{row[column]:.15g}" if self.is_parsed(column) else repr(row[column][:80])
            raise InputError(f"{self.path}, line {row.name}: {column[:40]} {value}{owner} {problem}")

    def numbers(
        self, column: str, *, whole: bool = False, optional: bool = False, lenient: bool = False, small: bool = False
    ) -> NDArray:
        """A column as floats.

        If it is `optional`, cells such as NA are NaN, and if `lenient`, any other text is too. A `small` column
        holds no thousands, so a mark within a number can only be a decimal one.
        """
        if self.is_parsed(column):
            numbers = self.cells[column].to_numpy(copy=True)
            self.refuse(np.isnan(numbers) & (not (optional or lenient)), column, "is missing")
        else:
            numbers = self._parse(column, optional, lenient, small)
        if whole:
            self.refuse(numbers % 1 > 0, column, "is not a whole number")
        return numbers

    def _parse(self, column: str, optional: bool, lenient: bool, small: bool) -> NDArray:
        values = self.cells[column].cat.remove_unused_categories().cat
        text, codes = values.categories.to_series().astype("str"), values.codes.to_numpy()
        text = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
        text = text if small else _ungrouped(text)
        numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(float)
        known = np.isfinite(numbers)
        excused = (text.str.lower().isin(MISSING).to_numpy() & optional) | lenient
        self.refuse((~known & ~excused)[codes], column, "is not a number")
        # 4,328 and 4.328 are thousands in one country and decimals in another. Other cells may show which.
        grouped = text.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}").to_numpy(bool)
        # A spreadsheet that took 2.200 for a decimal saves it as 2.2.
        trimmed = text.str.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{1,2}").to_numpy(bool) & ~(np.abs(numbers) >= 1000).any()
        for mark in "" if small else ".,":
            marked = text.str.contains(mark, regex=False).to_numpy(bool) & known
            if (grouped | trimmed)[marked].all():
                problem = "could be thousands or a decimal; save it without digit grouping, or with fewer decimals"
                self.refuse((grouped & marked)[codes], column, problem)
        return np.where(known, numbers, np.nan)[codes]


@contextmanager
def _open_at_header(path: Path, score: Score, wanted: str) -> Iterator[tuple[IO[str], Header]]:
    with open_text(path) as text:
        sheets = read_sheets(path) if is_workbook(path) else {"": text}
        headers = {name: header for name, file in sheets.items() if (header := find_header(file, score))}
        if not headers:
            raise InputError(f"{path} needs a header row, in UTF-8 text, with {wanted}")
        best = max(header.score for header in headers.values())
        name, *others = (name for name, header in headers.items() if header.score == best)
        if others:
            raise InputError(f"the sheets {name!r} and {others[0]!r} of {path} could both be the table; save one alone")
        yield sheets[name], headers[name]


def _distinct(names: list[str]) -> list[str]:
    """Names for every column: a repeated one gains its number, and an empty one is called by its place."""
    seen, distinct = Counter[str](), []
    for place, name in enumerate(names, 1):
        seen[name] += 1
        distinct.append(f"column_{place}" if not name else name if seen[name] == 1 else f"{name}__{seen[name]}")
    return distinct


def find_table(
    path: Path, score: Score, wanted: str, keep: Callable[[str], bool] = lambda _: True
) -> tuple[Table, Header]:
    """Read the columns to `keep` under the header that scores best. `wanted` says what a header needs, for an error."""
    with _open_at_header(path, score, wanted) as (file, header):
        names = {place: name for place, name in enumerate(_distinct(header.names)) if keep(name)}
        try:
            cells = read_cells(file, header, [*names, len(header.names)])
        except pd.errors.ParserError as error:
            raise InputError(f"{path} cannot be read: {str(error).strip()}") from None
    if cells.empty:
        raise InputError(f"{path} has a header but no rows")
    beyond = Table(path, cells.iloc[:, -1:].set_axis(["cell"], axis=1))
    beyond.refuse((beyond.cells["cell"] != "").to_numpy(), "cell", "lies beyond the header's last column")
    return Table(path, cells.iloc[:, :-1].set_axis(list(names.values()), axis=1)), header


def refuse_repeats(path: Path, header: Header, columns: Sequence[str]) -> None:
    if repeated := [name for name in columns if header.names.count(name) > 1]:
        raise InputError(f"{path} has more than one column named {repeated[0]}")


def _needing(required: Sequence[Sequence[str]], known: Sequence[str]) -> tuple[Score, str]:
    def score(names: list[str]) -> int:
        return len(set(names) & set(known)) * all(set(names) & set(choices) for choices in required)

    return score, "the columns " + ", ".join(" or ".join(choices) for choices in required)


def read_header(path: Path, required: Sequence[Sequence[str]]) -> Header:
    """The header alone, for a table that is too large for `read_table`."""
    with _open_at_header(path, *_needing(required, [*chain(*required)])) as (_, header):
        return header


def read_table(path: Path, required: Sequence[Sequence[str]], optional: Sequence[str] = ()) -> Table:
    """Read the named columns. `required` lists, for each column that must be there, the names that will do."""
    known = [*optional, *chain(*required)]
    table, header = find_table(path, *_needing(required, known), known.__contains__)
    refuse_repeats(path, header, known)
    return table
