"""Principal components of samples that differ widely in how many of their calls are missing.

The relationship matrix is used without its diagonal, which would otherwise give components to the best covered and
the pseudohaploid samples. An eigenvector's entry then scales with the sample's call rate, so it is divided by that.
The matrix is never formed: a block Krylov method needs only a few passes over a thinned set of SNPs.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .chromosomes import AUTOSOME, kinds
from .cohort import Cohort
from .packed import as_pairs
from .source import MISSING, NO_ALLELE
from .store import Rows

_MOST_SNPS, _MOST_DOSAGES = 20_000, 2**29
# Of a larger store, evenly spaced chunks with this many calls are read.
_MOST_CALLS = 2**32
_LEAST_MAF, _LEAST_CALL_RATE = 0.05, 0.1
_SPARE_VECTORS, _PASSES = 6, 6
_NO_CALL = 3
# smartpca's default.
OUTLIER_SDS = 6
# With fewer, errors are too far from normal to judge a sample by.
_LEAST_CALLS = 100


class Components(NamedTuple):
    scores: NDArray  # [sample, component]; NaN for a sample with no calls
    errors: NDArray  # their standard errors
    eigenvalues: NDArray  # per SNP
    # How many more of the rarer alleles a sample has than the rest, and its standard error. It shows a lone sample
    # of other ancestry, which shares nothing with any other and so is in no component.
    rare_excess: NDArray
    rare_excess_error: NDArray
    called: NDArray  # [sample]
    snps: int

    def distances(self) -> NDArray:
        """Each sample's furthest departure from the median, in robust standard deviations. NaN if it has few calls."""
        values, errors = np.c_[self.scores, self.rare_excess], np.c_[self.errors, self.rare_excess_error]
        departure = values - np.nanmedian(values, axis=0)
        spread = 1.4826 * np.nanmedian(np.abs(departure), axis=0)
        # Poor coverage alone must not make an outlier.
        between = np.maximum(spread**2 - np.nanmedian(errors, axis=0) ** 2, 0)
        sds = departure / np.sqrt(between + errors**2)
        return np.where(self.called >= _LEAST_CALLS, np.c_[np.abs(sds[:, :-1]), sds[:, -1]].max(axis=1), np.nan)


def _evenly(values: NDArray, most: int) -> NDArray:
    return values[np.linspace(0, len(values) - 1, min(most, len(values))).astype(int)]


def _frequencies(dosages: NDArray) -> tuple[NDArray, NDArray]:
    """Each SNP's call rate and allele frequency."""
    called = np.count_nonzero(dosages != _NO_CALL, axis=1)
    total = dosages.sum(axis=1, dtype=np.int32) - _NO_CALL * (dosages.shape[1] - called)
    return called / dosages.shape[1], total / np.maximum(2 * called, 1)


def _dosage_table() -> NDArray:
    """The dosage of every call, by its 16-bit word. A haploid or half-missing call stands for both copies."""
    table = np.full(2**16, _NO_CALL, np.uint8)
    for call in product((0, 1, MISSING, NO_ALLELE), repeat=2):
        if known := [allele for allele in call if allele >= 0]:
            table[as_pairs(np.array(call))] = known[0] + known[-1]
    return table


