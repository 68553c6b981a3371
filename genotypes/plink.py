"""PLINK 1 binary files. As in PLINK, column 5 of the .bim (A1) is the alternate allele."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .packed import PackedFile, read_rows
from .sidecars import SiteFile, read_individuals
from .source import MISSING, Segment, Source, check_size, companion

_MAGIC = b"\x6c\x1b\x01"
_CALLS = ((1, 1), (MISSING, MISSING), (0, 1), (0, 0))
# Of the first sample's that are not two copies of A1, for the last sample's lack of any to be no chance.
_ENOUGH_CALLS = 200


class Plink(Source):
    needs_plain_files = True

    def __init__(self, path: Path, *companions: Path) -> None:
        self.files = [path, *(companions or (companion(path, ".bim", ".pedsnp"), companion(path, ".fam", ".pedind")))]
        self.sample_ids, self.sexes = read_individuals(self.files[2], id=1, sex=4)

    def segments(self, surveys: list[Any]) -> list[Segment]:
        bed, bim, _ = self.files
        with bed.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{bed} does not start as a SNP-major PLINK .bed file does")
        packed = PackedFile(bed, len(_MAGIC), (len(self.sample_ids) + 3) // 4, _CALLS, shifts=(0, 2, 4, 6))
        segment = SiteFile(bim, chrom=0, id=1, reference=5, alternate=4).segment(packed.by_variant)
        size = len(_MAGIC) + segment.length * packed.row_bytes
        check_size(bed, size, size, segment.length, len(self.sample_ids))
        if segment.length:
            rows = min(segment.length, 1 + 2**24 // packed.row_bytes)
            self._check_padding(read_rows(bed, len(_MAGIC), rows, packed.row_bytes))
        return [segment]

    def _check_padding(self, rows: NDArray) -> None:
        """Up to three lines more or fewer in the .fam leave the size as it was, but move where the padding starts."""
        (bed, _, fam), ids = self.files, self.sample_ids
        padding, last = np.divmod(rows[:, -1] >> 2 * ((len(ids) - 1) % 4), 4)
        listed = f"samples than the {len(ids):,} that {fam.name} lists"
        if np.ptp(padding):
            raise InputError(f"{bed} holds more {listed}")
        # Padding reads as a sample with two copies of A1 everywhere, and so can a reference genome.
        could_be_padding = len(ids) % 4 != 1 and not last.any() and "ref" not in ids[-1].lower()
        if could_be_padding and np.count_nonzero(rows[:, 0] & 3) > _ENOUGH_CALLS:
            raise InputError(f"{bed} holds fewer {listed}")
