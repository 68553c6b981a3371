"""The outputs of jthlab/bmws and the paper's counts, oldest generation first."""

import numpy as np
import pandas as pd


def _wide(path, column, generations):
    table = pd.read_csv(path, sep="\t").pivot(index="id", columns="generation", values=column)
    return table.reindex(columns=range(generations)[::-1]).fillna(0).to_numpy()


def counts(shared):
    return [_wide(shared / "reference/bmws_counts.tsv", column, 155) for column in ("n", "count")]


def fits(shared):
    """bmws's estimates, and the truth."""
    return [_wide(shared / "reference/bmws_fits.tsv", column, 154) for column in ("s_bmws", "s_true")]


def britain_lct(shared):
    """Sample sizes, which are the British design, and counts."""
    return np.loadtxt(shared / "data/counts/Britain_LCT.txt", int).T


def rms(x):
    return np.sqrt((x**2).mean(axis=-1))
