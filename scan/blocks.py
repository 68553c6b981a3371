"""How a worker fits a block of SNPs."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block
from .artefacts import SUSPECT_P, assay_p
from .options import S_LIMIT
from .reading.counts import CountBlock, Counts
from .reading.covariate_sums import CovariateSums
from .reading.filters import OK, filter_status, is_one_generation
from .store import RESULTS, Arrays, Model, pack_sums

if TYPE_CHECKING:
    from .kernel.fitting import Fits

WORKER_MODULES = (__name__, f"{__package__}.kernel.fitting")
# What calibration needs of a fit.
SCORED = ("score", "information", "heterozygosity", "lr", "lr_change", "log_p_model")


def fit_counts(
    model: Model,
    sample_size: NDArray,
    count: NDArray,
    covariates: CovariateSums | None = None,
    dominance: NDArray | None = None,
    *,
    scored: bool = True,
) -> "Fits":
    # Only workers pay to import JAX.
    from .kernel.fitting import fit

    options = model.options
    return fit(
        sample_size,
        count,
        model.generations,
        ne=model.ne,
        log10_lambda=options.log10_lambda,
        rounds=options.rounds,
        components=options.components,
        shapes=model.directions.shape if scored else None,
        covariates=covariates,
        dominance=dominance,
    )


def _fit(model: Model, counts: Counts, status: NDArray) -> dict[str, NDArray]:
    """Every SNP's results, NaN where its status is not ok."""
    rows = np.flatnonzero(status == OK)
    sums = counts.covariates and counts.covariates.take(rows)
    fits = fit_counts(model, counts.sample_size[rows], counts.allele_count[rows], sums)
    found = {
        "s": fits.s,
        "initial_freq": fits.initial_frequency,
        "s_mean": fits.s.mean(axis=1),
        "s_rms": np.sqrt(np.einsum("ij,ij->i", fits.s, fits.s) / len(model.ne)),
        "lr": fits.lr,
        "lr_change": fits.lr_change,
        "log_p_model": fits.log_p,
        "score": fits.score,
        "information": fits.information,
        "heterozygosity": fits.heterozygosity,
        "at_bound": (np.abs(fits.s) > S_LIMIT - 1e-6).any(axis=1),
    } | ({"loading": fits.loadings} if sums else {})
    status = status.copy()
    status[rows[~fits.converged]] = "not_converged"
    results = {"status": status}
    for name, values in found.items():
        blank = False if values.dtype == bool else np.nan
        values[~fits.converged] = blank
        results[name] = np.full((len(status), *values.shape[1:]), blank, values.dtype)
        results[name][rows] = values
    for name in ("s", "score", "information"):
        # The last 8 of 24 bits are far below the fit's tolerance, and would not compress.
        results[name].view(np.uint32)[...] &= 0xFFFFFF00
    return results


def _check_artefacts(model: Model, source: CountBlock, counts: Counts, log_p: NDArray) -> dict[str, NDArray]:
    rows = np.flatnonzero(log_p < np.log(SUSPECT_P))
    ancient, assay = np.full((2, len(log_p)), np.nan)
    old = model.generations > 0
    if len(dated := rows[np.count_nonzero(counts.sample_size[rows][:, old], axis=1) > 1]) and not old.all():
        sums = counts.covariates and counts.covariates.take(dated)
        fits = fit_counts(model, counts.sample_size[dated] * old, counts.allele_count[dated] * old, sums, scored=False)
        ancient[dated] = np.where(fits.converged, np.exp(fits.log_p), np.nan)
    if len(rows) and (shotgun := source.shotgun_counts()):
        assay[rows] = assay_p(counts, shotgun, model.generations, rows)
    return {"p_ancient": ancient, "p_assay": assay}


def _tally(results: dict[str, NDArray]) -> dict:
    return {"status": Counter(results["status"].tolist()), "at_bound": int(results["at_bound"].sum())}


def fit_block(model: Model, source: CountBlock) -> Block:
    sites, counts = source.sites(), source.counts()
    results = _fit(model, counts, filter_status(sites, counts, model.generations, model.options))
    n, d = counts.totals()
    arrays = {
        **{name: getattr(sites, name) for name in ("chrom", "pos", "id", "other_allele", "effect_allele")},
        "n": n,
        "freq": d / np.where(n, n, np.nan),
        "sample_size": counts.sample_size,
        "count": counts.allele_count,
        **(pack_sums(counts.covariates) if counts.covariates else {}),
        **results,
        **_check_artefacts(model, source, counts, results["log_p_model"]),
    }
    return Block(arrays, _tally(results))


def shuffle_block(model: Model, source: CountBlock, rows: slice, shuffled: Arrays) -> Block:
    """Fit the SNPs that the real scan did, with the dates shuffled."""
    counts = source.shuffled((model.options.seed, shuffled.permutation))
    status = replace(shuffled, permutation=0).read("status", rows)
    status[status == "not_converged"] = OK
    status[(status == OK) & is_one_generation(counts)] = "one_generation"
    results = _fit(model, counts, status)
    arrays = {shuffled.stored_name(name): values for name, values in results.items() if name in RESULTS}
    return Block(arrays, _tally(results), shuffled.leading)


def pilot_block(model: Model, source: CountBlock) -> Block:
    """Store nothing, and return the fitted SNPs' places and scores."""
    sites, counts = source.sites(), source.counts()
    results = _fit(model, counts, filter_status(sites, counts, model.generations, model.options))
    columns = {"chrom": sites.chrom, "pos": sites.pos, **{name: results[name] for name in SCORED}}
    return Block({}, {name: values[results["status"] == OK].tolist() for name, values in columns.items()})
