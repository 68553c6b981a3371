"""EIGENSTRAT text, packed GENO and TGENO. In all three, a value counts the allele in column 5 of the .snp file."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .packed import PackedFile, as_pairs, decode_in_pieces, read_rows
from .sidecars import SiteFile, read_individuals
from .source import MISSING, Segment, Source, check_size, companion

_CALLS = ((1, 1), (0, 1), (0, 0), (MISSING, MISSING))
_SHIFTS = (6, 4, 2, 0)
_HEADER = re.compile(rb"(T?GENO)\s+(\d+)\s+(\d+)\s+([0-9a-fA-F]+)\s+([0-9a-fA-F]+)\s*(\0|$)")
_LEAST_ROW = 48


class _IdHash:
    """AdmixTools' hash of a list of IDs."""

    def __init__(self) -> None:
        self.value = 0

    def update(self, ids: Iterable[str]) -> "_IdHash":
        letters = np.array([name.encode() for name in ids], bytes)
        hashes = np.zeros(len(letters), np.uint32)
        for letter in letters[:, None].view(np.int8).T:
            hashes = np.where(letter, 23 * hashes + letter.astype(np.uint32), hashes)
        value = self.value
        for one in hashes.tolist():
            value = (17 * value ^ one) & 0xFFFFFFFF
        self.value = value
        return self


def _decode_text(path: Path, samples: int, newline: bytes, rows: range, columns: NDArray) -> NDArray:
    width = samples + len(newline)
    text = read_rows(path, rows.start * width, len(rows), width, least=len(rows) * width - len(newline))
    codes, ends = text[:, :samples] - ord("0"), text[:, samples:]
    bad = ((codes > 2) & (codes != 9)).any(axis=1) | ((ends != list(newline)) & (ends != 0)).any(axis=1)
    if bad.any():
        raise InputError(f"{path}, line {rows[bad.argmax()] + 1}: expected {samples} genotypes, each 0, 1, 2 or 9")
    pairs = as_pairs(np.array(_CALLS))
    return decode_in_pieces(codes, len(columns), lambda piece: pairs.take(piece.take(columns, axis=1), mode="clip"))


class Eigenstrat(Source):
    needs_plain_files = True

    def __init__(self, path: Path, *companions: Path) -> None:
        self.files = [path, *(companions or (companion(path, ".snp"), companion(path, ".ind")))]
        self.sample_ids, self.sexes = read_individuals(self.files[2], id=0, sex=1)

    @property
    def _sites(self) -> SiteFile:
        return SiteFile(self.files[1], chrom=1, id=0, reference=4, alternate=5)

    def content(self, columns: NDArray) -> list[Path | str]:
        """Of a TGENO, only these samples' rows: a few hundred are converted faster than the whole file is hashed."""
        geno, *companions = self.files
        with geno.open("rb") as file:
            if not (header := file.read(_LEAST_ROW)).startswith(b"TGENO"):
                return super().content(columns)
            digest, row_bytes = hashlib.sha256(header), max(geno.stat().st_size - _LEAST_ROW, 0) // len(self.sample_ids)
            for column in columns.tolist():
                file.seek(_LEAST_ROW + column * row_bytes)
                digest.update(file.read(row_bytes))
        return [digest.hexdigest(), *companions]

    def segments(self, surveys: list[Any]) -> list[Segment]:
        with self.files[0].open("rb") as file:
            start = file.read(len(self.sample_ids) + _LEAST_ROW)
        return [self._packed(start[:_LEAST_ROW]) if start.startswith((b"GENO", b"TGENO")) else self._text(start)]

    def _text(self, start: bytes) -> Segment:
        geno, samples = self.files[0], len(self.sample_ids)
        if not (line := re.match(rb"[0129]{%d}(\r\n|\n|\r|$)" % samples, start)):
            raise InputError(f"{geno} has neither a GENO or TGENO header nor a first line of {samples} genotypes")
        newline = line[1] or b"\n"
        segment = self._sites.segment(partial(_decode_text, geno, samples, newline))
        size = max(segment.length * (samples + len(newline)) - len(newline), 0)
        with geno.open("rb") as file:
            file.seek(size)
            rest = file.read(1000)
        check_size(geno, size, size + (0 if rest.strip() else len(rest)), segment.length, samples)
        return segment

    def _packed(self, start: bytes) -> Segment:
        (geno, snp, ind), samples = self.files, len(self.sample_ids)
        if not (header := _HEADER.match(start)):
            raise InputError(f"{geno} has a damaged header")
        variants, snp_hash = int(header[3]), _IdHash()
        if header[1] == b"GENO":
            row_bytes = max(_LEAST_ROW, (samples + 3) // 4)
            packed, rows = PackedFile(geno, row_bytes, row_bytes, _CALLS, _SHIFTS), variants
            segment = self._sites.segment(packed.by_variant, snp_hash.update)
        else:
            packed, rows = PackedFile(geno, _LEAST_ROW, (variants + 3) // 4, _CALLS, _SHIFTS), samples
            segment = self._sites.segment(packed.by_sample, snp_hash.update)
        for listed, count, digest, stated, stated_digest in (
            (ind, samples, _IdHash().update(self.sample_ids), header[2], header[4]),
            (snp, segment.length, snp_hash, header[3], header[5]),
        ):
            if count != int(stated):
                raise InputError(f"{geno} was made for {int(stated):,} lines of {listed.name}, which has {count:,}")
            if int(stated_digest, 16) not in (0, digest.value):
                raise InputError(f"the IDs in {listed} are not those, in order, that {geno.name} was made with")
        size = packed.header_bytes + rows * packed.row_bytes
        check_size(geno, size, size, variants, samples)
        return segment


def write_packed(path: Path, sample_ids: Sequence[str], blocks: Iterable[tuple[Sequence[tuple], NDArray]]) -> None:
    """Write packed GENO, with its .snp and .ind.

    Each block has sites (ID, chromosome, position, reference, alternate) and, for each, the samples' numbers
    of reference alleles, with 3 for missing.
    """
    row_bytes, snp_hash, variants = max(_LEAST_ROW, (len(sample_ids) + 3) // 4), _IdHash(), 0
    path.with_suffix(".ind").write_text("".join(f"{name} U cohort\n" for name in sample_ids))
    with path.open("wb") as geno, path.with_suffix(".snp").open("w") as snp:
        geno.seek(row_bytes)
        for sites, values in blocks:
            snp.writelines(f"{name} {chrom} 0 {pos} {ref} {alt}\n" for name, chrom, pos, ref, alt in sites)
            snp_hash.update(site[0] for site in sites)
            variants += len(sites)
            codes = np.zeros((len(sites), 4 * row_bytes), np.uint8)
            codes[:, : len(sample_ids)] = values
            geno.write(reduce(or_, (codes[:, place::4] << shift for place, shift in enumerate(_SHIFTS))).tobytes())
        geno.seek(0)
        sample_hash = _IdHash().update(sample_ids).value
        geno.write(f"GENO {len(sample_ids):7} {variants:7} {sample_hash:x} {snp_hash.value:x}".encode())
