"""Estimates and 95% bands for SNPs in memory: the work of `locus`, once the scan has been read."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xarray
from numpy.typing import NDArray

from ...deploy.errors import InputError
from .. import store
from ..calibration.learning import Null
from ..options import REPLICATES
from ..store import Model
from .bands import METHODS, Draws, posterior
from .dating import redate
from .dominance import Dominance, fit_dominance
from .fitted import Fitted

_BAND = np.array([0.025, 0.975])
# Uncertain dates and dominance are drawn this many times, and the bands are pooled over those cases.
_CASES = 16


def _cases(
    random: np.random.Generator, model: Model, snp: Fitted, dominance: Dominance | None, dating: NDArray | None
) -> tuple[Model, list[Fitted]]:
    """Equally likely versions of the SNP, each with its own fit."""
    if dating is None and not (dominance and len(dominance.values) > 1):
        return model, [snp]
    copies, every = snp.copies(_CASES), model
    data = copies.sample_size, copies.allele_count, copies.covariates
    if dating is not None:
        data = redate(random, model, dating, snp, posterior(random, model, snp, _CASES).frequency)
        every = replace(model, generations=model.every_generation)
    cases, fits = Fitted.of(every, *data, dominance and dominance.quantiles((np.arange(_CASES) + 0.5) / _CASES))
    if not fits.converged.any():
        raise InputError("a SNP has no fit that converges once its dates are redrawn; give --date-sd 0")
    return every, [cases.take(row) for row in np.flatnonzero(fits.converged)]


def _summarise(model: Model, snp: Fitted, drawn: Draws) -> dict[str, NDArray]:
    low, median, high = np.quantile(drawn.frequency, [_BAND[0], 0.5, _BAND[1]], axis=1)
    s_low, s_high = np.quantile(drawn.s, _BAND, axis=1)
    mean_low, mean_high = np.quantile(drawn.s.mean(axis=0), _BAND)
    estimates = {
        **{"s_mean": snp.s.mean(), "s_mean_low": mean_low, "s_mean_high": mean_high},
        # No s leads to the oldest generation.
        **{name: np.r_[np.nan, x] for name, x in {"s": snp.s, "s_low": s_low, "s_high": s_high}.items()},
        **{"freq": median, "freq_low": low, "freq_high": high},
    }
    counts = np.zeros((2, len(median)), np.float32 if model.fractional else int)
    counts[:, model.generations[0] - model.generations] = snp.sample_size, snp.allele_count
    data = {"sample_size": counts[0], "count": counts[1]}
    return {name: np.asarray(x, np.float32) for name, x in estimates.items()} | data


def follow_up(
    model: Model,
    snps: Fitted,
    seeds: Iterable,
    bands: str,
    draws: int = REPLICATES,
    *,
    dominance: float | str | None = None,
    null: Null | None = None,
    dating: NDArray | None = None,
) -> xarray.Dataset:
    """With a seed for each SNP. `null` tests for change under `dominance`, and `dating` is from `date_chances`."""
    found = []
    for row, seed in enumerate(seeds):
        random, snp, fit, more = np.random.default_rng(seed), snps.take(row), None, {}
        if dominance is not None:
            fit = fit_dominance(model, null or Null.of_model(model.directions), snp, dominance)
            snp, (low, high) = fit.best, fit.quantiles(_BAND)
            more = {"p_change": fit.p_change, "dominance": snp.dominance, "dominance_low": low, "dominance_high": high}
        own, cases = _cases(random, model, snp, fit, dating)
        parts = [METHODS[bands](random, own, case, -(-draws // len(cases))) for case in cases]
        found.append(_summarise(model, snp, Draws(*map(np.hstack, zip(*parts, strict=True)))) | more)
    columns, generations = {name: np.array([snp[name] for snp in found]) for name in found[0]}, model.every_generation
    return xarray.Dataset(
        {name: (("id", "generation")[: x.ndim], x) for name, x in columns.items()},
        {"generation": generations, "date_bp": ("generation", generations * model.options.generation_time)},
        {"bands": bands, "replicates": draws, "conventions": store.CONVENTIONS},
    )
