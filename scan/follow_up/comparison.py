"""Another scan's statistic, averaged in our windows."""

import logging
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...deploy.keywords import check_choice
from ..hits import thresholds
from ..options import FAMILY_WISE_RATE, TRANSFORMS
from ..places import on_one_line, plain_chromosomes
from ..run import Run
from ..windows import members, windows
from .big_tables import numbers, read_pieces
from .matching import PLACES, Matcher, choose_columns, places

log = logging.getLogger(__name__)

_TRANSFORMS: dict[str, tuple[Callable[[NDArray], NDArray], str]] = {
    "none": (np.asarray, "{}"),
    "square": (np.square, "{}²"),
    "abs": (np.abs, "|{}|"),
    "neg-log10": (lambda p: -np.log10(np.maximum(p, 1e-308)), "-log10 {}"),
}
# The statistics that are known by their headers, best first, and what makes a large value mean selection.
_KNOWN = {
    **dict.fromkeys(("statistic", "chisq", "chi2", "lr", "mlr", "llr", "neg_log10_p"), "none"),
    **dict.fromkeys(("sds", "z", "z_score", "ihs"), "square"),
    **dict.fromkeys(("p", "p_value", "pval", "pvalue"), "neg-log10"),
}
_COLUMNS = {**PLACES, "start": ("start", "bin_start"), "end": ("end", "bin_end"), "statistic": tuple(_KNOWN)}


def _read(path: Path, named: Mapping[str, str] | None) -> tuple[str, Iterator[pa.Table]]:
    """The statistic's name, and the other scan's rows."""
    if path.is_dir():
        name = (named or {}).get("statistic", "lr")
        if name not in ("lr", "s_mean", "s_rms", "p", "neg_log10_p", "p_change"):
            raise InputError(f"a scan has the statistics lr, s_mean, s_rms, p, neg_log10_p and p_change, not {name!r}")
        table = pa.table(Run(path).fitted("id", name).rename(columns={name: "statistic"}).reset_index(drop=True))
        return name, iter([pa.table({column: table[column].cast(pa.string()) for column in table.column_names})])
    header, columns = choose_columns(path, _COLUMNS, named)
    if "statistic" not in columns:
        others = [name for name in header.names if name not in columns.values()]
        if len(others) != 1:
            raise InputError(
                f"say which column of {path} to compare, with --statistic; it has {', '.join(others)[:300]}"
            )
        columns["statistic"] = others[0]
    return columns["statistic"], read_pieces(path, header, columns)


def _over_intervals(snps: pd.DataFrame, table: pa.Table, values: NDArray, path: Path) -> NDArray:
    """Each SNP's mean over the intervals that hold it, for a scan that reports windows of its own."""
    chromosomes, totals = plain_chromosomes(snps["chrom"]).categories, np.zeros((2, len(snps)))
    line = on_one_line(snps, chromosomes)
    start, end = (on_one_line(places(table, path, column), chromosomes) for column in ("start", "end"))
    known = np.isfinite(values) & (start >= 0) & (end >= start)
    for edge, sign in ((start[known], 1), (end[known] + 1, -1)):
        order = np.argsort(edge)
        passed = np.searchsorted(edge[order], line, side="right")
        totals += sign * np.array([np.r_[0, values[known][order].cumsum()][passed], passed])
    return totals[0] / np.where(totals[1], totals[1], np.nan)


def _at_our_snps(snps: pd.DataFrame, pieces: Iterator[pa.Table], path: Path, transform: Callable) -> NDArray:
    first = list(islice(pieces, 1))
    if first and {"chrom", "start", "end"} <= set(first[0].column_names):
        table = pa.concat_tables(chain(first, pieces))
        return _over_intervals(snps, table, transform(numbers(table["statistic"], path, "statistic")), path)
    table, rows = Matcher(snps).match(chain(first, pieces), path)
    values = pd.Series(transform(numbers(table["statistic"], path, "statistic")))
    return values.where(np.isfinite(values)).groupby(rows).mean().reindex(snps.index).to_numpy()


def compare(
    run: str | PathLike,
    other: str | PathLike,
    *,
    statistic: str | None = None,
    transform: str = "auto",
    columns: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Our windows, with the mean of another scan's statistic over the same SNPs, and that mean's percentile.

    `other` is a table or another of our scans. `attrs` names the statistic.
    """
    check_choice("transform", transform, TRANSFORMS)
    scan, path = Run(run), Path(other)
    name, pieces = _read(path, {**(columns or {}), **({"statistic": statistic} if statistic else {})})
    snps = scan.fitted("id", "s_rms", "neg_log10_p").reset_index(drop=True)
    tiles = windows(snps, scan.has_background)
    if tiles.empty:
        raise InputError(f"{run} has no windows, which take 20 fitted SNPs with positions on one chromosome")
    function, label = _TRANSFORMS[_KNOWN.get(name, "none") if transform == "auto" else transform]
    values = _at_our_snps(snps, pieces, path, function)
    if np.isnan(values).all():
        raise InputError(f"{path} has no value of {name} at any of the scan's fitted SNPs")
    theirs = pd.DataFrame(values[members(snps)])

    snp_level, window_level = thresholds(len(snps), tiles, FAMILY_WISE_RATE)
    lead = snps.loc[tiles.pop("lead")].reset_index(drop=True)
    found = tiles.assign(
        lead_id=lead["id"],
        significant=(tiles["p"] <= window_level) | (lead["neg_log10_p"] >= -np.log10(snp_level)),
        other_snps=theirs.count(axis=1),
        other_mean=(means := theirs.mean(axis=1)),
        other_percentile=100 * means.rank(pct=True),
    )
    found.attrs = {"statistic": label.format(name)}
    log.info(f"Compared with {label.format(name)} at {np.isfinite(values).sum():,} of the {len(snps):,} fitted SNPs.")
    return found
