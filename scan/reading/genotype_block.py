"""Counts from a block of a genotype store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...genotypes.chromosomes import kinds, two_copies
from ...genotypes.packed import as_calls, as_pairs, is_called
from ...genotypes.site_choice import SiteChoice
from ...genotypes.store import GenotypeStore, Rows
from .alleles import count_alleles, sample_alleles
from .counts import MULTIALLELIC, POLYPLOID, Counts, Sites, judged_sites
from .covariate_sums import CovariateSums, covariate_sums
from .expected_alleles import Pilot, expected_alleles


class Members(NamedTuple):
    """The samples of a store that a scan uses. The arrays have an entry for each."""

    columns: NDArray  # ascending
    place: NDArray  # of its generation among the sampled ones
    generations: NDArray  # the sampled ones
    diploid: NDArray  # on the autosomes
    sex: NDArray
    shotgun: NDArray
    covariates: NDArray | None = None  # [sample, covariate]


class _Run(NamedTuple):
    """Some samples' data at consecutive variants that are on one kind of chromosome."""

    kind: str
    calls: NDArray
    likelihoods: NDArray | None  # of all the store's samples
    columns: NDArray


def _through_samples(
    run: _Run, diploid: NDArray, place: NDArray, generations: NDArray, x: NDArray | None
) -> Iterator[Counts]:
    """Counts of some SNPs at a time, by way of each sample's alleles, which likelihoods and covariates need."""
    order = np.argsort(place, kind="stable")
    edges, step = np.searchsorted(place[order], range(len(generations) + 1)), min(2**10, 2**23 // len(place))
    for first in range(0, len(run.calls), step):
        rows = slice(first, first + step)
        alleles, dtype = sample_alleles(run.calls[rows], diploid, order), "int32"
        if run.likelihoods is not None:
            pilot, dtype = Pilot(edges, generations), "float32"
            alleles = expected_alleles(run.likelihoods[rows], run.columns[order], alleles, diploid[order], pilot)
        n, d = alleles
        totals = np.array([alleles[:, start:stop].sum(axis=1, dtype=dtype) for start, stop in pairwise(edges)])
        missing = (n == 0).sum(axis=0, dtype=np.int32) / len(n)
        sums = None if x is None else covariate_sums(n, d, x[order], edges)
        yield Counts(totals[:, 0].T, totals[:, 1].T, missing, sums)


def _joined(pieces: Sequence[Counts]) -> Counts:
    n, d, missing, sums = zip(*pieces, strict=True)
    covariates = CovariateSums(*map(_stacked, zip(*sums, strict=True))) if sums[0] else None
    return Counts(_stacked(n), _stacked(d), _stacked(missing), covariates)


def _stacked(parts: Sequence[NDArray]) -> NDArray:
    """Joined in C order, whatever their own."""
    return np.concatenate(parts, out=np.empty((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype))


@dataclass(frozen=True)
class GenotypeBlock:
    store: GenotypeStore
    rows: Rows
    members: Members
    choice: SiteChoice

    def sites(self) -> Sites:
        self.store.verify(self.rows)
        contigs = self.store.read("contig_id")
        contig, pos, ids, alleles = (
            self.store.take(f"variant_{name}", self.rows) for name in ("contig", "position", "id", "allele")
        )
        faults = {MULTIALLELIC: (many := (alleles[:, 2:] != "").any(axis=1))}
        if "variant_polyploid" in self.store:
            faults[POLYPLOID] = self.store.take("variant_polyploid", self.rows)
        other, effect = alleles[:, 0], alleles[:, 1].copy()
        effect[many] = [",".join(filter(None, row)) for row in alleles[many, 1:]]
        unnamed = np.flatnonzero(ids == ".")
        ids[unnamed] = [f"{contigs[contig[row]]}:{pos[row]}:{other[row]}:{effect[row]}" for row in unnamed]
        return judged_sites(self.choice, contigs, contig, pos, ids, other, effect, **faults)

    def _runs(self, columns: NDArray) -> Iterator[_Run]:
        store = self.store
        kind = kinds(store.read("contig_id"), self.choice.autosomes)
        for span, own in store.pieces(self.rows):
            calls, found = next(store.chunks("call_genotype", span))[own], store.read("variant_contig", span)
            stored = next(store.chunks("call_GL", span))[own] if store.has_likelihoods else None
            if len(columns) < calls.shape[1]:
                calls = as_calls(as_pairs(calls).take(columns, axis=1))
            starts = np.flatnonzero((own_kind := kind[found[own]])[1:] != own_kind[:-1]) + 1
            for start, stop in pairwise([0, *starts, len(calls)]):
                yield _Run(own_kind[start], calls[start:stop], None if stored is None else stored[start:stop], columns)

    def _count(self, place: NDArray, covariates: NDArray | None = None) -> Counts:
        """With these places for the members, or -1 to leave one out."""
        members, used = self.members, place >= 0
        pieces: list[Counts] = []
        for run in self._runs(members.columns[used]):
            diploid = (members.diploid & two_copies(run.kind, members.sex))[used]
            if covariates is None and run.likelihoods is None:
                n, d, called = count_alleles(run.calls, diploid, place[used], len(members.generations))
                pieces.append(Counts(n, d, (len(diploid) - called) / len(diploid)))
            else:
                pieces += _through_samples(run, diploid, place[used], members.generations, covariates)
        return _joined(pieces)

    def calls_by_sample(self) -> NDArray:
        """How many of the variants each member has a call at."""
        return np.sum([is_called(as_pairs(run.calls)).sum(axis=0) for run in self._runs(self.members.columns)], axis=0)

    def counts(self) -> Counts:
        return self._count(self.members.place, self.members.covariates)

    def shuffled(self, seed: tuple[int, ...]) -> Counts:
        # One shuffle for the whole genome, as in the paper, so that linkage is kept. A sample keeps its covariates.
        return self._count(np.random.default_rng(seed).permutation(self.members.place), self.members.covariates)

    def shotgun_counts(self) -> Counts | None:
        shotgun = self.members.shotgun
        return self._count(np.where(shotgun, self.members.place, -1)) if shotgun.any() and not shotgun.all() else None
