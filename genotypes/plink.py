"""PLINK 1 binary files. As in PLINK, column 5 of the .bim (A1) is the alternate allele."""

from pathlib import Path
from typing import Any

from ..deploy.errors import InputError
from .packed import PackedFile, read_rows
from .sidecars import SiteFile, read_individuals
from .source import MISSING, Segment, Source, check_size, companion

_MAGIC = b"\x6c\x1b\x01"
_CALLS = ((1, 1), (MISSING, MISSING), (0, 1), (0, 0))


class Plink(Source):
    def __init__(self, path: Path, *companions: Path) -> None:
        self.files = [path, *(companions or (companion(path, ".bim", ".pedsnp"), companion(path, ".fam", ".pedind")))]
        self.sample_ids, self.sexes = read_individuals(self.files[2], id=1, sex=4)

    def segments(self, surveys: list[Any]) -> list[Segment]:
        bed, bim, fam = self.files
        with bed.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{bed} does not start as a SNP-major PLINK .bed file does")
        packed = PackedFile(bed, len(_MAGIC), (len(self.sample_ids) + 3) // 4, _CALLS, shifts=(0, 2, 4, 6))
        segment = SiteFile(bim, chrom=0, id=1, reference=5, alternate=4).segment(packed.by_variant)
        size = len(_MAGIC) + segment.length * packed.row_bytes
        check_size(bed, size, size, segment.length, len(self.sample_ids))
        # Up to three lost lines leave the size as it was, but then there are genotypes where the padding should be.
        if (used := len(self.sample_ids) % 4) and segment.length:
            rows = read_rows(bed, len(_MAGIC), min(segment.length, 1 + 2**24 // packed.row_bytes), packed.row_bytes)
            if len(set((rows[:, -1] >> 2 * used).tolist())) > 1:
                raise InputError(f"{bed} holds more samples than the {len(self.sample_ids):,} that {fam.name} lists")
        return [segment]
