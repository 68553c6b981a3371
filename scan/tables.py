"""A finished scan as tables."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import zarr
from numpy.typing import NDArray

from ..deploy import InputError, read_finished
from . import store
from .filters import OK

TABLES = ("snps", "trajectories", "windows")
_SNP_COLUMNS = (*store.SITES, *store.RESULTS)
_ROWS_AT_ONCE = 2**20


class Run:
    """The real scan in a store, or one of its shuffled ones."""

    def __init__(self, path: str | PathLike, permutation: int = 0, *, thorough: bool = True) -> None:
        self.attrs = read_finished(Path(path), store.KIND, thorough=thorough)
        if not 0 <= permutation <= (most := self.attrs["options"]["permutations"]):
            raise InputError(f"{path} has {most} shuffled scans, so it has no permutation {permutation}")
        self._group, self._permutation = zarr.open_consolidated(Path(path), mode="r", zarr_format=2), permutation

    def _array(self, name: str) -> zarr.Array:
        array = self._group[name]
        assert isinstance(array, zarr.Array)
        return array

    def read(self, name: str, rows: slice | NDArray = slice(None)) -> NDArray:
        if self._permutation and name in store.RESULTS:
            return np.asarray(self._array(f"shuffled_{name}").oindex[self._permutation - 1, rows])
        return np.asarray(self._array(name).oindex[rows])

    def frame(self, columns: Sequence[str], rows: slice | NDArray) -> pd.DataFrame:
        values = {name: self.read(name, rows) for name in columns}
        return pd.DataFrame(
            {k: pd.array(v.astype(object), "str") if v.dtype.kind == "T" else v for k, v in values.items()}
        )

    def pieces(self, ids: Sequence[str] = ()) -> list[slice | NDArray]:
        """Rows to read at a time: of every SNP, or of those named."""
        (snps,), (step,) = self._array("id").shape, self._array("id").chunks
        blocks = [slice(start, min(start + step, snps)) for start in range(0, snps, step)]
        if not ids:
            return list(blocks)
        found = [rows.start + np.flatnonzero(self.frame(["id"], rows)["id"].isin(ids)) for rows in blocks]
        if absent := set(ids) - set(self.read("id", np.concatenate(found)).tolist()):
            raise InputError(f"the scan has no SNP named {min(absent)}")
        return [rows for rows in found if len(rows)]

    def snps(self, rows: slice | NDArray) -> pd.DataFrame:
        frame = self.frame(_SNP_COLUMNS, rows)
        return frame.assign(pos=frame["pos"].astype("Int64").mask(frame["pos"] < 0))

    def trajectories(self, rows: slice | NDArray) -> Iterator[pd.DataFrame]:
        fitted, generations = self.read("status", rows) == OK, self.read("generation")[::-1]
        ids, s = self.frame(["id"], rows)["id"].array[fitted], self.read("s", rows)[fitted, ::-1]
        step = _ROWS_AT_ONCE // len(generations)
        for start in range(0, max(len(s), 1), step):
            some = s[start : start + step]
            named = ids[start : start + step].repeat(len(generations))
            yield pd.DataFrame({"id": named, "generation": np.tile(generations, len(some)), "s": some.ravel()})

    def windows(self) -> pd.DataFrame:
        from .windows import windows

        columns = ["chrom", "pos", "id", "s_rms", "p", "neg_log10_p"]
        snps = pd.concat([self.frame(columns, rows).dropna(subset="p") for rows in self.pieces()], ignore_index=True)
        table = windows(snps)
        return table.assign(lead_id=snps["id"].array.take(table.pop("lead").to_numpy()))


def export_pieces(
    run: str | PathLike, table: str, *, snps: Sequence[str] = (), permutation: int = 0
) -> Iterator[pd.DataFrame]:
    """`export`, a piece at a time, for tables that are too large for memory."""
    if table not in TABLES:
        raise InputError(f"a scan has the tables {', '.join(TABLES)}, but not {table!r}")
    if table == "trajectories" and permutation:
        raise InputError("shuffled scans keep no trajectories")
    if table == "windows" and snps:
        raise InputError("windows cannot be chosen by SNP")
    source = Run(run, permutation)
    if table == "windows":
        return iter([source.windows()])
    pieces = source.pieces([snps] if isinstance(snps, str) else snps)
    if table == "snps":
        return map(source.snps, pieces)
    return (frame for rows in pieces for frame in source.trajectories(rows))


def export(run: str | PathLike, table: str, *, snps: Sequence[str] = (), permutation: int = 0) -> pd.DataFrame:
    """A scan's `snps`, `trajectories` or `windows`: for the SNPs named or all, with real dates or shuffled ones."""
    return pd.concat(export_pieces(run, table, snps=snps, permutation=permutation), ignore_index=True)
