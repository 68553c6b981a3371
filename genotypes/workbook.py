"""A spreadsheet's sheets as tab-separated text, so that they are read as any other table is."""

import csv
import io
from pathlib import Path
from typing import IO, Any

from ..deploy.errors import InputError
from .text import open_bytes, plain_path


def is_workbook(path: Path) -> bool:
    return plain_path(path).suffix.lower() in (".xlsx", ".xlsm", ".xls")


def _text(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else " ".join(str(cell).split())


def _as_text(sheet: Any) -> IO[str]:
    rows = sheet.to_python(skip_empty_area=False)
    # A value that is merged down a column belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_text, row) for row in rows)
    text.seek(0)
    return text


def read_sheets(path: Path) -> dict[str, IO[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with open_bytes(path) as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            return {name: _as_text(book.get_sheet_by_name(name, load_merged_cells=True)) for name in book.sheet_names}
        except CalamineError as error:
            raise InputError(f"{path} cannot be read as a spreadsheet: {error}") from None
