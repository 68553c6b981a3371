"""Allele counts per generation, a block of SNPs at a time: the form that every input takes on a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ...genotypes.site_choice import NOT_AUTOSOMAL, NOT_TRANSVERSION, SiteChoice
from .covariate_sums import CovariateSums

MULTIALLELIC, POLYPLOID = "multiallelic", "polyploid"


class Counts(NamedTuple):
    sample_size: NDArray  # alleles [SNP, sampled generation], oldest first
    allele_count: NDArray  # of the effect allele
    missing: NDArray  # [SNP], from 0 to 1
    covariates: CovariateSums | None = None

    def totals(self, generations: slice = slice(None)) -> tuple[NDArray, NDArray]:
        """Each SNP's alleles and effect alleles, over these of the sampled generations."""
        n, d = (x[:, generations].sum(axis=1, dtype=x.dtype) for x in (self.sample_size, self.allele_count))
        return n, d


class Sites(NamedTuple):
    chrom: NDArray
    pos: NDArray  # -1 if unknown
    id: NDArray
    other_allele: NDArray
    effect_allele: NDArray
    excluded: NDArray  # the status of a site that is not fitted whatever its counts, or else ""


def judged_sites(
    choice: SiteChoice,
    contigs: Sequence[str] | NDArray,
    contig: NDArray,
    pos: NDArray,
    ids: NDArray,
    other: NDArray,
    effect: NDArray,
    **faults: NDArray,
) -> Sites:
    """Sites whose `contig` indexes `contigs`. `faults` are the statuses that their reader gives to some."""
    failed = {
        NOT_AUTOSOMAL: choice.off_chromosomes(list(contigs))[contig],
        **faults,
        NOT_TRANSVERSION: choice.off_alleles(other, effect),
    }
    return Sites(np.asarray(contigs, object)[contig], pos, ids, other, effect, first_failed(failed, ""))


def first_failed(failed: dict[str, NDArray], otherwise: str) -> NDArray:
    """For each SNP, the first status that applies."""
    tests = np.array(list(failed.values()))
    return np.array([*failed, otherwise], object)[np.where(tests.any(axis=0), tests.argmax(axis=0), -1)]


class CountBlock(Protocol):
    def sites(self) -> Sites: ...

    def counts(self) -> Counts: ...

    def shuffled(self, seed: tuple[int, ...]) -> Counts:
        """The counts after the samples' dates are shuffled."""

    def shotgun_counts(self) -> Counts | None:
        """The counts of shotgun samples alone, if there are both those and capture samples."""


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
