"""Principal components of samples that differ widely in how many of their calls are missing.

The relationship matrix is used without its diagonal, which would otherwise give components to the best covered and
the pseudohaploid samples. An eigenvector's entry then scales with the sample's call rate, so it is divided by that.
The matrix is never formed: a block Krylov method needs only a few passes over a thinned set of SNPs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .dosages import NO_CALL, frequencies

_SPARE_VECTORS, _PASSES = 6, 6
# smartpca's default.
OUTLIER_SDS = 6
# With fewer, errors are too far from normal to judge a sample by.
_LEAST_CALLS = 100


class Components(NamedTuple):
    scores: NDArray  # [sample, component]; NaN for a sample with no calls
    errors: NDArray  # their standard errors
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


def _standardised(dosages: NDArray, frequency: NDArray) -> Iterator[tuple[slice, NDArray]]:
    """Some SNPs at a time, and their values [SNP, sample], which are 0 for no call."""
    step = max(1, 2**20 // dosages.shape[1])
    for start in range(0, len(dosages), step):
        snps = slice(start, start + step)
        p = frequency[snps, None].astype(np.float32)
        x = dosages[snps] - 2 * p
        x *= dosages[snps] != NO_CALL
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
    snps, frequency = len(dosages), frequencies(dosages)[1]
    skew = (1 - 2 * frequency) / np.sqrt(frequency * (1 - frequency))
    diagonal, called, excess = np.zeros((3, dosages.shape[1]))
    for snps_here, x in _standardised(dosages, frequency):
        diagonal += np.einsum("ij,ij->j", x, x)
        called += np.count_nonzero(dosages[snps_here] != NO_CALL, axis=0)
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
    return Components(scale * vectors / rate, scale * errors, excess / called, excess_error, called, snps)


def project(dosages: NDArray, scores: NDArray) -> tuple[NDArray, NDArray]:
    """Refine `scores` [sample, component] with more SNPs: sums whose ratio gives new scores, up to a scale.

    Each sample is placed by the loadings that the other samples give. A SNP's loading grows with its call rate, so
    that is what the second sum counts.
    """
    (rate, frequency), scores = frequencies(dosages), scores.astype(np.float32)
    total, weight = np.zeros(scores.shape), np.zeros(len(scores))
    for snps, x in _standardised(dosages, frequency):
        total += x.T @ (x @ scores) - np.einsum("ij,ij->j", x, x)[:, None] * scores
        weight += rate[snps].astype(np.float32) @ (dosages[snps] != NO_CALL).astype(np.float32)
    return total, weight
