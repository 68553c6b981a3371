"""Uncertain dates: the generations that a SNP's alleles may really be from.

A scan keeps counts and not genotypes, so the alleles of one generation are taken to be exchangeable.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from ..reading.covariate_sums import CovariateSums
from ..store import Model
from ..timeline import to_generations
from .fitted import Fitted

# A sample may belong where a path says that its allele is absent.
_LEAST_FREQUENCY = 1e-3


def date_chances(model: Model, date_bp: NDArray, date_sd: NDArray, alleles: NDArray) -> NDArray | None:
    """[sampled generation, generation], oldest first: the chance that an allele dated to the one is from the other.

    The arguments have an entry for each sample or group of them. None if every date is exact.
    """
    years, generations = model.options.generation_time, model.every_generation
    if not (uncertain := (date_sd > 0) & (date_bp > 0)).any():
        return None
    dated = to_generations(date_bp, years)
    edges = years * np.r_[generations[0] + 1, generations]
    chances = -np.diff(ndtr((edges - date_bp[uncertain, None]) / date_sd[uncertain, None]), axis=1)
    # Errors spread the dates out. Taking the other samples' dates as each one's prior draws them back together.
    crowd = alleles[uncertain, None] * chances
    chances *= np.maximum(crowd.sum(axis=0) - crowd, 0) + 1 / len(generations)
    chances *= (alleles[uncertain] / chances.sum(axis=1))[:, None]
    total, place = np.zeros((len(model.generations), len(generations))), np.searchsorted(-model.generations, -dated)
    np.add.at(total, place[uncertain], chances)
    np.add.at(total, (place[~uncertain], generations[0] - dated[~uncertain]), alleles[~uncertain])
    return total / np.maximum(total.sum(axis=1, keepdims=True), 1e-300)


def _deal(random: np.random.Generator, alleles: NDArray, weights: NDArray) -> NDArray:
    """Each row's alleles among the columns. A fractional count goes in equal pieces of at most one."""
    pieces = np.ceil(alleles)
    dealt = random.multinomial(pieces.astype(int), weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))
    return dealt * (alleles / np.maximum(pieces, 1))[:, None]


def _regrouped(sums: CovariateSums, n: NDArray, d: NDArray) -> CovariateSums:
    """Once n and d [sampled generation, generation] have moved. What was between generations is now within them."""
    before, sizes = sums.delta.cumsum(axis=0, dtype=float), n.sum(axis=0)
    after, called = n.T @ before / np.maximum(sizes, 1e-300)[:, None], np.flatnonzero(sizes)
    delta = np.zeros_like(after)
    delta[called[1:]] = np.diff(after[called], axis=0)
    u = sums.u + d.sum(axis=1) @ before - d.sum(axis=0) @ after
    return CovariateSums(delta, u, sums.w + (n.sum(axis=1) * before.T) @ before - (sizes * after.T) @ after, sums.v)


def redate(
    random: np.random.Generator, model: Model, chances: NDArray, snp: Fitted, paths: NDArray
) -> tuple[NDArray, NDArray, CovariateSums | None]:
    """The SNP's data [draw, generation], with the dates drawn from their posterior given each of the `paths`."""
    shift, times = np.zeros(len(paths)), model.generations[0] - model.generations
    if snp.covariates:
        shift[times] = snp.covariates.delta @ snp.loadings
    # An allele takes its covariates with it.
    own = shift.cumsum()[times, None] - shift.cumsum()
    sample_size, count, sums = [], [], []
    for path in paths.T:
        frequency = np.clip(path + own, _LEAST_FREQUENCY, 1 - _LEAST_FREQUENCY)
        d = _deal(random, snp.allele_count, chances * frequency)
        n = d + _deal(random, snp.sample_size - snp.allele_count, chances * (1 - frequency))
        sample_size.append(n.sum(axis=0))
        count.append(d.sum(axis=0))
        sums += [_regrouped(snp.covariates, n, d)] if snp.covariates else []
    stacked = CovariateSums(*(np.array(x, np.float32) for x in zip(*sums, strict=True))) if sums else None
    return np.array(sample_size), np.array(count), stacked
