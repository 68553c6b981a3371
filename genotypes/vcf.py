"""VCF and BCF, through htslib.

A quick survey, which skips the genotypes, counts the records first. With an index it also notes landmarks from
which any block can be read alone; without one the file is a single stream.
"""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .packed import as_calls, as_pairs
from .source import MOST_ALLELES, NO_ALLELE, Batch, Read, Segment, Source

log = logging.getLogger(__name__)

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_LANDMARK_SPACING = 256
_MOST_SURVEYS = 32


def _open(path: Path, **options: Any) -> cyvcf2.VCF:
    # htslib's own messages would come on top of ours.
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        return cyvcf2.VCF(str(path), **options)
    except Exception:
        raise InputError(f"{path} has no valid VCF header, is truncated within it, or repeats a sample") from None


def _records(path: Path, vcf: cyvcf2.VCF, contig: str | None = None, start: int = 0) -> Iterator[cyvcf2.Variant]:
    """The file's records, or those of one contig from a position on."""
    last = None
    try:
        # Braces keep a colon in a contig's name from being read as a range.
        for record in vcf if contig is None else vcf(f"{{{contig}}}" + (f":{start}-" if start > 1 else "")):
            # An empty line is a record with no chromosome, and a region has the deletions that reach into it.
            if record.CHROM and start <= record.POS:
                yield (last := record)
    except Exception:
        place = f"after {last.CHROM}:{last.POS}" if last else "at the first record read"
        raise InputError(f"{path} is truncated or malformed {place}") from None


def _survey(path: Path, contigs: Sequence[tuple[int, str | None]]) -> list[tuple]:
    """For each numbered contig (None is the whole file), what `Vcf._segment` needs."""
    vcf, found = _open(path, samples=[]), []
    for order, contig in contigs:
        length, alternates, landmarks, position = 0, 1, [(0, 0)], None
        names: dict[str, None] = {}
        for length, record in enumerate(_records(path, vcf, contig), 1):
            alternates, names[record.CHROM] = max(alternates, len(record.ALT)), None
            if position != (position := record.POS) and contig and length > landmarks[-1][0] + _LANDMARK_SPACING:
                landmarks.append((length - 1, position))
        alleles = min(1 + alternates, MOST_ALLELES)
        found.append((order, contig, length, list(names), alleles, landmarks))
    return found


def _batch(path: Path, records: Iterator[cyvcf2.Variant], rows: int, samples: int, alleles: int) -> Batch:
    # BCF's codes, 2 (allele + 1) + phased, take a quarter of the time of cyvcf2's decoded ones.
    absent = 2 * (NO_ALLELE + 1)
    calls = np.full((rows, samples, 2), absent, np.int8)
    sites, letters, polyploid = [], np.full((rows, alleles), "", object), np.zeros(rows, bool)
    for row, record in enumerate(islice(records, rows)):
        if "GT" not in record.FORMAT:
            raise InputError(f"{path} is truncated, or has no GT field, at {record.CHROM}:{record.POS}")
        genotypes, own = record.format("GT", int), [record.REF, *record.ALT]
        # A call that is shorter than the record's longest is padded with a large negative number.
        if genotypes.shape[1] > 2:
            polyploid[row], genotypes = (genotypes[:, 2:] > 1).any(), genotypes[:, :2]
        np.maximum(genotypes, absent, out=calls[row, :, : genotypes.shape[1]], casting="unsafe")
        if len(own) > alleles or polyploid[row]:
            calls[row], own = 0, own[:alleles]
        letters[row, : len(own)] = own
        sites.append((record.CHROM, record.POS, record.ID or "."))
    if len(sites) < rows:
        raise InputError(f"{path} has changed, or does not match its index")
    calls >>= 1
    calls -= 1
    chrom, pos, ids = np.array(sites, object).T
    if (unlisted := calls.max(axis=(1, 2)) >= (letters != "").sum(axis=1)).any():
        row = unlisted.argmax()
        raise InputError(f"{path} calls an allele that the record does not list at {chrom[row]}:{pos[row]}")
    return Batch(chrom, pos.astype(np.int64), ids, letters, calls, polyploid)


def _read(
    path: Path, contig: str | None, alleles: int, landmark: Sequence[int], ranges: Sequence[range], columns: NDArray
) -> Iterator[Batch]:
    vcf, (row, position) = _open(path), landmark
    # htslib skips the other samples' text, but keeps the file's order.
    ordered, ids = np.sort(columns), vcf.samples
    if len(columns) < len(ids) and not any("," in name or name.startswith("^") or name == "-" for name in ids):
        vcf.set_samples([ids[column] for column in ordered])
        columns = np.searchsorted(ordered, columns)
    records, samples = _records(path, vcf, contig, position), len(vcf.samples)
    for rows in ranges:
        batch = _batch(path, islice(records, rows.start - row, None), len(rows), samples, alleles)
        row = rows.stop
        yield batch._replace(calls=as_calls(as_pairs(batch.calls).take(columns, axis=1)))


class Vcf(Source):
    def __init__(self, path: Path) -> None:
        self.files = [path]
        with path.open("rb") as file:
            blocked = file.read(14)[12:] == _BGZF_END[12:14]
            file.seek(max(0, path.stat().st_size - len(_BGZF_END)))
            if blocked and file.read() != _BGZF_END:
                raise InputError(f"{path} is truncated: it lacks the marker that ends a bgzip file")
        vcf = _open(path)
        self.sample_ids: list[str] = vcf.samples
        if not self.sample_ids:
            raise InputError(f"{path} has no samples")
        indexes = [index for suffix in (".csi", ".tbi") if (index := Path(f"{path}{suffix}")).exists()]
        fresh = all(index.stat().st_mtime >= path.stat().st_mtime for index in indexes)
        if not fresh:
            log.info("%s is older than its VCF, so one worker will read the whole file", indexes[0].name)
        self.survey_plan = vcf.seqnames if blocked and indexes and fresh else [None]

    def surveys(self, plan: list[str | None]) -> list[Callable[[], Any]]:
        contigs, count = list(enumerate(plan)), min(len(plan), _MOST_SURVEYS)
        return [partial(_survey, self.files[0], contigs[start::count]) for start in range(count)]

    def segments(self, surveys: list[Any]) -> list[Segment]:
        return [self._segment(*found[1:]) for found in sorted(found for survey in surveys for found in survey)]

    def _segment(self, contig: str | None, length: int, names: list[str], alleles: int, marks: list) -> Segment:
        def reader(span: range) -> Read:
            landmark = marks[bisect_right(marks, span.start, key=lambda mark: mark[0]) - 1]
            return partial(_read, self.files[0], contig, alleles, landmark)

        return Segment(length, names, alleles, contig is not None, reader)
