"""A finished scan as tables."""

import logging
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy import InputError
from ..deploy.keywords import several
from .bmws_layout import as_bmws
from .hits import regions
from .options import TABLES
from .places import BACKGROUND
from .reading.filters import OK
from .run import Run
from .windows import windows

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2**20


def _trajectories(run: Run, rows: slice | NDArray) -> Iterator[pd.DataFrame]:
    fitted, generations = run.read("status", rows) == OK, run.read("generation")[::-1]
    ids, s = run.frame(["id"], rows)["id"].array[fitted], run.read("s", rows)[fitted, ::-1]
    step = _ROWS_AT_ONCE // len(generations)
    for start in range(0, max(len(s), 1), step):
        some = s[start : start + step]
        named = ids[start : start + step].repeat(len(generations))
        yield pd.DataFrame({"id": named, "generation": np.tile(generations, len(some)), "s": some.ravel()})


def window_table(run: Run) -> pd.DataFrame:
    if not run.has_background:
        log.warning(f"Window P-values are left empty: they need calibration against a background of {BACKGROUND}.")
    table = windows(run.fitted("s_rms", "neg_log10_p"), run.has_background)
    return table.assign(lead_id=run.frame(["id"], table.pop("lead").to_numpy())["id"])


def export_pieces(
    run: str | PathLike, table: str, *, snps: Sequence[str] = (), permutation: int = 0, **merging: Any
) -> Iterator[pd.DataFrame]:
    """`export`, a piece at a time, for tables that are too large for memory."""
    if table not in TABLES:
        raise InputError(f"a scan has the tables {', '.join(TABLES)}, but not {table!r}")
    if table in ("trajectories", "bmws", "bmws-traj") and permutation:
        raise InputError("shuffled scans keep no trajectories")
    if table in ("windows", "regions") and snps:
        raise InputError(f"{table} cannot be chosen by SNP")
    if table == "regions":
        return iter([regions(run, permutation=permutation, **merging)])
    if merging:
        raise InputError(f"--{min(merging).replace('_', '-')} is for the regions table alone")
    source = Run(run, permutation)
    if table == "windows":
        return iter([window_table(source)])
    names = list(several(snps))
    pieces: list = [source.find(names).unique()] if names else source.arrays.blocks()
    if table == "snps":
        return map(source.snps, pieces)
    if table.startswith("bmws"):
        return (as_bmws(source.snps(rows), source.read("s", rows), table == "bmws-traj") for rows in pieces)
    return (frame for rows in pieces for frame in _trajectories(source, rows))


def export(run: str | PathLike, table: str, **options: Any) -> pd.DataFrame:
    """A scan's `snps`, `trajectories`, `windows` or `regions`, or its fits in the layouts `bmws` and `bmws-traj`.

    `snps` names the SNPs wanted, and `permutation` a shuffled scan. Regions take the keywords of `regions` too.
    """
    return pd.concat(export_pieces(run, table, **options), ignore_index=True)
