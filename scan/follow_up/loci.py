"""Follow up chosen SNPs: s(t) and the frequency through time, with 95% bands."""

from collections.abc import Iterable
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...deploy.keywords import check_choice, check_number, several
from ..blocks import fit_counts
from ..calibration.stages import learn_null
from ..options import BANDS, REPLICATES
from ..reading.filters import OK
from ..run import Run
from ..store import Model, read_sums
from .dating import date_chances
from .fitted import Fitted

_COLUMNS = ("id", "chrom", "pos", "other_allele", "effect_allele", "n", "status", "p", "p_change")
_FITTABLE = (OK, "low_maf", "high_missing", "monomorphic_ancient")
_MOST_DATE_SD = 100_000
_MOST_CELLS = 2**25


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
    n, d, s, initial = (run.read(name, rows) for name in ("sample_size", "count", "s", "initial_freq"))
    sums = read_sums(run.arrays, rows) if model.covariates else None
    loadings = run.read("loading", rows) if sums else np.empty((len(rows), 0))
    status, alleles, effect = run.read("status", rows), n.sum(axis=1), d.sum(axis=1)
    possible = np.isin(status, _FITTABLE) & (np.count_nonzero(n, axis=1) > 1) & (effect > 0) & (effect < alleles)
    if (skipped := possible & np.isnan(initial)).any():
        fits = fit_counts(model, n[skipped], d[skipped], sums and sums.take(np.flatnonzero(skipped)), scored=False)
        s[skipped], initial[skipped], loadings[skipped] = fits.s, fits.initial_frequency, fits.loadings
        possible[skipped] = fits.converged
    for at in np.flatnonzero(~possible):
        counted = f"{effect[at]:.0f} of its {alleles[at]:.0f} alleles are the effect allele"
        raise InputError(f"{run.read('id', rows)[at]} cannot be fitted: its status is {status[at]}, and {counted}")
    return Fitted(n, d, s, initial, loadings, sums)


def _dating(run: Run, model: Model, date_sd: float | None) -> NDArray | None:
    if "sample_date_sd" in run.arrays:
        date_bp, own_sd, alleles = (run.read(f"sample_{name}") for name in ("date_bp", "date_sd", "ploidy"))
        return date_chances(model, date_bp, own_sd if date_sd is None else np.full_like(date_bp, date_sd), alleles)
    if date_sd is None:
        return None
    # A count table has no samples, so each generation stands for its own.
    date_bp = (model.generations + 0.5 * (model.generations > 0)) * model.options.generation_time
    alleles = run.read("sample_size", run.arrays.blocks()[0]).mean(axis=0) + 1e-3
    return date_chances(model, date_bp, np.full_like(date_bp, date_sd), alleles)


def follow_rows(
    scan: Run,
    rows: NDArray,
    bands: str = BANDS[0],
    replicates: int = REPLICATES,
    seed: int = 0,
    dominance: float | str | None = None,
    date_sd: float | None = None,
) -> xarray.Dataset:
    """`locus` for these rows of a scan."""
    model, null = scan.model(), None
    check_choice("bands", bands, BANDS)
    check_number("seed", seed, 0, np.inf, Integral)
    check_number("replicates", replicates, 40, _MOST_CELLS // max(len(model.ne), 256), Integral)
    if date_sd is not None:
        check_number("date_sd", date_sd, 0, _MOST_DATE_SD)
    if dominance is not None:
        if dominance != "fit" and not (isinstance(dominance, Real) and 0 <= dominance <= 1):
            raise InputError(f"--dominance must be a number from 0 to 1, or fit, not {dominance}")
        null = learn_null(scan.arrays, model, **scan.attrs["calibration"])
    snps, dating = _fitted(scan, model, rows), _dating(scan, model, date_sd)
    # JAX loads only once the input has been checked.
    from .following import follow_up

    seeds = [(seed, row) for row in rows]
    found = follow_up(model, snps, seeds, bands, replicates, dominance=dominance, null=null, dating=dating)
    attrs = found.attrs | {"covariates": list(model.covariates), "uncertain_dates": int(dating is not None)}
    scanned = {name: ("id", scan.read(name, rows)) for name in _COLUMNS if name not in found}
    return xarray.Dataset(scanned, attrs=attrs).merge(found)


def locus(run: str | PathLike, snps: str | Iterable[str], **options: Any) -> xarray.Dataset:
    """s(t) and the frequency, with 95% bands, over the dimensions id and generation. SNPs are IDs or CHROM:POS.

    `bands` is "posterior" or the paper's "bootstrap", made of `replicates` draws from `seed`. `dominance` is the effect
    allele's h, or "fit". `date_sd` is in years, and replaces every ancient sample's own. A SNP that the scan's filters
    skipped is fitted here.
    """
    scan = Run(run)
    scan.warn_of_structure()
    return follow_rows(scan, _rows(scan, list(several(snps))), **options)


def locus_tables(loci: xarray.Dataset) -> dict[str, pd.DataFrame]:
    """The result of `locus` as a `summary` with a row for each SNP, and `trajectories` with one for each generation."""
    through_time = [name for name in loci if "generation" in loci[name].dims]
    summary = loci.drop_dims("generation").to_dataframe().reset_index()
    trajectories = loci[through_time].sortby("generation").to_dataframe().reset_index()
    return {
        "summary": summary.assign(pos=summary["pos"].astype("Int64").mask(summary["pos"] < 0)),
        "trajectories": trajectories[["id", "generation", "date_bp", *through_time]],
    }
