"""Write a figure, or a table a piece at a time, in the format that a file's suffix names."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from ..deploy.errors import InputError
from ..deploy.files import FIGURE_SUFFIXES, SEPARATORS, output_suffix, whole_or_not_at_all

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXCEL_ROWS = 2**20 - 1

Pieces = Iterator[pd.DataFrame]


def _as_plain_text(column: pd.Series) -> pd.Series:
    """Spreadsheets run a cell that starts like a formula, unless it starts with an apostrophe."""
    return column.str.replace(r"^([=+@\t\r-])", r"'\1", regex=True)


def _write_text(pieces: Pieces, file: Any, separator: str, header: bool = True) -> None:
    for number, piece in enumerate(pieces):
        if number == 0 and header:
            file.write(f"{separator.join(piece.columns)}\n".encode())
        text = piece.select_dtypes("str")
        if separator == ",":
            piece = piece.assign(**{name: _as_plain_text(column) for name, column in text.items()})
        # Arrow quotes all text or none, and tools that read TSV expect none.
        quoted = any(column.str.contains(f'["\r\n{separator}]').any() for _, column in text.items())
        options = pa.csv.WriteOptions(
            include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
        )
        pa.csv.write_csv(pa.Table.from_pandas(piece, preserve_index=False), file, options)


def _write_text_file(pieces: Pieces, path: Path, separator: str, header: bool = True) -> None:
    with pa.output_stream(path) as file:
        _write_text(pieces, file, separator, header)


def _write_parquet(pieces: Pieces, path: Path) -> None:
    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with pa.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_excel(pieces: Pieces, path: Path) -> None:
    kept: list[pd.DataFrame] = []
    for piece in pieces:
        kept.append(piece)
        if sum(map(len, kept)) > _EXCEL_ROWS:
            raise InputError(f"a spreadsheet holds {_EXCEL_ROWS:,} rows, and this table has more; use .tsv or .parquet")
    literal = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    pd.concat(kept).to_excel(path, index=False, engine="xlsxwriter", engine_kwargs=literal)


_WRITERS: dict[str, Callable[..., None]] = {
    **{suffix: partial(_write_text_file, separator=separator) for suffix, separator in SEPARATORS.items()},
    ".parquet": _write_parquet,
    ".xlsx": _write_excel,
}


def check_outputs(tables: Iterable[Path | None], figure: Path | None) -> None:
    """Refuse now what could not be written once the work is done."""
    for table in filter(None, tables):
        output_suffix(table, _WRITERS)
    if figure:
        output_suffix(figure, FIGURE_SUFFIXES)


def write_table(pieces: Pieces, path: Path | None, *, bare: bool = False) -> None:
    """Write to a file, or else to standard output. Tab-separated text that is `bare` has no header."""
    if path is None:
        return _write_text(pieces, sys.stdout.buffer, "\t", not bare)
    suffix = output_suffix(path, _WRITERS)
    options = {"header": False} if bare and SEPARATORS.get(suffix) == "\t" else {}
    with whole_or_not_at_all(path, _WRITERS) as unfinished:
        _WRITERS[suffix](pieces, unfinished, **options)


def write_figure(figure: "Figure", path: Path) -> None:
    with whole_or_not_at_all(path, FIGURE_SUFFIXES) as unfinished:
        figure.savefig(unfinished)
