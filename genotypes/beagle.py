"""Genotype likelihoods in the layout of Beagle 3, as ANGSD writes them: a marker, two alleles, and three a sample."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from . import likelihoods
from .source import Batch, Segment, Source
from .text import open_text

_BASES = dict(zip("0123", "ACGT", strict=True))
_MARKER = re.compile(r"(.+)[_:](\d{1,15})")
# For markers that are not named by their place.
_NO_CHROMOSOME = "unplaced"


def _lines(file: IO[str]) -> Iterator[str]:
    return (line for line in file if not line.isspace())


def _place(marker: str) -> tuple[str, int]:
    return (found[1], int(found[2])) if (found := _MARKER.fullmatch(marker)) else (_NO_CHROMOSOME, -1)


def _survey(path: Path) -> tuple[int, list[str]]:
    with open_text(path) as file:
        length, contigs = 0, dict[str, None]()
        for line in islice(_lines(file), 1, None):
            length, contigs[_place(line.split(maxsplit=1)[0])[0]] = length + 1, None
    return length, list(contigs)


def _numbers(lines: list[str], samples: int) -> NDArray | None:
    """Likelihoods [line, sample, genotype], or None if some line does not hold them."""
    try:
        values = np.loadtxt(lines, np.float32, comments=None, ndmin=2).reshape(len(lines), samples, 3)
    except ValueError:
        return None
    return values if ((values >= 0) & (values < 1.01)).all() else None


def _batch(path: Path, lines: list[str], samples: int, columns: NDArray) -> Batch:
    # A line that is cut short is given something that is not a number.
    markers, first, second, rest = zip(*((*line.split(maxsplit=3), "?", "?", "?")[:4] for line in lines), strict=True)
    if (values := _numbers(list(rest), samples)) is None:
        marker = next(marker for marker, own in zip(markers, rest, strict=True) if _numbers([own], samples) is None)
        raise InputError(f"{path} does not have three likelihoods from 0 to 1 for each sample at {marker[:80]}")
    logs = likelihoods.normalised(likelihoods.log10(likelihoods.from_stored(values.take(columns, axis=1))))
    chrom, pos = np.array([_place(marker) for marker in markers], object).T
    alleles = np.array([[_BASES.get(allele, allele) for allele in own] for own in (first, second)], object).T
    calls, polyploid = likelihoods.most_likely(logs), np.zeros(len(lines), bool)
    stored = likelihoods.to_stored(logs, calls)
    return Batch(chrom, pos.astype(np.int64), np.array(markers, object), alleles, calls, polyploid, stored)


def _read(path: Path, samples: int, ranges: Sequence[range], columns: NDArray) -> Iterator[Batch]:
    with open_text(path) as file:
        lines, row = _lines(file), -1
        for rows in ranges:
            if len(own := list(islice(lines, rows.start - row, rows.stop - row))) < len(rows):
                raise InputError(f"{path} has changed")
            row = rows.stop
            yield _batch(path, own, samples, columns)


class Beagle(Source):
    fields = ("GL",)

    def __init__(self, path: Path) -> None:
        self.files = [path]
        with open_text(path) as file:
            names = next(_lines(file), "").split()[3:]
        self.sample_ids = names[::3]
        if not names or not self.sample_ids == names[1::3] == names[2::3]:
            raise InputError(f"{path} needs a header of marker, allele1, allele2 and each sample's ID three times")

    def surveys(self, plan: Any) -> list[Callable[[], Any]]:
        return [partial(_survey, self.files[0])]

    def segments(self, surveys: list[Any]) -> list[Segment]:
        length, contigs = surveys[0]
        return [Segment(length, contigs, 2, False, lambda _: partial(_read, self.files[0], len(self.sample_ids)))]
