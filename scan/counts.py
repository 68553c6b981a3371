"""Allele counts per generation, a block of SNPs at a time: the form that every input takes on a worker."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..genotypes.ploidy import autosomal
from ..genotypes.store import GenotypeStore


class Counts(NamedTuple):
    sample_size: NDArray  # alleles [SNP, sampled generation], oldest first
    allele_count: NDArray  # of the effect allele
    missing: NDArray  # [SNP], from 0 to 1

    def totals(self, generations: slice = slice(None)) -> tuple[NDArray, NDArray]:
        """Each SNP's alleles and effect alleles, over these of the sampled generations."""
        n, d = (x[:, generations].sum(axis=1, dtype=np.int32) for x in (self.sample_size, self.allele_count))
        return n, d


class Sites(NamedTuple):
    chrom: NDArray
    pos: NDArray  # -1 if unknown
    id: NDArray
    other_allele: NDArray
    effect_allele: NDArray
    autosomal: NDArray
    biallelic: NDArray


class CountBlock(Protocol):
    def sites(self) -> Sites: ...

    def counts(self) -> Counts: ...

    def shuffled(self, seed: tuple[int, ...]) -> Counts:
        """The counts after the samples' dates are shuffled."""

    def shotgun_counts(self) -> Counts | None:
        """The counts of shotgun samples alone, if there are both those and capture samples."""


def _by_sample(calls: NDArray) -> NDArray:
    """A byte [sample, variant] for each call: its reference alleles, plus 16 times its alternate alleles."""
    codes, step = np.empty(calls.shape[1::-1], np.uint8), max(64, 2**17 // calls.shape[1])
    # Pieces that stay in the cache.
    for start in range(0, len(calls), step):
        piece = calls[start : start + step]
        halves = (piece == 1).view(np.uint16)[..., 0] << 4
        halves |= (piece == 0).view(np.uint16)[..., 0]
        halves += halves >> 8
        codes[:, start : start + step] = halves.astype(np.uint8).T
    return codes


def count_alleles(calls: NDArray, diploid: NDArray, group: NDArray, groups: int) -> tuple[NDArray, ...]:
    """Called alleles and alternate alleles [variant, group], and called samples [variant].

    A pseudohaploid sample gives one allele, and none for a stray heterozygote. A sample in group -1 gives none.
    """
    codes = _by_sample(calls)
    sample_size, count = np.zeros((2, groups, len(calls)), np.int32)
    called = np.zeros(len(calls), np.int32)
    for number, is_diploid in product(range(groups), (False, True)):
        members = np.flatnonzero((group == number) & (diploid == is_diploid))
        # Few enough samples at a time for their sums to fit in a byte.
        for start in range(0, len(members), 127):
            some = codes[members[start : start + 127]]
            reference, alternate = some & 15, some >> 4
            if is_diploid:
                alleles, present = reference + alternate, (some > 0).view(np.uint8)
            else:
                alleles = present = ((reference > 0) ^ (alternate > 0)).view(np.uint8)
                alternate = present & (alternate > 0).view(np.uint8)
            for total, own in ((sample_size[number], alleles), (count[number], alternate), (called, present)):
                total += own.sum(axis=0, dtype=np.uint8)
    return sample_size.T, count.T, called


@dataclass(frozen=True)
class GenotypeBlock:
    store: GenotypeStore
    rows: slice
    diploid: NDArray  # [sample]
    column: NDArray  # [sample]: its generation's place among the sampled ones, or -1 to leave it out
    shotgun: NDArray  # [sample]

    def sites(self) -> Sites:
        self.store.verify(self.rows)
        contigs = self.store.read("contig_id")
        contig, pos, ids, alleles = (
            self.store.read(f"variant_{name}", self.rows) for name in ("contig", "position", "id", "allele")
        )
        biallelic = (alleles[:, 2:] == "").all(axis=1)
        other, effect = alleles[:, 0], alleles[:, 1].copy()
        effect[~biallelic] = [",".join(filter(None, row)) for row in alleles[~biallelic, 1:]]
        unnamed = np.flatnonzero(ids == ".")
        ids[unnamed] = [f"{contigs[contig[row]]}:{pos[row]}:{other[row]}:{effect[row]}" for row in unnamed]
        return Sites(contigs[contig], pos, ids, other, effect, autosomal(contigs)[contig], biallelic)

    def _count(self, column: NDArray) -> Counts:
        chunks = [
            count_alleles(calls, self.diploid, column, self.column.max() + 1)
            for calls in self.store.chunks("call_genotype", self.rows)
        ]
        sample_size, count, called = map(np.concatenate, zip(*chunks, strict=True))
        samples = (column >= 0).sum()
        return Counts(np.ascontiguousarray(sample_size), np.ascontiguousarray(count), (samples - called) / samples)

    def counts(self) -> Counts:
        return self._count(self.column)

    def shuffled(self, seed: tuple[int, ...]) -> Counts:
        # One shuffle for the whole genome, as in the paper, so that linkage is kept.
        column, used = self.column.copy(), self.column >= 0
        column[used] = np.random.default_rng(seed).permutation(column[used])
        return self._count(column)

    def shotgun_counts(self) -> Counts | None:
        mixed = len(np.unique(self.shotgun[self.column >= 0])) > 1
        return self._count(np.where(self.shotgun, self.column, -1)) if mixed else None


@dataclass(frozen=True)
class TableBlock:
    """Rows of a count table, by SNP within the block and by sampled generation."""

    names: Sites
    first: int  # the block's first SNP
    cell: NDArray  # SNP times `generations`, plus the generation's place
    sample_size: NDArray
    count: NDArray
    generations: int
    best_covered: int  # the most alleles that any SNP of the table has

    def sites(self) -> Sites:
        return self.names

    def counts(self) -> Counts:
        shape = (len(self.names.id), self.generations)
        n, d = (
            np.bincount(self.cell, values, shape[0] * shape[1]).reshape(shape).astype(np.int32)
            for values in (self.sample_size, self.count)
        )
        return Counts(n, d, (self.best_covered - n.sum(axis=1)) / self.best_covered)

    def shuffled(self, seed: tuple[int, ...]) -> Counts:
        # A table has no individuals, so each SNP's alleles are dealt out again among its generations.
        counts, random = self.counts(), np.random.default_rng((*seed, self.first))
        alleles, effect = counts.totals()
        other = alleles - effect
        for n, d in zip(counts.sample_size.T, counts.allele_count.T, strict=True):
            d[:] = random.hypergeometric(effect, other, n)
            effect, other = effect - d, other - (n - d)
        return counts

    def shotgun_counts(self) -> None:
        return None
