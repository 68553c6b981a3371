"""Fit one SNP with a dominance other than the scan's 1/2, given or fitted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ...deploy.errors import InputError
from ..calibration.learning import Null
from ..store import Model
from .bands import log_volume
from .fitted import Fitted

_GRID = np.linspace(0, 1, 21)


class Dominance(NamedTuple):
    best: Fitted
    p_change: float
    values: NDArray
    posterior: NDArray  # of each value

    def quantiles(self, levels: NDArray) -> NDArray:
        return self.values[np.searchsorted(self.posterior.cumsum()[:-1], levels)]


def fit_dominance(model: Model, null: Null, snp: Fitted, dominance: float | str) -> Dominance:
    """`dominance` is h, or "fit" for a uniform prior on it."""
    values = _GRID if isinstance(dominance, str) else np.array([dominance], float)
    copies = snp.copies(len(values))
    fitted, fits = Fitted.of(model, copies.sample_size, copies.allele_count, copies.covariates, values, scored=True)
    if not len(rows := np.flatnonzero(fits.converged)):
        raise InputError(f"a SNP has no fit that converges with --dominance {dominance}")
    # s(t) is integrated out, as its maximum would favour whichever h lets the least s(t) do the most.
    posterior = softmax([fits.lr[row] / 2 + log_volume(model, fitted.take(row)) for row in rows])
    best = rows[[posterior.argmax()]]
    # The changing s and the constant one each take their own best h. The neutral fit is the same for all.
    lr_change = fits.lr[rows].max(keepdims=True) - (fits.lr - fits.lr_change)[rows].max()
    scored = {name: getattr(fits, name)[best] for name in ("score", "information", "heterozygosity", "lr")}
    _, log_p = null.log_p(scored | {"lr_change": lr_change, "log_p_model": fits.log_p[best]})
    return Dominance(fitted.take(best[0]), float(np.exp(log_p[0])), values[rows], posterior)
