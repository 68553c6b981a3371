"""Follow up chosen SNPs: s(t) and the frequency through time, with 95% bands."""

from collections.abc import Sequence
from numbers import Integral
from os import PathLike

import numpy as np
import xarray
from numpy.typing import NDArray

from ..deploy.errors import InputError, check_number
from . import store
from .blocks import fit_counts
from .options import BANDS, REPLICATES
from .run import Run
from .store import Model

_COLUMNS = ("id", "chrom", "pos", "other_allele", "effect_allele", "n", "status", "p", "p_change")
_BAND = (0.025, 0.975)
_MOST_CELLS = 2**25


def _rows(run: Run, names: Sequence[str]) -> NDArray:
    """In the order asked for."""
    found = run.find(names)
    if repeated := found.index[found.index.duplicated()].tolist():
        raise InputError(f"{repeated[0]} could be several SNPs; give the one you mean by its ID or as CHROM:POS")
    return found[list(names)].unique()


def follow_up(
    model: Model, sample_size: NDArray, count: NDArray, seeds: Sequence, bands: str = BANDS[0], draws: int = REPLICATES
) -> xarray.Dataset:
    """`locus` for counts [SNP, sampled generation], with a seed for each SNP."""
    # JAX loads only once the input has been checked.
    from . import bands as methods
    from .paths import Observed

    fits, found = fit_counts(model, sample_size, count), []
    for n, d, s, initial, seed in zip(sample_size, count, fits.s, fits.initial_frequency, seeds, strict=True):
        observed = Observed(n, d, model.generations, model.ne, model.options.components)
        drawn = getattr(methods, bands)(np.random.default_rng(seed), observed, model, s, float(initial), draws)
        low, median, high = np.quantile(drawn.frequency, [_BAND[0], 0.5, _BAND[1]], axis=1)
        s_low, s_high = np.quantile(drawn.s, _BAND, axis=1)
        mean_low, mean_high = np.quantile(drawn.s.mean(axis=0), _BAND)
        found.append(
            {"s_mean": s.mean(), "s_mean_low": mean_low, "s_mean_high": mean_high}
            # No s leads to the oldest generation.
            | {name: np.r_[np.nan, x] for name, x in {"s": s, "s_low": s_low, "s_high": s_high}.items()}
            | {"freq": median, "freq_low": low, "freq_high": high}
            | {"sample_size": observed.n.astype(int), "count": observed.d.astype(int)}
        )
    columns = {name: np.array([snp[name] for snp in found]) for name in found[0]}
    generations = np.arange(model.generations[0], model.generations[-1] - 1, -1)
    return xarray.Dataset(
        {name: (("id", "generation")[: x.ndim], x) for name, x in columns.items()}
        | {"converged": ("id", fits.converged)},
        {"generation": generations, "date_bp": ("generation", generations * model.options.generation_time)},
        {"bands": bands, "replicates": draws, "conventions": store.CONVENTIONS},
    )


def locus(
    run: str | PathLike,
    snps: str | Sequence[str],
    *,
    bands: str = BANDS[0],
    replicates: int = REPLICATES,
    seed: int = 0,
) -> xarray.Dataset:
    """s(t) and the frequency, with 95% bands, over the dimensions id and generation. SNPs are IDs or CHROM:POS.

    `bands` is "posterior", or the paper's "bootstrap". A SNP that the scan's filters skipped is fitted here.
    """
    if bands not in BANDS:
        raise InputError(f"--bands must be one of {', '.join(BANDS)}, not {bands!r}")
    check_number("seed", seed, 0, np.inf, Integral)
    scan = Run(run)
    model = scan.model()
    check_number("replicates", replicates, 40, max(_MOST_CELLS // max(len(model.ne), 256), REPLICATES), Integral)
    if not len(snps):
        raise InputError("name at least one SNP")
    rows = _rows(scan, [snps] if isinstance(snps, str) else list(snps))
    described, sample_size, count = scan.frame(_COLUMNS, rows), scan.read("sample_size", rows), scan.read("count", rows)
    for snp, n, d in zip(described.itertuples(), sample_size, count, strict=True):
        if np.count_nonzero(n) < 2 or d.sum() in (0, n.sum()) or snp.status in ("multiallelic", "not_autosomal"):
            raise InputError(f"{snp.id} cannot be fitted: its status is {snp.status}, with {snp.n} alleles called")
    found = follow_up(model, sample_size, count, [(seed, row) for row in rows], bands, replicates)
    return xarray.merge([found, described.set_index("id").to_xarray()], combine_attrs="override")
