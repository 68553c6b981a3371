"""The paper's windows of 20 fitted SNPs in steps of 10, and their P-values."""

import logging
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaincc

log = logging.getLogger(__name__)

WIDTH, STEP = 20, 10
BACKGROUND_SNPS, BACKGROUND_BASES = 5000, 100_000_000


def gamma_p(statistic: NDArray) -> NDArray:
    """Upper tails of the gamma distribution that has the statistic's own mean and variance."""
    mean, variance = statistic.mean(), statistic.var()
    return gammaincc(mean**2 / variance, statistic * mean / variance)


def simes_p(p: NDArray) -> NDArray:
    """Simes's combination of each row, which stays valid when linked SNPs' tests are positively dependent."""
    return (np.sort(p, axis=1) * p.shape[1] / np.arange(1, p.shape[1] + 1)).min(axis=1)


def windows(snps: pd.DataFrame) -> pd.DataFrame:
    """Windows over fitted SNPs with the columns chrom, pos, s_rms, p and neg_log10_p; `lead` is a label of `snps`."""
    snps = snps[snps["pos"] >= 0]
    chrom, pos = pd.factorize(snps["chrom"])[0], snps["pos"].to_numpy()
    order = np.lexsort((pos, chrom))
    edges = np.searchsorted(chrom[order], np.arange(chrom.max(initial=0) + 2))
    starts = np.concatenate([np.arange(first, end - WIDTH + 1, STEP) for first, end in pairwise(edges)])
    members = order[starts[:, None] + np.arange(WIDTH)]
    lead = members[np.arange(len(members)), snps["neg_log10_p"].to_numpy()[members].argmax(axis=1)]
    s_rms = snps["s_rms"].to_numpy(float)[members].mean(axis=1)
    bases = sum(pos[order[end - 1]] - pos[order[first]] for first, end in pairwise(edges) if end > first)
    if len(snps) >= BACKGROUND_SNPS and bases >= BACKGROUND_BASES and len(np.unique(s_rms)) > 1:
        p_gamma, p = gamma_p(s_rms), simes_p(snps["p"].to_numpy()[members])
    else:
        p_gamma = p = np.full(len(members), np.nan)
        log.warning(
            f"Window P-values are left empty: they need a background of {BACKGROUND_SNPS:,} fitted SNPs over "
            f"{BACKGROUND_BASES // 10**6} Mb, and this scan has {len(snps):,} placed over {bases / 1e6:.1f} Mb."
        )
    return pd.DataFrame(
        {
            "chrom": snps["chrom"].array.take(lead),
            "start": pos[members[:, 0]],
            "end": pos[members[:, -1]],
            "s_rms": s_rms.astype(np.float32),
            "p_gamma": p_gamma,
            "p": p,
            "lead": snps.index[lead],
        }
    )
