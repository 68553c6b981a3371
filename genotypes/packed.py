"""Unpack genotypes that are stored four to a byte."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError


def read_rows(path: Path, start: int, rows: int, row_bytes: int, least: int | None = None) -> NDArray:
    """Bytes [row, column] from `start`. The file may end early only after `least` of them."""
    content = np.zeros((rows, row_bytes), np.uint8)
    with path.open("rb") as file:
        file.seek(start)
        if file.readinto(content.data) < (content.size if least is None else least):
            raise InputError(f"{path} is truncated")
    return content


def as_calls(pairs: NDArray) -> NDArray:
    """Calls [variant, sample, 2], from the 16-bit words that let NumPy move a call as one value."""
    return np.ascontiguousarray(pairs)[..., None].view(np.int8)


def as_pairs(calls: NDArray) -> NDArray:
    return np.ascontiguousarray(calls, np.int8).view(np.uint16)[..., 0]


def is_called(pairs: NDArray) -> NDArray:
    """Whether either allele is known, which is when its sign bit is clear."""
    return pairs & 0x8080 != 0x8080


def decode_in_pieces(
    raw: NDArray, samples: int, decode: Callable[[NDArray], NDArray], variants_per_row: int = 1
) -> NDArray:
    """Calls from rows of bytes, which `decode` turns into pairs in pieces that stay in the cache."""
    pairs, step = np.empty((len(raw), variants_per_row, samples), np.uint16), max(1, 2**16 // raw.shape[1])
    for start in range(0, len(raw), step):
        pairs[start : start + step] = decode(raw[start : start + step]).reshape(-1, variants_per_row, samples)
    return as_calls(pairs.reshape(-1, samples))


@dataclass(frozen=True)
class PackedFile:
    path: Path
    header_bytes: int
    row_bytes: int
    calls: Sequence[tuple[int, int]]  # what each 2-bit code means
    shifts: Sequence[int]  # of a byte's four codes, in order

    @cached_property
    def _table(self) -> NDArray:
        """Each byte's four calls, as one value."""
        codes = (np.arange(256)[:, None] >> np.array(self.shifts)) & 3
        return as_pairs(np.array(self.calls)[codes]).view(np.uint64)[:, 0]

    def _unpack(self, packed: NDArray) -> NDArray:
        return self._table.take(packed).view(np.uint16)

    def by_variant(self, rows: range, columns: NDArray) -> NDArray:
        """Decode a file with a row per variant."""
        packed = read_rows(self.path, self.header_bytes + rows.start * self.row_bytes, len(rows), self.row_bytes)
        if columns[-1] == len(columns) - 1 and (np.diff(columns) == 1).all():
            return decode_in_pieces(packed, len(columns), lambda piece: self._unpack(piece)[:, : len(columns)])
        needed, place = np.unique(columns // 4, return_inverse=True)
        place = 4 * place + columns % 4
        return decode_in_pieces(
            packed, len(columns), lambda piece: self._unpack(piece.take(needed, axis=1)).take(place, axis=1)
        )

    def by_sample(self, rows: range, columns: NDArray) -> NDArray:
        """Decode a file with a row per sample, reading only the wanted samples' bytes."""
        first, width = rows.start // 4, (rows.stop + 3) // 4 - rows.start // 4
        packed = np.empty((len(columns), width), np.uint8)
        with self.path.open("rb", buffering=0) as file:
            for row, column in zip(packed, columns.tolist(), strict=True):
                file.seek(self.header_bytes + column * self.row_bytes + first)
                if file.readinto(row.data) < width:
                    raise InputError(f"{self.path} is truncated")

        def decode(piece: NDArray) -> NDArray:
            # Transposing while still packed moves an eighth of the bytes.
            return self._unpack(np.ascontiguousarray(piece)).reshape(len(piece), len(columns), 4).transpose(0, 2, 1)

        return decode_in_pieces(packed.T, len(columns), decode, variants_per_row=4)[rows.start % 4 :][: len(rows)]
