"""Follow up chosen SNPs: s(t) and the frequency through time, with 95% bands."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray
from numpy.typing import NDArray

from ..deploy.errors import InputError, check_number
from . import store
from .blocks import fit_counts
from .filters import OK
from .options import BANDS, REPLICATES
from .run import Run
from .store import Model

_COLUMNS = ("id", "chrom", "pos", "other_allele", "effect_allele", "n", "status", "p", "p_change")
_FITTABLE = (OK, "low_maf", "high_missing", "monomorphic_ancient")
_BAND = (0.025, 0.975)
_MOST_CELLS = 2**25


class Fitted(NamedTuple):
    """The counts and fit of one SNP, or with a leading axis of several."""

    sample_size: NDArray
    allele_count: NDArray
    s: NDArray
    initial_frequency: NDArray


def _rows(run: Run, names: list[str]) -> NDArray:
    """In the order asked for."""
    if not names:
        raise InputError("name at least one SNP")
    found = run.find(names)
    if repeated := found.index[found.index.duplicated()].tolist():
        raise InputError(f"{repeated[0]} could be several SNPs; give the one you mean by its ID or as CHROM:POS")
    return found[names].unique()


def _fitted(run: Run, model: Model, rows: NDArray) -> Fitted:
    """The scan's fits, and new ones for SNPs that its filters skipped."""
    n, d, s, initial = snps = Fitted(*(run.read(name, rows) for name in ("sample_size", "count", "s", "initial_freq")))
    status, alleles, effect = run.read("status", rows), n.sum(axis=1), d.sum(axis=1)
    possible = np.isin(status, _FITTABLE) & (np.count_nonzero(n, axis=1) > 1) & (effect > 0) & (effect < alleles)
    if (skipped := possible & np.isnan(initial)).any():
        fits = fit_counts(model, n[skipped], d[skipped], scored=False)
        s[skipped], initial[skipped], possible[skipped] = fits.s, fits.initial_frequency, fits.converged
    for at in np.flatnonzero(~possible):
        reason = f"its status is {status[at]}, and {effect[at]} of its {alleles[at]} alleles are the effect allele"
        raise InputError(f"{run.read('id', rows)[at]} cannot be fitted: {reason}")
    return snps


def _follow_one(model: Model, snp: Fitted, seed: int | Sequence[int], bands: str, draws: int) -> dict[str, NDArray]:
    # JAX loads only once the input has been checked.
    from .bands import METHODS
    from .paths import Observed

    observed = Observed(snp.sample_size, snp.allele_count, model.generations, model.ne, model.options.components)
    drawn = METHODS[bands](np.random.default_rng(seed), observed, model, snp.s, float(snp.initial_frequency), draws)
    low, median, high = np.quantile(drawn.frequency, [_BAND[0], 0.5, _BAND[1]], axis=1)
    s_low, s_high = np.quantile(drawn.s, _BAND, axis=1)
    mean_low, mean_high = np.quantile(drawn.s.mean(axis=0), _BAND)
    estimates = {
        **{"s_mean": snp.s.mean(), "s_mean_low": mean_low, "s_mean_high": mean_high},
        # No s leads to the oldest generation.
        **{name: np.r_[np.nan, x] for name, x in {"s": snp.s, "s_low": s_low, "s_high": s_high}.items()},
        **{"freq": median, "freq_low": low, "freq_high": high},
    }
    counts = {"sample_size": observed.n.astype(int), "count": observed.d.astype(int)}
    return {name: np.asarray(x, np.float32) for name, x in estimates.items()} | counts


def follow_up(model: Model, snps: Fitted, seeds: Iterable, bands: str, draws: int = REPLICATES) -> xarray.Dataset:
    """`locus` for SNPs that are in no store, with a seed for each."""
    found = [_follow_one(model, Fitted(*snp), seed, bands, draws) for seed, *snp in zip(seeds, *snps, strict=True)]
    columns = {name: np.array([snp[name] for snp in found]) for name in found[0]}
    generations = np.arange(model.generations[0], model.generations[-1] - 1, -1)
    return xarray.Dataset(
        {name: (("id", "generation")[: x.ndim], x) for name, x in columns.items()},
        {"generation": generations, "date_bp": ("generation", generations * model.options.generation_time)},
        {"bands": bands, "replicates": draws, "conventions": store.CONVENTIONS},
    )


def follow_rows(
    scan: Run, rows: NDArray, bands: str = BANDS[0], replicates: int = REPLICATES, seed: int = 0
) -> xarray.Dataset:
    """`locus` for these rows of a scan."""
    model = scan.model()
    if bands not in BANDS:
        raise InputError(f"--bands must be one of {', '.join(BANDS)}, not {bands!r}")
    check_number("seed", seed, 0, np.inf, Integral)
    check_number("replicates", replicates, 40, _MOST_CELLS // max(len(model.ne), 256), Integral)
    found = follow_up(model, _fitted(scan, model, rows), [(seed, row) for row in rows], bands, replicates)
    return xarray.Dataset({name: ("id", scan.read(name, rows)) for name in _COLUMNS}, attrs=found.attrs).merge(found)


def locus(
    run: str | PathLike,
    snps: str | Iterable[str],
    *,
    bands: str = BANDS[0],
    replicates: int = REPLICATES,
    seed: int = 0,
) -> xarray.Dataset:
    """s(t) and the frequency, with 95% bands, over the dimensions id and generation. SNPs are IDs or CHROM:POS.

    `bands` is "posterior", or the paper's "bootstrap". A SNP that the scan's filters skipped is fitted here.
    """
    scan = Run(run)
    return follow_rows(scan, _rows(scan, [snps] if isinstance(snps, str) else list(snps)), bands, replicates, seed)


def locus_tables(loci: xarray.Dataset) -> dict[str, pd.DataFrame]:
    """The result of `locus` as a `summary` with a row for each SNP, and `trajectories` with one for each generation."""
    through_time = [name for name in loci if "generation" in loci[name].dims]
    summary = loci.drop_dims("generation").to_dataframe().reset_index()
    trajectories = loci[through_time].sortby("generation").to_dataframe().reset_index()
    return {
        "summary": summary.assign(pos=summary["pos"].astype("Int64").mask(summary["pos"] < 0)),
        "trajectories": trajectories[["id", "generation", "date_bp", *through_time]],
    }