def _thinned(cohort: Cohort, rows: Rows | None) -> Iterator[NDArray]:
    """Dosages [SNP, sample] of common autosomal SNPs, a chunk of the store at a time."""
    store, table, most = cohort.store, _dosage_table(), min(_MOST_SNPS, _MOST_DOSAGES // len(cohort.columns))
    autosomal = kinds(store.read("contig_id"), cohort.sites.autosomes) == AUTOSOME
    rows = np.asarray(range(store.variants) if rows is None else rows, int)
    rows = rows[autosomal[store.read("variant_contig")[rows]]]
    chunks = np.unique(rows // store.chunk_size)
    chunks = _evenly(chunks, _MOST_CALLS // (store.chunk_size * len(store.read("sample_id"))))
    rows = rows[np.isin(rows // store.chunk_size, chunks)]
    store.verify(rows := _evenly(rows, 3 * most))
    for span, own in store.pieces(rows):
        pairs = as_pairs(next(store.chunks("call_genotype", span)))[own]
        dosages = table[pairs if pairs.shape[1] == len(cohort.columns) else pairs.take(cohort.columns, axis=1)]
        rate, frequency = _frequencies(dosages)
        common = np.flatnonzero((rate >= _LEAST_CALL_RATE) & (np.minimum(frequency, 1 - frequency) >= _LEAST_MAF))
        yield dosages[_evenly(common, -(-most * len(dosages) // len(rows)))]


def _standardised(dosages: NDArray, frequency: NDArray) -> Iterator[tuple[slice, NDArray]]:
    """Some SNPs at a time, and their values [SNP, sample], which are 0 for no call."""
    step = max(1, 2**20 // dosages.shape[1])
    for start in range(0, len(dosages), step):
        snps = slice(start, start + step)
        p = frequency[snps, None].astype(np.float32)
        x = dosages[snps] - 2 * p
        x *= dosages[snps] != _NO_CALL
        x /= 2 * np.sqrt(p * (1 - p))
        yield snps, x


def _eigenvectors(dosages: NDArray, frequency: NDArray, diagonal: NDArray, count: int) -> tuple[NDArray, NDArray]:
    def times(vectors: NDArray) -> NDArray:
        single = vectors.astype(np.float32)
        return sum((x.T @ (x @ single) for _, x in _standardised(dosages, frequency)), -diagonal[:, None] * vectors)

    samples, width = len(diagonal), count + _SPARE_VECTORS
    basis, images = np.empty((2, samples, 0))
    new = np.random.default_rng(0).normal(size=(samples, width))
    for _ in range(min(_PASSES, -(-samples // width))):
        new = np.linalg.qr(np.c_[basis, new])[0][:, basis.shape[1] :]
        basis, images = np.c_[basis, new], np.c_[images, (new := times(new))]
    values, vectors = np.linalg.eigh(basis.T @ images)
    best = np.argsort(-values)[: min(count, (values > 0).sum())]
    return values[best], basis @ vectors[:, best]


def decompose(dosages: NDArray, count: int) -> Components:
    """From dosages [SNP, sample] of 0, 1 or 2, and 3 for no call."""
    snps, frequency = len(dosages), _frequencies(dosages)[1]
    skew = (1 - 2 * frequency) / np.sqrt(frequency * (1 - frequency))
    diagonal, called, excess = np.zeros((3, dosages.shape[1]))
    for snps_here, x in _standardised(dosages, frequency):
        diagonal += np.einsum("ij,ij->j", x, x)
        called += np.count_nonzero(dosages[snps_here] != _NO_CALL, axis=0)
        excess += skew[snps_here].astype(np.float32) @ x
    called[called == 0] = np.nan
    # A diploid's calls vary half as much as a pseudohaploid's.
    variance = np.maximum(diagonal / called, 0.5)
    values, vectors = _eigenvectors(dosages, frequency, diagonal, count)
    # The sign of an eigenvector is arbitrary, and this choice of it is the same on every machine.
    vectors *= np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(axis=0)[None], 0))
    rate = called[:, None] / snps
    errors = np.sqrt(variance[:, None] * rate * (values + diagonal @ vectors**2)) / values / rate
    scale = np.sqrt(values / snps)
    excess_error = np.sqrt(variance * max(np.mean(skew**2), 1e-3) / called)
    return Components(
        scale * vectors / rate, scale * errors, values / snps, excess / called, excess_error, called, snps
    )


def principal_components(cohort: Cohort, count: int = 10, rows: Rows | None = None) -> Components | None:
    """Up to `count` components of a cohort, from these rows of its store or from all. None if no SNP will do."""
    dosages = np.concatenate([np.empty((0, len(cohort.columns)), np.uint8), *_thinned(cohort, rows)])
    return decompose(dosages, count) if len(dosages) else None
