"""The paper's windows of 20 fitted SNPs in steps of 10, and their P-values."""

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import gammaincc

WIDTH, STEP = 20, 10
_WINDOWS_AT_ONCE = 2**14


def gamma_p(statistic: NDArray) -> NDArray:
    """Upper tails of the gamma distribution that has the statistic's own mean and variance."""
    mean, variance = statistic.mean(), statistic.var()
    return gammaincc(mean**2 / variance, statistic * mean / variance)


def simes_p(p: NDArray) -> NDArray:
    """Simes's combination of each row, which stays valid when linked SNPs' tests are positively dependent."""
    return (np.sort(p, axis=1) * p.shape[1] / np.arange(1, p.shape[1] + 1)).min(axis=1)


def genome_order(snps: pd.DataFrame) -> NDArray:
    """The rows that have a position, by chromosome as they first appear and then by position."""
    order = np.lexsort((snps["pos"], pd.factorize(snps["chrom"])[0]))
    return order[snps["pos"].to_numpy()[order] >= 0]


def members(snps: pd.DataFrame) -> NDArray:
    """The rows [window, SNP] of each full window."""
    order = genome_order(snps)
    edges = np.flatnonzero(np.diff(pd.factorize(snps["chrom"])[0][order], prepend=-1, append=-2))
    starts = [np.arange(first, end - WIDTH + 1, STEP) for first, end in pairwise(edges)]
    return sliding_window_view(np.r_[order, np.zeros(WIDTH, int)], WIDTH)[np.concatenate([*starts, np.zeros(0, int)])]


def windows(snps: pd.DataFrame, background: bool) -> pd.DataFrame:
    """Windows over fitted SNPs with the columns chrom, pos, s_rms and neg_log10_p; `lead` is a label of `snps`.

    Without a `background` their P-values are NaN.
    """
    rows, pos, strength = members(snps), snps["pos"].to_numpy(), snps["neg_log10_p"].to_numpy()
    # A row for each window is twice the size of the scan, so the values are gathered for some at a time.
    pieces, own_rms = np.array_split(rows, 1 + len(rows) // _WINDOWS_AT_ONCE), snps["s_rms"].to_numpy()
    lead = rows[np.arange(len(rows)), np.concatenate([strength[some].argmax(axis=1) for some in pieces])]
    s_rms = np.concatenate([own_rms[some].mean(axis=1, dtype=float) for some in pieces])
    p_gamma = p = np.full(len(rows), np.nan)
    if background and len(np.unique(s_rms)) > 1:
        p_gamma, p = gamma_p(s_rms), np.concatenate([simes_p(10 ** -strength[some]) for some in pieces])
    return pd.DataFrame(
        {
            "chrom": pd.array(snps["chrom"].array.take(lead), "str"),
            "start": pos[rows[:, 0]],
            "end": pos[rows[:, -1]],
            "s_rms": s_rms.astype(np.float32),
            "p_gamma": p_gamma,
            "p": p,
            "lead": snps.index[lead],
        }
    )
