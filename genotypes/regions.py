"""Regions of a genome, typed as CHROM:START-END or listed in a BED file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .chromosomes import bare
from .text import open_text

_TYPED = re.compile(r"(?P<chrom>\S+):(?P<start>\d[\d,]{0,20})(-(?P<end>\d[\d,]{0,20}))?")
_BED = re.compile(r"(?P<chrom>[^\s,;]+)[\s,;]+(?P<start>\d{1,15})[\s,;]+(?P<end>\d{1,15})([\s,;].*)?")
_WHOLE = (0, 2**62)

# For each chromosome, [2, region]: ascending starts, and the furthest end so far. Both ends are included.
Regions = dict[str, NDArray]


def _bed_regions(path: Path) -> Iterator[tuple[str, int, int]]:
    with open_text(path) as file:
        lines = [(number, line.strip()) for number, line in enumerate(file, 1)]
    begun = False
    for number, line in lines:
        if found := _BED.fullmatch(line):
            begun = True
            yield found["chrom"], int(found["start"]) + 1, int(found["end"])
        elif begun and line.strip(",;") and not line.startswith("#"):
            raise InputError(f"{path}, line {number}: expected a chromosome, a start and an end")
    if not begun:
        raise InputError(f"{path} has no line with a chromosome, a start and an end")


def _typed_region(text: str) -> tuple[str, int, int]:
    if found := _TYPED.fullmatch(text.strip()):
        start, end = (int(position.replace(",", "")) for position in (found["start"], found["end"] or found["start"]))
        if start <= end <= _WHOLE[1]:
            return found["chrom"], start, end
    elif re.fullmatch(r"[\w.|-]+", text.strip()) and not text.endswith((".bed", ".txt", ".tsv", ".csv", ".gz")):
        return text, *_WHOLE
    raise InputError(f"the region {text!r} is not CHROM, CHROM:START-END or a BED file that exists")


def read_regions(given: Iterable[str | PathLike]) -> Regions:
    spans = defaultdict(list)
    for one in given:
        for chrom, *span in _bed_regions(Path(one)) if Path(one).is_file() else [_typed_region(str(one))]:
            spans[bare(chrom)].append(span)
    return {chrom: np.maximum.accumulate(np.array(sorted(own))).T for chrom, own in spans.items()}


def inside(regions: Regions, names: Iterable[str], pos: NDArray) -> NDArray:
    found = np.zeros(len(pos), bool)
    for starts, ends in (regions[name] for name in names if name in regions):
        last = np.searchsorted(starts, np.maximum(pos, 0), side="right") - 1
        found |= (last >= 0) & (pos <= ends[last])
    return found
