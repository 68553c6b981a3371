"""The genotype store: VCF Zarr, with each sample's date, ploidy and row of the sample table."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numcodecs import Blosc
from numpy.typing import NDArray

from ..deploy.chunks import Variable, describe_array, read_chunks, read_rows
from ..deploy.durable import is_intact
from ..deploy.manifest import damaged, read_finished

KIND, STAGE = "genotypes", "convert"
VCF_ZARR_VERSION = "0.4"

# Variants, in ascending order.
Rows = range | NDArray

SITES = {
    "variant_contig": Variable(("variants",), np.int32),
    "variant_position": Variable(("variants",), np.int64),
    "variant_id": Variable(("variants",), str),
    "variant_allele": Variable(("variants", "alleles"), str),
    "variant_polyploid": Variable(("variants",), bool),
}
CALLS = {
    "call_genotype": Variable(
        ("variants", "samples", "ploidy"), np.int8, compressor=Blosc("zstd", 1, Blosc.BITSHUFFLE, 2**16)
    ),
    # Neither is ever written: readers see calls that are not phased, and no filter.
    "call_genotype_phased": Variable(("variants", "samples"), bool),
    "variant_filter": Variable(("variants", "filters"), bool),
    "filter_id": Variable(("filters",), str, np.array(["PASS"])),
}
LIKELIHOODS = {
    "call_GL": Variable(
        ("variants", "samples", "genotypes"),
        np.float32,
        attrs={"description": "Genotype likelihoods, as log10"},
        compressor=Blosc("zstd", 1, Blosc.NOSHUFFLE, 2**18),
    )
}
EVIDENCE = {"block_ploidy_evidence": Variable(("blocks", "evidence", "samples"), np.int32)}


def chunk_variants(samples: int, likelihoods: bool = False) -> int:
    """Variants to a chunk: up to 64 million calls, or 4 million with likelihoods. Large chunks make for few files."""
    return int(np.clip(2 ** int(np.log2(2 ** (22 if likelihoods else 26) / samples)), 64, 2**14))


def by_chunk(rows: NDArray, size: int) -> list[NDArray]:
    """Ascending rows, grouped by the chunk of this size that they are in."""
    return np.split(rows, np.flatnonzero(np.diff(rows // size)) + 1) if len(rows) else []


@dataclass(frozen=True)
class GenotypeStore:
    """Reads a store's arrays. It is only a path, and so cheap to send to a worker."""

    path: Path

    def attrs(self) -> dict:
        """The attributes, if the store is finished and no file is lost or cut."""
        return read_finished(self.path, KIND, thorough=False)

    def __contains__(self, name: str) -> bool:
        return (self.path / name).is_dir()

    @property
    def has_likelihoods(self) -> bool:
        return "call_GL" in self

    @property
    def variants(self) -> int:
        return describe_array(self.path / "variant_id")["shape"][0]

    @property
    def chunk_size(self) -> int:
        return describe_array(self.path / "variant_id")["chunks"][0]

    def pieces(self, rows: Rows) -> list[tuple[slice, slice | NDArray]]:
        """These variants by chunk: for each, a span to read and which of its rows to take."""
        rows = np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
        groups = by_chunk(rows, self.chunk_size)
        spans = [slice(int(own[0]), int(own[-1]) + 1) for own in groups]
        return [
            (span, slice(None) if len(own) == span.stop - span.start else own - span.start)
            for span, own in zip(spans, groups, strict=True)
        ]

    def verify(self, rows: Rows) -> None:
        """Check every byte that is stored for these variants."""
        for block in (span.start // self.chunk_size for span, _ in self.pieces(rows)):
            if not is_intact(self.path, STAGE, block):
                raise damaged(self.path, f"{STAGE}, block {block}")

    def take(self, name: str, rows: Rows) -> NDArray:
        return np.concatenate([self.read(name, span)[own] for span, own in self.pieces(rows)])

    def read(self, name: str, rows: slice = slice(None)) -> NDArray:
        return read_rows(self.path / name, rows)

    def chunks(self, name: str, rows: slice = slice(None)) -> Iterator[NDArray]:
        return read_chunks(self.path / name, rows)
