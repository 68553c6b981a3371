"""A scan's null distribution, learnt from a sample of its SNPs, and the P-values that follow from it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from ...deploy import Block
from ..blocks import SCORED
from ..kernel.directions import Directions
from ..store import Arrays
from .background import drift_ratio, estimate_excess, structure
from .evidence import Evidence
from .significance import log_p_values

# Drift this many times weaker than assumed cannot be told from none.
LEAST_DRIFT_RATIO = 0.01
HITS = 10
# Structure shows in the smoothest directions, and the scores of the others are less exact.
_DIAGNOSED = 6
# Under a penalty that leaves s(t) less freedom to change than this, lr_change is lost in rounding.
_RESOLVED_WEIGHT = 0.05

Scored = Mapping[str, NDArray]  # the arrays named in SCORED, for fitted SNPs


def _evidence(snps: Scored, directions: Directions, inflation: float) -> tuple[Evidence, Evidence]:
    """For the tests of selection and of a change in it."""
    both = Evidence.of(snps["score"], snps["information"], snps["heterozygosity"], directions.penalty)
    lr, quadratic = snps["lr"], both.statistic()
    # Where the model misses part of the variance, lr has too heavy a tail at rare alleles, and its quadratic
    # approximation too light a one. So lr counts for the share that the model explains.
    share = min(1 / inflation, 1)
    return both.scaled_to(lr**share * quadratic ** (1 - share)), both.without_constant()


class Null(NamedTuple):
    """A background, or with no `snps` the model alone."""

    directions: Directions
    excess: NDArray
    change_excess: NDArray
    inflation: float = 1  # the median chi-square of the model's P-values, over its expectation
    snps: int = 0

    @classmethod
    def of_model(cls, directions: Directions) -> "Null":
        return cls(directions, 0 * directions.drift, 0 * directions.drift[1:, 1:])

    @classmethod
    def of_background(cls, snps: Scored, directions: Directions) -> "Null":
        median_p = np.clip(np.exp(float(np.median(snps["log_p_model"]))), 1e-300, 0.999)
        inflation = float(chdtri(1, median_p) / chdtri(1, 0.5))
        selection, change = map(estimate_excess, _evidence(snps, directions, inflation))
        return cls(directions, selection, change, inflation, len(snps["lr"]))

    def log_p(self, snps: Scored) -> tuple[NDArray, NDArray]:
        """Of selection, and of a change in it."""
        selection, change = _evidence(snps, self.directions, self.inflation)
        # Only here, as the small excess of lr_change over its quadratic would pass for inflation in the background.
        resolved = change.weight.sum(axis=1) > _RESOLVED_WEIGHT
        change = change.scaled_to(np.where(resolved, snps["lr_change"], change.statistic()))
        calibrated = log_p_values(selection, self.excess) if self.snps else np.nan
        log_p = np.where(np.isnan(calibrated), snps["log_p_model"], calibrated)
        return log_p, log_p_values(change, self.change_excess)

    def _leading(self) -> tuple[NDArray, NDArray]:
        return self.excess[:_DIAGNOSED, :_DIAGNOSED], self.directions.drift[:_DIAGNOSED, :_DIAGNOSED]

    def drift_ratio(self) -> float:
        return max(drift_ratio(*self._leading()), LEAST_DRIFT_RATIO)

    def diagnosis(self, ne: NDArray) -> dict[str, Any]:
        """What the background says of the model. `problems` may hold "structure", "ne" and "inflation"."""
        if not self.snps:
            return {"background_snps": 0, "problems": []}
        assumed, ratio, worst = float(1 / np.mean(1 / ne)), self.drift_ratio(), structure(*self._leading())
        # Several standard errors of each, so that a small background with linkage raises no false alarm.
        noise = 10 / np.sqrt(self.snps)
        # With few alleles, a slight misfit of any kind implies a far smaller N.
        misfit = min(abs(np.log(self.inflation)), abs(ratio - 1) * self.directions.drift[0, 0])
        problems = {
            "structure": worst > 1.2 + noise,
            "ne": not 0.5 < ratio < 2 and misfit > 0.05 + noise,
            "inflation": self.inflation > 1.15 + noise,
        }
        return {
            "background_snps": self.snps,
            "inflation": self.inflation,
            "assumed_ne": assumed,
            "implied_ne": assumed / ratio,
            "structure": worst,
            "problems": [name for name, found in problems.items() if found],
        }


def calibrate_block(null: Null, scan: Arrays, rows: slice) -> Block:
    """On a worker: a block's P-values, and its best hits."""
    stored = {name: scan.read(name, rows) for name in SCORED}
    fitted = np.flatnonzero(~np.isnan(stored["lr"]))
    log_p, log_change = both = np.full((2, len(stored["lr"])), np.nan)
    both[:, fitted] = null.log_p({name: values[fitted] for name, values in stored.items()})
    arrays = {"p": np.exp(log_p), "neg_log10_p": -log_p / np.log(10), "p_change": np.exp(log_change)}
    best = [(log_p[row], rows.start + row) for row in fitted[np.argsort(log_p[fitted], kind="stable")[:HITS]].tolist()]
    return Block({scan.stored_name(name): values for name, values in arrays.items()}, best, scan.leading)
