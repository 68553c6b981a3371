"""How workers write and read zarr (format 2) arrays: by whole chunks.

zarr's own writer would let a task write part of a chunk, which loses data silently when another task writes the
rest, and its reader would take a lost chunk for zeros. Both also cost several times as much for a block's arrays.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
from numcodecs import Blosc
from numpy.typing import NDArray


@dataclass(frozen=True)
class Variable:
    """One array of a store. Workers fill it, a chunk per block, unless it comes with `values`."""

    dimensions: tuple[str, ...]
    dtype: Any
    values: NDArray | None = None
    attrs: Mapping[str, Any] = field(default_factory=dict)
    compressor: Blosc = field(default_factory=lambda: Blosc("zstd", 1, Blosc.SHUFFLE))


def _codecs(metadata: dict) -> list[numcodecs.abc.Codec]:
    return [numcodecs.get_codec(codec) for codec in (*(metadata["filters"] or ()), metadata["compressor"])]


def describe_array(array: Path) -> dict:
    return json.loads((array / ".zarray").read_bytes())


def encode_chunk(array: Path, index: tuple[int, ...], values: NDArray) -> tuple[str, bytes]:
    """The file name and content of the chunk with these leading indices, and 0 for the rest."""
    metadata = describe_array(array)
    chunks, index = metadata["chunks"], index + (0,) * (len(metadata["chunks"]) - len(index))
    shape = [min(size, whole - at * size) for size, whole, at in zip(chunks, metadata["shape"], index, strict=True)]
    if np.squeeze(values).shape != tuple(size for size in shape if size != 1):
        raise ValueError(f"chunk {index} of {array.name} has the shape {shape}, not {np.shape(values)}")
    chunk = np.ascontiguousarray(values, metadata["dtype"]).reshape(shape)
    if shape != chunks:
        part, chunk = chunk, np.full(chunks, "" if chunk.dtype == object else 0, chunk.dtype)
        chunk[tuple(map(slice, shape))] = part
    if chunk.dtype == np.int8 and chunks[-1] == 2:
        # Pairs of bytes, such as the alleles of a call, compress twice as fast as one item.
        chunk = chunk.view(np.int16)
    for codec in _codecs(metadata):
        chunk = codec.encode(chunk)
    return ".".join(map(str, index)), bytes(chunk)


def read_chunks(array: Path, rows: slice = slice(None), leading: tuple[int, ...] = ()) -> Iterator[NDArray]:
    """These rows of an array that is chunked along its rows alone after any `leading` indices, a chunk at a time."""
    metadata = describe_array(array)
    (start, stop, _), (size, *rest) = rows.indices(metadata["shape"][len(leading)]), metadata["chunks"][len(leading) :]
    for at in range(start // size, -(-stop // size)):
        chunk = (array / ".".join(map(str, (*leading, at, *[0] * len(rest))))).read_bytes()
        for codec in reversed(_codecs(metadata)):
            chunk = codec.decode(chunk)
        values = chunk if metadata["dtype"] == "|O" else np.frombuffer(chunk, metadata["dtype"])
        yield np.reshape(values, (size, *rest))[max(start - at * size, 0) : stop - at * size]


def read_rows(array: Path, rows: slice = slice(None), leading: tuple[int, ...] = ()) -> NDArray:
    return np.concatenate(list(read_chunks(array, rows, leading)))
