"""VCF Zarr stores made by other programs, such as bio2zarr, with whatever chunks and integer types they chose."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .source import MISSING, MOST_ALLELES, NO_ALLELE, Batch, Segment, Source

_SITES = ("variant_contig", "variant_position", "variant_allele")
_NEEDED = ("call_genotype", "sample_id", "contig_id", *_SITES)
_MOST_ZEROS = 10_000


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        group = zarr.open_group(path, mode="r", use_consolidated=False)
        if absent := [name for name in _NEEDED if name not in group]:
            raise InputError(f"{path} has no {absent[0]}, which a VCF Zarr store of genotypes needs")
        yield group
    except InputError:
        raise
    # zarr and its codecs have no error of their own for a damaged file.
    except Exception as error:
        raise InputError(f"{path} is not a whole VCF Zarr store: {error}") from None


def _check_chunks(folder: Path, calls: Any) -> None:
    """zarr leaves out a chunk of nothing but zeros, and reads a lost one as zeros. Only small ones are so by chance."""
    for index in np.ndindex(calls.cdata_shape):
        size = np.minimum(calls.chunks, np.subtract(calls.shape, np.multiply(index, calls.chunks))).prod()
        if size > _MOST_ZEROS and not (chunk := folder / calls.metadata.encode_chunk_key(index)).exists():
            raise ValueError(f"{chunk} is missing")


def _batch(group: Any, rows: slice, columns: NDArray) -> Batch:
    contig, pos, alleles = (group[name][rows] for name in _SITES)
    found = group["call_genotype"].oindex[rows, columns]
    if (found.max(axis=(1, 2)) >= (alleles != "").sum(axis=1)).any():
        raise ValueError("it calls an allele that the variant does not list")
    calls = np.full((*found.shape[:2], 2), NO_ALLELE, np.int8)
    calls[..., : found.shape[2]] = found[..., :2]
    polyploid = (found[..., 2:] != NO_ALLELE).any(axis=(1, 2))
    calls[polyploid | (alleles[:, MOST_ALLELES:] != "").any(axis=1)] = MISSING
    ids = group["variant_id"][rows].astype(object) if "variant_id" in group else np.full(len(pos), ".", object)
    chrom = group["contig_id"][:].astype(object)[contig]
    return Batch(chrom, pos.astype(np.int64), ids, alleles[:, :MOST_ALLELES].astype(object), calls, polyploid)


def _read(path: Path, ranges: Sequence[range], columns: NDArray) -> Iterator[Batch]:
    for rows in ranges:
        with _opened(path) as group:
            batch = _batch(group, slice(rows.start, rows.stop), columns)
        yield batch


class VcfZarr(Source):
    def __init__(self, path: Path) -> None:
        self.files = [path]
        with _opened(path) as group:
            calls, self.sample_ids = group["call_genotype"], group["sample_id"][:].tolist()
            length, alleles = group["variant_allele"].shape
            if calls.shape[:2] != (length, len(self.sample_ids)) or any(group[x].shape[0] != length for x in _SITES):
                raise ValueError("its arrays differ in length")
            _check_chunks(path / "call_genotype", calls)
            contigs = group["contig_id"][:].tolist()
        self._segment = Segment(
            length, contigs, min(max(alleles, 2), MOST_ALLELES), True, lambda _: partial(_read, path)
        )

    def content(self, columns: NDArray) -> list[Path | str]:
        arrays = (self.files[0] / name for name in (*_NEEDED, "variant_id"))
        return [file for array in arrays for file in sorted(array.rglob("*")) if file.is_file()]

    def segments(self, surveys: list[Any]) -> list[Segment]:
        return [self._segment]
