"""The alleles that calls stand for. A pseudohaploid sample gives one, and none for a stray heterozygote."""

from itertools import product

import numpy as np
from numpy.typing import NDArray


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


def _alleles(codes: NDArray, diploid: bool) -> tuple[NDArray, NDArray]:
    reference, alternate = codes & 15, codes >> 4
    if diploid:
        return reference + alternate, alternate
    called = ((reference > 0) ^ (alternate > 0)).view(np.uint8)
    return called, called & (alternate > 0).view(np.uint8)


def sample_alleles(calls: NDArray, diploid: NDArray, order: NDArray) -> NDArray:
    """Called alleles and alternate alleles [2, sample, variant], with the samples in this order."""
    codes, alleles = _by_sample(calls), np.empty((2, len(order), len(calls)), np.uint8)
    for is_diploid in (False, True):
        places = np.flatnonzero(diploid[order] == is_diploid)
        for start in range(0, len(places), 127):
            own = places[start : start + 127]
            alleles[0, own], alleles[1, own] = _alleles(codes[order[own]], is_diploid)
    return alleles


def count_alleles(calls: NDArray, diploid: NDArray, group: NDArray, groups: int) -> tuple[NDArray, ...]:
    """Called alleles and alternate alleles [variant, group], and called samples [variant]. Group -1 is left out."""
    codes = _by_sample(calls)
    sample_size, count = np.zeros((2, groups, len(calls)), np.int32)
    called = np.zeros(len(calls), np.int32)
    for number, is_diploid in product(range(groups), (False, True)):
        members = np.flatnonzero((group == number) & (diploid == is_diploid))
        # Few enough samples at a time for their sums to fit in a byte.
        for start in range(0, len(members), 127):
            n, d = _alleles(codes[members[start : start + 127]], is_diploid)
            present = (n > 0).view(np.uint8) if is_diploid else n
            for total, own in ((sample_size[number], n), (count[number], d), (called, present)):
                total += own.sum(axis=0, dtype=np.uint8)
    return sample_size.T, count.T, called
