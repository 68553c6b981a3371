"""The genotype store: VCF Zarr, with each sample's date and ploidy."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zarr
from numcodecs import Blosc
from numpy.typing import NDArray

from ..deploy import Variable, read_finished

KIND = "genotypes"
VCF_ZARR_VERSION = "0.4"

SITES = {
    "variant_contig": Variable(("variants",), np.int32),
    "variant_position": Variable(("variants",), np.int64),
    "variant_id": Variable(("variants",), str),
    "variant_allele": Variable(("variants", "alleles"), str),
}
CALLS = {
    "call_genotype": Variable(
        ("variants", "samples", "ploidy"), np.int8, compressor=Blosc("zstd", 1, Blosc.BITSHUFFLE)
    ),
    # Neither is ever written: readers see calls that are not phased, and no filter.
    "call_genotype_phased": Variable(("variants", "samples"), bool),
    "variant_filter": Variable(("variants", "filters"), bool),
    "filter_id": Variable(("filters",), str, np.array(["PASS"])),
    "block_ploidy_evidence": Variable(("blocks", "evidence", "samples"), np.int32),
}


def chunk_variants(samples: int) -> int:
    """Variants to a chunk: up to 64 million calls, as large chunks keep the number of files down."""
    return int(np.clip(2 ** int(np.log2(2**26 / samples)), 64, 2**14))


@dataclass(frozen=True)
class GenotypeStore:
    """Reads a store's arrays. It is only a path, and so cheap to send to a worker."""

    path: Path

    def attrs(self) -> dict:
        """The attributes, if the store is finished and undamaged."""
        return read_finished(self.path, KIND)

    def array(self, name: str) -> zarr.Array:
        return zarr.open_array(self.path / name, mode="r", zarr_format=2)

    def read(self, name: str, rows: slice = slice(None)) -> NDArray:
        return np.asarray(self.array(name)[rows])

    def calls(self, rows: slice) -> Iterator[NDArray]:
        """The calls of these variants, a chunk at a time."""
        array = self.array("call_genotype")
        step = array.chunks[0]
        for start in range(rows.start - rows.start % step, rows.stop, step):
            yield np.asarray(array[max(start, rows.start) : min(start + step, rows.stop)])
