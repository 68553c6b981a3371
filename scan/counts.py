"""Allele counts per generation, a block of SNPs at a time: the form that every input takes on a worker."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..genotypes.ploidy import autosomal
from ..genotypes.store import GenotypeStore


class Counts(NamedTuple):
    sample_size: NDArray  # alleles [SNP, sampled generation], oldest first
    count: NDArray  # of the effect allele
    missing: NDArray  # [SNP], from 0 to 1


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


def count_alleles(calls: NDArray, diploid: NDArray, group: NDArray, groups: int) -> tuple[NDArray, ...]:
    """Called alleles and alternate alleles [variant, group], and called samples [variant].

    A pseudohaploid sample gives one allele, and none for a stray heterozygote. A sample in group -1 gives none.
    """
    order = np.argsort(group, kind="stable")[(group < 0).sum() :]
    starts = np.searchsorted(group[order], np.arange(groups + 1))
    diploid = diploid[order, None]
    reference, alternate = np.empty((2, groups, len(calls)), np.int32)
    called = np.empty(len(calls), np.int32)
    pairs, step = calls.view(np.uint16)[..., 0], max(64, 2**18 // len(order))
    for start in range(0, len(calls), step):
        here = slice(start, start + step)
        # With samples as rows, a generation's sum is over whole vectors of SNPs.
        piece = pairs[here].T[order].copy().view(np.int8)
        copies = [(piece == allele).view(np.uint16) for allele in (0, 1)]
        copies = [((both * np.uint16(257)) >> 8).astype(np.uint8) for both in copies]
        copies = [np.where(diploid, own, (own > 0) & (other == 0)) for own, other in (copies, copies[::-1])]
        called[here] = ((copies[0] | copies[1]) > 0).sum(axis=0, dtype=np.int32)
        for total, own in zip((reference, alternate), copies, strict=True):
            total[:, here] = np.add.reduceat(own, starts[:-1], axis=0, dtype=np.int32)
    return (reference + alternate).T, alternate.T, called


@dataclass(frozen=True)
class GenotypeBlock:
    store: GenotypeStore
    rows: slice
    diploid: NDArray  # [sample]
    column: NDArray  # [sample]: its generation's place among the sampled ones, or -1 to leave it out

    def sites(self) -> Sites:
        contigs = self.store.read("contig_id").astype(object)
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
        chunks = [count_alleles(calls, self.diploid, column, column.max() + 1) for calls in self.store.calls(self.rows)]
        sample_size, count, called = map(np.concatenate, zip(*chunks, strict=True))
        samples = (column >= 0).sum()
        return Counts(sample_size, count, (samples - called) / samples)

    def counts(self) -> Counts:
        return self._count(self.column)

    def shuffled(self, seed: tuple[int, ...]) -> Counts:
        # One shuffle for the whole genome, as in the paper, so that linkage is kept.
        column, used = self.column.copy(), self.column >= 0
        column[used] = np.random.default_rng(seed).permutation(column[used])
        return self._count(column)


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
        effect = counts.count.sum(axis=1)
        other = counts.sample_size.sum(axis=1) - effect
        for n, d in zip(counts.sample_size.T, counts.count.T, strict=True):
            d[:] = random.hypergeometric(effect, other, n)
            effect, other = effect - d, other - (n - d)
        return counts
