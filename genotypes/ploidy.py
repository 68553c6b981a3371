"""Tell pseudohaploid samples, which files store as homozygotes, from diploid ones.

The evidence is a sample's autosomal calls that carry the SNP's rarer allele. In a diploid most of them are
heterozygous, whatever the allele frequencies; in a pseudohaploid none are, bar strays.
"""

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .likelihoods import from_stored, has_data, most_likely
from .packed import is_called

EVIDENCE = ("heterozygous", "rare_homozygous", "called", "with_likelihoods")

_ENOUGH_CALLS = 20
_STRAY_SHARE = 0.1


def evidence(calls: NDArray, likelihoods: NDArray | None, use: NDArray) -> NDArray:
    """[EVIDENCE, sample]: how many calls in `use` are of each kind. Likelihoods overrule calls."""
    total = np.zeros((len(EVIDENCE), calls.shape[1]), np.int64)
    if likelihoods is not None:
        logs = from_stored(likelihoods)
        calls, total[-1] = most_likely(logs, calls), has_data(logs)[use].sum(axis=0)
    pairs = calls.view(np.uint16)[..., 0]
    # Pieces that stay in the cache, and whose sums fit in a byte.
    for start in range(0, len(pairs), 255):
        piece = pairs[start : start + 255][use[start : start + 255]]
        reference, alternate = piece == 0x0000, piece == 0x0101
        references, alternates = (np.bitwise_count(np.packbits(x, axis=1)).sum(axis=1) for x in (reference, alternate))
        rare = alternate
        rare[alternates > references] = reference[alternates > references]
        for row, found in enumerate(((piece == 0x0001) | (piece == 0x0100), rare, is_called(piece))):
            total[row] += found.view(np.uint8).sum(axis=0, dtype=np.uint8)
    return total


def decide(heterozygous: NDArray, rare_homozygous: NDArray, labelled: NDArray, choice: str) -> NDArray:
    """Each sample's ploidy, 1 or 2. Calls overrule the table's labels wherever there are enough of them."""
    if choice != "auto":
        return np.full(len(heterozygous), 1 if choice == "pseudohaploid" else 2, np.int8)
    informative = heterozygous + rare_homozygous
    called = np.where((heterozygous > 1) & (heterozygous > _STRAY_SHARE * informative), 2, 1)
    weak = informative < _ENOUGH_CALLS
    # A few thin samples hardly matter either way. It is when even the heterozygous ones are thin that SNPs are few.
    beyond_strays = heterozygous.sum() > max(1, 0.02 * informative.sum())
    if beyond_strays and weak[heterozygous > 0].mean() > 0.5 and (weak & (labelled == 0)).any():
        raise InputError(
            "there are heterozygous calls, but too few SNPs to tell diploid samples from pseudohaploid ones; "
            "give --ploidy, or a ploidy column in the sample table"
        )
    return np.where(weak & (labelled > 0), labelled, called).astype(np.int8)
