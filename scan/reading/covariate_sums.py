"""What the fitter needs to know of the covariates at each SNP: sums over the alleles that are called there.

With x a sample's covariates, n its alleles and d its effect alleles, and xbar the mean of x in its generation:

    u = sum d (x - xbar)        w = sum n (x - xbar) (x - xbar)'

So u / w is the regression of the allele on the covariates within generations, where time cannot confound it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class CovariateSums(NamedTuple):
    delta: NDArray  # [SNP, sampled generation, covariate]: xbar, less that of the last earlier generation with a call
    u: NDArray  # [SNP, covariate]
    w: NDArray  # [SNP, covariate, covariate]
    v: NDArray  # [SNP]: an allele's variance within generations

    def take(self, rows: NDArray | slice) -> "CovariateSums":
        return CovariateSums(*(values[rows] for values in self))


def _variance(n: NDArray, d: NDArray) -> NDArray:
    """From counts [generation, SNP]. The overall variance counts as one more allele, so that sparse SNPs have one."""
    frequency = d.sum(axis=0) / np.maximum(n.sum(axis=0), 1e-6)
    # A fractional count of under one allele says nothing of it.
    within = (d * (n - d) / np.maximum(n, 1) * (n > 1)).sum(axis=0)
    return np.maximum((within + frequency * (1 - frequency)) / (np.maximum(n - 1, 0).sum(axis=0) + 1), 1e-6)


def _steps(mean: NDArray, called: NDArray) -> NDArray:
    """Changes in `mean` [generation, covariate, SNP] from one generation with a call to the next."""
    steps, last = np.empty_like(mean), mean[called.argmax(axis=0), :, np.arange(mean.shape[2])].T.copy()
    for step, own, is_called in zip(steps, mean, called.astype(mean.dtype), strict=True):
        np.subtract(own, last, out=step)
        step *= is_called
        last += step
    return steps


def covariate_sums(n: NDArray, d: NDArray, x: NDArray, edges: NDArray) -> CovariateSums:
    """From n and d [sample, SNP] and x [sample, covariate], whose samples are in generations that start at `edges`."""
    (samples, covariates), n = x.shape, n.astype(np.float32, copy=False)
    terms = np.c_[np.ones(samples), x].astype(np.float32).T
    sums, count = np.empty((len(edges) - 1, *terms.shape[:1], n.shape[1]), np.float32), []
    u = np.zeros((covariates, n.shape[1]), np.float32)
    for own, (start, stop) in zip(sums, pairwise(edges), strict=True):
        np.matmul(terms[:, start:stop], n[start:stop], out=own)
        effect = terms[:, start:stop] @ d[start:stop].astype(np.float32, copy=False)
        count.append(effect[0].copy())
        u += effect[1:]
    sample_size, allele_count = sums[:, 0], np.array(count)
    mean = sums[:, 1:] / np.maximum(sample_size, 1e-30)[:, None]
    u -= np.einsum("ts,tks->ks", allele_count, mean)
    w = np.empty((n.shape[1], covariates, covariates), np.float32)
    row, column = np.triu_indices(covariates)
    squares = (terms[1 + row] * terms[1 + column]) @ n
    squares -= np.concatenate([np.einsum("ts,tks->ks", sums[:, 1 + k], mean[:, k:]) for k in range(covariates)])
    w[:, row, column] = w[:, column, row] = squares.T
    delta = _steps(mean, sample_size > 0).transpose(2, 0, 1)
    return CovariateSums(delta, u.T, w, _variance(sample_size, allele_count))
