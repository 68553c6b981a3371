"""Genotype likelihoods, from each form that files give them in to the one that a store holds.

That is VCF's GL: log10 likelihoods [variant, sample, genotype] of 0, 1 and 2 alternate alleles, with the best at 0.
Three zeros are no data, and NaN means that the call is all there is. A haploid's middle likelihood is the mean of the
other two, with which a sum over Hardy-Weinberg proportions is the sum over one allele.

Functions here take the genotype as the first axis, which is several times quicker.
"""

import numpy as np
from numpy.typing import NDArray

from .packed import as_calls, as_pairs, is_called
from .source import MISSING

# VCF Zarr tells a missing float from other NaNs by its bits.
_NAN_BITS = 0x7F800001
# Certainty, as near as matters. Products of smaller likelihoods would leave float32's normal range.
_LEAST = np.float32(-20)
# Likelihoods that differ by less in log10 are equal ones, rounded.
_FLAT = 0.02
_CALLS = as_pairs(np.array([(0, 0), (0, 1), (1, 1), (MISSING, MISSING)]))


def log10(values: NDArray) -> NDArray:
    return np.log10(np.maximum(values, 10**_LEAST))


def from_depths(reference: NDArray, alternate: NDArray, error: float) -> NDArray:
    right, wrong, half = np.log10([1 - error, error, 0.5], dtype=np.float32)
    return np.array(
        [reference * right + alternate * wrong, (reference + alternate) * half, reference * wrong + alternate * right]
    )


def from_posteriors(probabilities: NDArray, frequency: NDArray) -> NDArray:
    """Divide out the prior, which would draw every poorly covered sample toward one frequency, whatever its date.

    The prior is Hardy-Weinberg at each variant's `frequency` or, where that is NaN, at the samples' mean.
    """
    # Until version 4.3, the specification asked for phred-scaled ones.
    if (phred := np.nansum(probabilities, axis=0) > 2).any():
        probabilities = np.where(phred, 10 ** (probabilities / -10), probabilities)
    half = np.nan_to_num(probabilities[1]) / 2
    alternate, total = half + probabilities[2], probabilities[0] + 2 * half + probabilities[2]
    mean = np.nansum(alternate, axis=1) / np.maximum(np.nansum(total, axis=1), 1e-6)
    f = np.clip(np.where(np.isnan(frequency), mean, frequency), 1e-4, 1 - 1e-4).astype(np.float32)[:, None]
    copies = np.where(np.isnan(probabilities[1]), np.float32(1), np.float32(2))
    prior = np.array([(1 - f) ** copies, np.broadcast_to(2 * f * (1 - f), copies.shape), f**copies])
    return log10(probabilities / prior)


def normalised(logs: NDArray) -> NDArray:
    """Log10 likelihoods with the best at 0, from any whose middle one is NaN for a haploid."""
    logs = np.maximum(logs, np.float32(-1e30))
    logs = np.maximum(logs - np.fmax(np.maximum(logs[0], logs[2]), logs[1]), _LEAST)
    if (haploid := np.isnan(logs[1]) & ~np.isnan(logs[0])).any():
        logs[1, haploid] = np.log10((10 ** logs[0, haploid] + 10 ** logs[2, haploid]) / 2)
    least = logs.min(axis=0)
    logs[:, least > -_FLAT] = 0
    logs[:, np.isnan(least)] = np.nan
    return logs


def has_data(logs: NDArray) -> NDArray:
    return logs.min(axis=0) < 0


def most_likely(logs: NDArray, otherwise: NDArray | None = None) -> NDArray:
    """The calls that the likelihoods favour. Where they are NaN, those of `otherwise`, or else none."""
    best = (logs[0] < 0).view(np.uint8) + ((logs[0] < 0) & (logs[1] < 0))
    pairs = _CALLS[best | 3 * (~has_data(logs)).view(np.uint8)]
    return as_calls(pairs if otherwise is None else np.where(np.isnan(logs[0]), as_pairs(otherwise), pairs))


def is_uncertain(logs: NDArray) -> NDArray:
    """Whether a second genotype has a hundredth of the likelihood of the best."""
    return (logs > -2).sum(axis=0) > 1


def to_stored(logs: NDArray, calls: NDArray) -> NDArray:
    unknown, stored = np.isnan(logs[0]), np.stack(tuple(logs), axis=-1)
    stored[unknown] = 0
    stored.view(np.uint32)[unknown & is_called(as_pairs(calls))] = _NAN_BITS
    return stored


def from_stored(stored: NDArray) -> NDArray:
    # The missing value is a signalling NaN, which arithmetic makes into an ordinary one.
    with np.errstate(invalid="ignore"):
        return np.add(np.moveaxis(stored, -1, 0), np.float32(0), order="C")


def linear(logs: NDArray, diploid: NDArray) -> NDArray:
    """The likelihoods themselves. A sample that is not `diploid` is taken to have one copy."""
    values = np.exp(logs * np.float32(np.log(10)))
    if not diploid.all():
        values[1] = np.where(diploid, values[1], (values[0] + values[2]) / 2)
    return values
