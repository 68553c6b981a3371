"""The dosages of common SNPs, which principal components are made from."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .chromosomes import AUTOSOME, kinds
from .packed import as_pairs
from .site_choice import SiteChoice
from .source import MISSING, NO_ALLELE
from .store import GenotypeStore, Rows

NO_CALL = 3
LEAST_MAF = 0.05
_LEAST_CALL_RATE = 0.1
_MOST_SNPS, _MOST_DOSAGES = 20_000, 2**29
# Of a larger store, evenly spaced parts with this many calls are read.
MOST_CALLS = 2**32


def evenly(values: NDArray, most: int) -> NDArray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def frequencies(dosages: NDArray) -> tuple[NDArray, NDArray]:
    """Each SNP's call rate and allele frequency."""
    called = np.count_nonzero(dosages != NO_CALL, axis=1)
    total = dosages.sum(axis=1, dtype=np.int32) - NO_CALL * (dosages.shape[1] - called)
    return called / dosages.shape[1], total / np.maximum(2 * called, 1)


def _dosage_table() -> NDArray:
    """The dosage of every call, by its 16-bit word. A haploid or half-missing call stands for both copies."""
    table = np.full(2**16, NO_CALL, np.uint8)
    for call in product((0, 1, MISSING, NO_ALLELE), repeat=2):
        if known := [allele for allele in call if allele >= 0]:
            table[as_pairs(np.array(call))] = known[0] + known[-1]
    return table


class Dosages(NamedTuple):
    """Reads dosages [SNP, sample] of 0, 1, 2 or NO_CALL for some samples of a store."""

    store: GenotypeStore
    columns: NDArray
    choice: SiteChoice

    def autosomal(self, rows: Rows) -> NDArray:
        rows, kind = np.asarray(rows, int), kinds(self.store.read("contig_id"), self.choice.autosomes)
        return rows[(kind == AUTOSOME)[self.store.read("variant_contig")[rows]]]

    def common(self, rows: NDArray) -> Iterator[tuple[NDArray, int]]:
        """A chunk of the store at a time: the common SNPs among these rows, and how many rows were read."""
        store, table = self.store, _dosage_table()
        store.verify(rows)
        for span, own in store.pieces(rows):
            pairs = as_pairs(next(store.chunks("call_genotype", span)))[own]
            dosages = table[pairs if pairs.shape[1] == len(self.columns) else pairs.take(self.columns, axis=1)]
            rate, frequency = frequencies(dosages)
            usable = (rate >= _LEAST_CALL_RATE) & (np.minimum(frequency, 1 - frequency) >= LEAST_MAF)
            usable &= ~self.choice.off_alleles(*store.read("variant_allele", span)[own, :2].T)
            yield dosages[usable], len(dosages)

    def thinned(self, rows: NDArray) -> NDArray:
        """Evenly spaced common SNPs among these rows, few enough to hold in memory."""
        size, most = self.store.chunk_size, min(_MOST_SNPS, _MOST_DOSAGES // len(self.columns))
        chunks = evenly(np.unique(rows // size), MOST_CALLS // (size * len(self.store.read("sample_id"))))
        rows = evenly(rows[np.isin(rows // size, chunks)], 3 * most)
        pieces = (evenly(dosages, -(-most * read // len(rows))) for dosages, read in self.common(rows))
        return np.concatenate([np.empty((0, len(self.columns)), np.uint8), *pieces])
