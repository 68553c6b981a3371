"""Stream a table of millions of rows, such as GWAS summary statistics, through Arrow."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...genotypes.delimited import Header
from ...genotypes.tables import MISSING, read_table, refuse_repeats
from ...genotypes.text import open_bytes
from ...genotypes.workbook import is_workbook

_BYTES_AT_ONCE = 2**24
_ABSENT = pa.array([*MISSING, "#na", "null"])


def _single_spaced(text: bytes) -> bytes:
    text = b"\n" + text.replace(b"\t", b" ").replace(b"\r", b"") + b"\n"
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b"\n ", b"\n").replace(b" \n", b"\n")


def _pieces(file: IO[bytes], header: Header, columns: list[str]) -> Iterator[pa.Table]:
    def skip_if_empty(row: pa.csv.InvalidRow) -> str:
        return "error" if row.text.strip(" \t,;|") and not row.text.startswith("#") else "skip"

    names = [name if name in columns else f" {place}" for place, name in enumerate(header.names)]
    for _ in range(header.line):
        file.readline()
    while text := file.read(_BYTES_AT_ONCE) + file.readline():
        yield pa.csv.read_csv(
            pa.BufferReader(_single_spaced(text) if header.separator == " " else text),
            pa.csv.ReadOptions(column_names=names, block_size=2 * _BYTES_AT_ONCE),
            pa.csv.ParseOptions(delimiter=header.separator, invalid_row_handler=skip_if_empty),
            pa.csv.ConvertOptions(include_columns=columns, column_types=dict.fromkeys(columns, pa.string())),
        )


def read_pieces(path: Path, header: Header, columns: Mapping[str, str]) -> Iterator[pa.Table]:
    """Some rows at a time, as trimmed text. `columns` gives the file's name for each of ours."""
    wanted = list(dict.fromkeys(columns.values()))
    refuse_repeats(path, header, wanted)

    def ours(piece: pa.Table) -> pa.Table:
        return pa.table({name: pc.ascii_trim_whitespace(piece[theirs]) for name, theirs in columns.items()})

    if is_workbook(path):
        yield ours(pa.table(read_table(path, [[name] for name in wanted]).cells.astype("str")))
        return
    try:
        with open_bytes(path) as file:
            yield from map(ours, _pieces(file, header, wanted))
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} cannot be read: {str(error)[:200]}") from None


def numbers(text: pa.ChunkedArray, path: Path, name: str) -> NDArray:
    """NaN where a cell is missing. A comma is a decimal mark."""
    absent = pc.is_in(pc.ascii_lower(text), _ABSENT)
    try:
        values = pc.cast(pc.if_else(absent, None, pc.replace_substring(text, ",", ".")), pa.float64())
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} has a {name} that is not a number: {str(error)[:100]}") from None
    return np.asarray(values, float)
