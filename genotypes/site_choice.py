"""Which variants of an input are used. Workers decide this, so it imports nothing heavy."""

import hashlib
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .chromosomes import AUTOSOME, bare, kinds
from .reading import Reading
from .regions import Regions, inside, read_regions
from .text import open_text

log = logging.getLogger(__name__)

NOT_CHOSEN, NOT_AUTOSOMAL, NOT_TRANSVERSION = "not_chosen", "not_autosomal", "not_transversion"

_TRANSVERSIONS = {pair for purine in "AG" for other in "CT" for pair in ((purine, other), (other, purine))}


def _with_places(names: Iterable[str]) -> frozenset[str]:
    """Names, and the CHROM:POS of those that a scan made up as CHROM:POS:REF:ALT."""
    return frozenset(form for name in names for form in (name, name.rsplit(":", 2)[0] if name.count(":") > 2 else name))


@lru_cache(1)
def _listed(path: Path, digest: str) -> frozenset[str]:
    """The first word of each line. A list can hold a million, so each worker reads it once instead of being sent it."""
    with open_text(path) as file:
        return _with_places(word[0] for line in file if (word := re.search(r'[^\s,;"]+', line)))


def none_chosen(variants: int, contigs: Sequence[str]) -> InputError:
    return InputError(f"none of the {variants:,} variants is chosen; their chromosomes are {', '.join(contigs[:30])}")


def chosen_rows(chosen: NDArray, contigs: Sequence[str]) -> NDArray:
    if not chosen.any():
        raise none_chosen(len(chosen), contigs)
    if not chosen.all():
        log.info("%s of %s variants are chosen", f"{chosen.sum():,}", f"{len(chosen):,}")
    return np.flatnonzero(chosen)


@dataclass(frozen=True)
class SiteChoice:
    regions: Regions
    excluded_regions: Regions
    snps: tuple[Path, str] | frozenset[str] | None  # a file and its digest, or names
    transversions: bool
    chromosomes: str
    autosomes: int | None

    @classmethod
    def of(cls, reading: Reading) -> "SiteChoice":
        snps: tuple[Path, str] | frozenset[str] | None
        if isinstance(reading.snps, str | PathLike):
            path = Path(reading.snps).absolute()
            snps = path, hashlib.sha256(path.read_bytes()).hexdigest()
        else:
            snps = None if reading.snps is None else _with_places(reading.snps)
        regions, excluded = read_regions(reading.regions), read_regions(reading.exclude_regions)
        return cls(regions, excluded, snps, reading.transversions, reading.chromosomes, reading.autosomes)

    @property
    def by_place(self) -> bool:
        """Whether regions or a list are given."""
        return bool(self.regions or self.excluded_regions) or self.snps is not None

    def describe(self) -> list[str]:
        """The regions and the list, if any, as text for a fingerprint."""
        spans = [{chrom: own[chrom].tolist() for chrom in sorted(own)} for own in (self.regions, self.excluded_regions)]
        snps = self.snps[1] if isinstance(self.snps, tuple) else self.snps and sorted(self.snps)
        return [repr([spans, snps])] if self.by_place else []

    def chosen(self, contigs: Sequence[str], contig: NDArray, pos: NDArray, ids: NDArray) -> NDArray:
        """Which variants are in the regions and the list. `contig` indexes `contigs`."""
        chosen, kind = np.ones(len(pos), bool), kinds(contigs, self.autosomes)
        for code in np.unique(contig) if self.regions or self.excluded_regions else ():
            rows, names = contig == code, {bare(contigs[code]), kind[code]}
            wanted = inside(self.regions, names, pos[rows]) if self.regions else True
            chosen[rows] = wanted & ~inside(self.excluded_regions, names, pos[rows])
        if self.snps is not None:
            listed = _listed(*self.snps) if isinstance(self.snps, tuple) else self.snps
            sites = zip(ids.tolist(), contig.tolist(), pos.tolist(), strict=True)
            chosen &= np.array([name in listed or f"{contigs[code]}:{at}" in listed for name, code, at in sites], bool)
        return chosen

    def off_chromosomes(self, contigs: Sequence[str]) -> NDArray:
        """Which contigs --chromosomes leaves out."""
        wanted = (AUTOSOME, "X", "XY") if self.chromosomes == "with-x" else (AUTOSOME,)
        return ~np.isin(kinds(contigs, self.autosomes), wanted) & (self.chromosomes != "all")

    def off_alleles(self, first: NDArray, second: NDArray) -> NDArray:
        """Which pairs of alleles --transversions leaves out."""
        if not self.transversions:
            return np.zeros(len(first), bool)
        return np.array(
            [(a.upper(), b.upper()) not in _TRANSVERSIONS for a, b in zip(first, second, strict=True)], bool
        )
