"""The chance of each observation, given the allele's frequency p where and when it was made.

An allele is seen as the other one at the error rate e, so observations follow q = e + (1 - 2e) p. Scores and
information are with respect to eta = logit q.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, digamma, gammaln

_GENOTYPES = np.arange(3.0)[:, None]
# With an error rate of 0, one sample older than the allele would make every likelihood 0.
_LEAST_ERROR = 1e-12
_LEAST_OVERDISPERSION = 1e-8


class Kind(IntEnum):
    CALL = 0  # `count` of `n` alleles: 1 for a pseudohaploid call, 2 for a diploid one
    GROUP = 1  # `count` of `n` alleles, overdispersed
    READS = 2  # `count` of one individual's `n` reads
    LIKELIHOODS = 3  # of one individual's 0, 1 and 2 derived alleles


class Observations(NamedTuple):
    cell: NDArray
    date_bp: NDArray
    kind: NDArray
    n: NDArray
    count: NDArray  # type: ignore[assignment]
    likelihoods: NDArray  # [row, 3]


class Terms(NamedTuple):
    """A value for each row."""

    loglik: NDArray
    q: NDArray
    score: NDArray
    information: NDArray


def _binomial(q: NDArray, n: NDArray, count: NDArray) -> Terms:
    return Terms(count * np.log(q) + (n - count) * np.log1p(-q), q, count - n * q, n * q * (1 - q))


def _beta_binomial(q: NDArray, n: NDArray, count: NDArray, overdispersion: float) -> Terms:
    size = 1 / overdispersion - 1

    def score(q: NDArray) -> NDArray:
        a, b = size * q, size * (1 - q)
        return size * q * (1 - q) * (digamma(a + count) - digamma(a) - digamma(b + n - count) + digamma(b))

    loglik = betaln(size * q + count, size * (1 - q) + n - count) - betaln(size * q, size * (1 - q))
    here, step = score(q), 1e-4
    return Terms(loglik, q, here, np.maximum(here - score(q + step * q * (1 - q)), 0) / step)


def _genotypes(q: NDArray, logliks: NDArray) -> Terms:
    """Log-likelihoods [genotype, row], summed over Hardy-Weinberg proportions (the paper's equation 5)."""
    largest = logliks.max(axis=0)
    joint = np.exp(logliks - largest) * [(1 - q) ** 2, 2 * q * (1 - q), q**2]
    total = joint.sum(axis=0)
    mean = (joint * _GENOTYPES).sum(axis=0) / total
    variance = (joint * (_GENOTYPES - mean) ** 2).sum(axis=0) / total
    return Terms(np.log(total) + largest, q, mean - 2 * q, 2 * q * (1 - q) - variance)


class Likelihood:
    """Calls from one cell and date are pooled, and rows are sorted by kind."""

    def __init__(self, data: Observations) -> None:
        cell, date_bp, kind, n, count, likelihoods = data
        self.constant = float((gammaln(n + 1) - gammaln(count + 1) - gammaln(n - count + 1)).sum())
        keys = np.c_[kind, np.where(kind == Kind.CALL, -1, np.arange(len(kind))), cell, date_bp]
        _, first, row = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        pooled = np.bincount(row, n), np.bincount(row, count)
        self.data = Observations(cell[first], date_bp[first], kind[first], *pooled, likelihoods[first])
        spans = {kind: slice(*np.searchsorted(self.data.kind, [kind, kind + 1])) for kind in Kind}
        self._spans = {kind: rows for kind, rows in spans.items() if rows.stop > rows.start}
        # Half of the error of reads is their individual's and half each read's own. One read is then a
        # pseudohaploid call, and many reads from a misdated sample count as no more than a diploid one.
        self.error_share = np.where(self.data.kind == Kind.READS, 0.5, 1)
        with np.errstate(divide="ignore"):
            self._logliks = np.log(self.data.likelihoods[spans[Kind.LIKELIHOODS]].T)

    def _kind(self, kind: Kind, q: NDArray, error: float, overdispersion: float) -> Terms:
        n, count = self.data.n[self._spans[kind]], self.data.count[self._spans[kind]]
        if kind == Kind.READS:
            return _genotypes(q, _binomial(error / 2 + (1 - error) * _GENOTYPES / 2, n, count).loglik)
        if kind == Kind.LIKELIHOODS:
            return _genotypes(q, self._logliks)
        if kind == Kind.GROUP and overdispersion > _LEAST_OVERDISPERSION:
            return _beta_binomial(q, n, count, overdispersion)
        return _binomial(q, n, count)

    def terms(self, p: NDArray, error: float, overdispersion: float) -> Terms:
        """The log-likelihood is the sum of the rows' and `constant`."""
        error = max(error, _LEAST_ERROR)
        q = p + error * self.error_share * (1 - 2 * p)
        kinds = [self._kind(kind, q[rows], error, overdispersion) for kind, rows in self._spans.items()]
        return Terms(*map(np.concatenate, zip(*kinds, strict=True)))

    def residuals(self, p: NDArray, error: float, overdispersion: float) -> tuple[NDArray, NDArray]:
        """Derived alleles beyond those expected, and their variance. Both are shrunk for an overdispersed group."""
        terms = self.terms(p, error, 0)
        inflation = 1 + (self.data.kind == Kind.GROUP) * np.maximum(self.data.n - 1, 0) * overdispersion
        return terms.score / inflation, terms.information / inflation
