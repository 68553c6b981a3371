"""VCF and BCF, through htslib.

A quick survey, which skips the genotypes, counts the records first. With an index it also notes landmarks from
which any block can be read alone; without one the file is a single stream.
"""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import cyvcf2
import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .packed import as_pairs, is_called
from .source import MOST_ALLELES, NO_ALLELE, Batch, Field, Read, Segment, Source
from .vcf_fields import adds_to_calls, declared_fields, with_likelihoods

log = logging.getLogger(__name__)

_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_LANDMARK_SPACING = 256
_MOST_SURVEYS = 32
# The first records, from which the field to read is chosen.
_PEEKED_RECORDS, _PEEKED_CALLS = 1024, 2**19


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


def _calls(path: Path, records: Iterable[cyvcf2.Variant], rows: int, samples: int, alleles: int, field: str) -> Batch:
    # BCF's codes, 2 (allele + 1) + phased, take a quarter of the time of cyvcf2's decoded ones.
    absent = 2 * (NO_ALLELE + 1)
    calls = np.full((rows, samples, 2), absent, np.int8)
    sites, letters, polyploid = [], np.full((rows, alleles), "", object), np.zeros(rows, bool)
    for row, record in enumerate(islice(records, rows)):
        present, own = record.FORMAT, [record.REF, *record.ALT]
        if "GT" not in present and field not in present:
            raise InputError(f"{path} is truncated, or has no {field} field, at {record.CHROM}:{record.POS}")
        genotypes = record.format("GT", int) if "GT" in present else np.zeros((samples, 2), np.int8)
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
    path: Path,
    contig: str | None,
    alleles: int,
    field: Field,
    landmark: Sequence[int],
    ranges: Sequence[range],
    columns: NDArray,
) -> Iterator[Batch]:
    vcf, (row, position) = _open(path), landmark
    # htslib skips the other samples' text, but keeps the file's order.
    ordered, ids = np.sort(columns), vcf.samples
    can_name = not any("," in name or name.startswith("^") or name == "-" for name in ids)
    # GP's prior may be found from the samples, and must not depend on which are chosen.
    if len(columns) < len(ids) and can_name and field.name != "GP":
        vcf.set_samples([ids[column] for column in ordered])
        columns = np.searchsorted(ordered, columns)
    records, samples = _records(path, vcf, contig, position), len(vcf.samples)
    for rows in ranges:
        own, row = islice(records, rows.start - row, rows.stop - row), rows.stop
        if field.name == "GT":
            batch = _calls(path, own, len(rows), samples, alleles, field.name)
        else:
            batch = _calls(path, kept := list(own), len(rows), samples, alleles, field.name)
            batch = with_likelihoods(path, batch, kept, field)
        yield batch.of_samples(columns)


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
        self.fields = [*declared_fields(vcf), "GT"]
        indexes = [index for suffix in (".csi", ".tbi") if (index := Path(f"{path}{suffix}")).exists()]
        fresh = all(index.stat().st_mtime >= path.stat().st_mtime for index in indexes)
        if not fresh:
            log.info("%s is older than its VCF, so one worker will read the whole file", indexes[0].name)
        self.survey_plan = vcf.seqnames if blocked and indexes and fresh else [None]

    def best_field(self) -> Field:
        """The best that the first records have, unless they have calls to which it adds next to nothing."""
        if self.fields == ["GT"]:
            return Field()
        path, samples = self.files[0], len(self.sample_ids)
        records = list(islice(_records(path, _open(path)), max(16, min(_PEEKED_RECORDS, _PEEKED_CALLS // samples))))
        for name in self.fields[:-1]:
            if own := [record for record in records if name in record.FORMAT]:
                batch = _calls(path, own, len(own), samples, MOST_ALLELES, name)
                if not is_called(as_pairs(batch.calls)).any():
                    return Field(name)
                # A field that is not as the specification says must not stand in the way of the calls.
                with suppress(InputError):
                    field = Field(name, masked=True)
                    return field if adds_to_calls(with_likelihoods(path, batch, own, field)) else Field()
        return Field()

    def surveys(self, plan: list[str | None]) -> list[Callable[[], Any]]:
        contigs, count = list(enumerate(plan)), min(len(plan), _MOST_SURVEYS)
        return [partial(_survey, self.files[0], contigs[start::count]) for start in range(count)]

    def segments(self, surveys: list[Any]) -> list[Segment]:
        return [self._segment(*found[1:]) for found in sorted(found for survey in surveys for found in survey)]

    def _segment(self, contig: str | None, length: int, names: list[str], alleles: int, marks: list) -> Segment:
        def reader(span: range) -> Read:
            landmark = marks[bisect_right(marks, span.start, key=lambda mark: mark[0]) - 1]
            return partial(_read, self.files[0], contig, alleles, self.field, landmark)

        return Segment(length, names, alleles, contig is not None, reader)
