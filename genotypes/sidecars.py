"""The white-space tables beside packed genotypes: .bim and .snp for variants, .fam and .ind for samples."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .source import Batch, Read, Segment
from .text import open_bytes

_COLUMNS = 6
_PIECE_BYTES = 2**16
_SEXES = {"M": "M", "F": "F", "1": "M", "2": "F"}

# Given rows and sample columns, returns their calls.
Decode = Callable[[range, NDArray], NDArray]


def _rows(text: bytes) -> Iterator[list[str]]:
    rows = (line.split() for line in text.decode("utf-8-sig", "replace").splitlines())
    return (row for row in rows if row and not row[0].startswith("#"))


def read_individuals(path: Path, id: int, sex: int) -> tuple[list[str], list[str]]:
    """The IDs and the sexes, M, F or U, in these columns."""
    with open_bytes(path) as file:
        rows = list(_rows(file.read()))
    if not rows or any(len(row) <= id for row in rows):
        raise InputError(f"{path} does not give an ID in column {id + 1} of every line")
    return [row[id] for row in rows], [_SEXES.get("".join(row[sex : sex + 1]), "U") for row in rows]


@dataclass(frozen=True)
class SiteFile:
    """A variant table, and which of its six columns are which. The position is always the fourth."""

    path: Path
    chrom: int
    id: int
    reference: int
    alternate: int

    def parse(self, text: bytes) -> tuple[NDArray, NDArray]:
        """The cells of some whole lines, and their positions."""
        words = text.decode("utf-8-sig", "replace").split()
        if len(words) != _COLUMNS * text.count(b"\n") or b"#" in text:
            rows = list(_rows(text))
            if bad := [row for row in rows if len(row) != _COLUMNS]:
                raise InputError(
                    f"{self.path} needs {_COLUMNS} columns, the last two alleles, but has {' '.join(bad[0])[:80]!r}"
                )
            words = [word for row in rows for word in row]
        cells = np.array(words, object).reshape(-1, _COLUMNS)
        try:
            positions = cells[:, 3].astype(float)
        except ValueError as error:
            raise InputError(f"{self.path} has a position that is not a number: {error}") from None
        if not (np.abs(positions) < 2**53).all():
            raise InputError(f"{self.path} has a position that is not a finite number")
        return cells, positions.astype(np.int64)

    def segment(self, decode: Decode, see_ids: Callable[[NDArray], object] = len) -> Segment:
        """Check the whole file, a piece at a time, and note where pieces start so that workers can seek."""
        offsets, rows, contigs = [0], [0], {}
        with self.path.open("rb") as file:
            while text := file.read(_PIECE_BYTES) + file.readline():
                cells, _ = self.parse(text)
                see_ids(cells[:, self.id])
                contigs.update(dict.fromkeys(cells[:, self.chrom].tolist()))
                offsets.append(file.tell())
                rows.append(rows[-1] + len(cells))

        def reader(span: range) -> Read:
            first, last = bisect_right(rows, span.start) - 1, bisect_left(rows, span.stop)
            return partial(self._read, decode, range(offsets[first], offsets[last]), rows[first])

        return Segment(rows[-1], list(contigs), 2, True, reader)

    def _read(
        self, decode: Decode, extent: range, first_row: int, ranges: Sequence[range], columns: NDArray
    ) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            file.seek(extent.start)
            cells, positions = self.parse(file.read(len(extent)))
        for rows in ranges:
            here = slice(rows.start - first_row, rows.stop - first_row)
            alleles = cells[here, [self.reference, self.alternate]]
            calls, polyploid = decode(rows, columns), np.zeros(len(rows), bool)
            yield Batch(cells[here, self.chrom], positions[here], cells[here, self.id], alleles, calls, polyploid)
