"""Results as `bmws analyze` prints them, for scripts that were written for it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .reading.filters import OK


def as_bmws(snps: pd.DataFrame, s: NDArray, trajectories: bool) -> pd.DataFrame:
    """The fitted rows of a snps table whose s [SNP, generation] runs from the oldest generation.

    The columns are the VCF's first five, the effect allele's frequency, the mean of s, its root mean square and its
    standard deviation over time, and then on request s in each generation.
    """
    fitted = (snps["status"] == OK).to_numpy()
    snps, s = snps[fitted].reset_index(drop=True), s[fitted].astype(float)
    columns = {name: snps[name].to_numpy(float) for name in ("freq", "s_mean", "s_rms")} | {"s_sd": s.std(axis=1)}
    columns |= {f"s_{step}": values for step, values in enumerate(s.T) if trajectories}
    rounded = pd.DataFrame({name: np.round(values, 3 if name == "freq" else 6) for name, values in columns.items()})
    return pd.concat([snps[["chrom", "pos", "id", "other_allele", "effect_allele"]], rounded], axis=1)
