"""Find a scan's SNPs in another study's table, and refuse one on another genome build."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...genotypes.delimited import Header, plain_name
from ...genotypes.tables import read_header
from ..places import on_one_line, plain_chromosomes
from .big_tables import numbers

Names = Mapping[str, Sequence[str]]

# The headers that each of our columns is known by, best first.
PLACES: Names = {
    "chrom": ("chrom", "chromosome", "chr"),
    "pos": ("pos", "base_pair_location", "position", "bp", "genpos"),
    "id": ("rsid", "rs_id", "id", "snp", "snpid", "snp_id", "markername", "marker", "variant_id"),
    # CHROM:POS:REF:ALT, as the Neale lab writes it.
    "variant": ("variant",),
}
_IDS_CHECKED = 2000


def choose_columns(path: Path, known: Names, named: Mapping[str, str] | None) -> tuple[Header, dict[str, str]]:
    """The header, and its name for each of our columns that it has. `named` are the user's own choices."""
    own = {name: plain_name(header) for name, header in (named or {}).items()}
    if unknown := own.keys() - known.keys():
        raise InputError(f"--column takes {', '.join(known)}, but not {min(unknown)!r}")
    header = read_header(path, [[*own.values(), *chain(*known.values())]])
    if absent := [name for name in own if own[name] not in header.names]:
        raise InputError(f"{path} has no column {own[absent[0]]!r}; it has {', '.join(header.names)[:300]}")
    free = set(header.names) - set(own.values())
    found = {name: next(filter(free.__contains__, headers), None) for name, headers in known.items()}
    columns = {name: theirs for name, theirs in found.items() if theirs} | own
    if "chrom" in columns and ("pos" in columns or {"start", "end"} <= columns.keys()):
        columns.pop("variant", None)
    elif not columns.keys() & {"id", "variant"}:
        raise InputError(f"{path} has no known columns that name SNPs; give --column for chrom and pos, or for id")
    return header, columns


def _split(names: pa.ChunkedArray) -> dict[str, pa.ChunkedArray]:
    """The parts of names like CHROM:POS:REF:ALT or CHROM_POS, which are empty where a name has none."""
    parts = pc.split_pattern(pc.binary_join_element_wise(pc.replace_substring(names, "_", ":"), ":::", ""), ":")
    chrom, pos, ref, alt = (pc.list_element(parts, place) for place in range(4))
    return {"chrom": chrom, "pos": pc.if_else(pc.ascii_is_decimal(pos), pos, ""), "ref": ref, "alt": alt}


def places(piece: pa.Table, path: Path, column: str = "pos") -> pd.DataFrame:
    pos = np.nan_to_num(numbers(piece[column], path, "position"), nan=-1).clip(-1, 2**39)
    return pd.DataFrame({"chrom": piece["chrom"].dictionary_encode().to_pandas(), "pos": pos.astype(np.int64)})


def other_build(path: Path, evidence: str) -> InputError:
    return InputError(f"{path} seems to be on another genome build than the scan: {evidence}; lift one over")


class Matcher:
    """Matches by position where both sides have one, and otherwise by ID or the position that an ID spells out."""

    def __init__(self, snps: pd.DataFrame) -> None:
        self.snps, self._chromosomes = snps, plain_chromosomes(snps["chrom"]).categories
        self._own_line = on_one_line(snps, self._chromosomes)
        self._order = np.argsort(self._own_line, kind="stable")[np.count_nonzero(self._own_line < 0) :]
        self._line = self._own_line[self._order]
        # Where the scan begins and ends on each chromosome.
        spans = pd.Series(self._line).groupby(pd.factorize(snps["chrom"])[0][self._order])
        self._edges = np.sort(np.r_[spans.min(), spans.max() + 1])

    @cached_property
    def _by_id(self) -> pd.Series:
        rows = pd.Series(np.arange(len(self.snps)), pd.Index(self.snps["id"], object))
        return rows[~rows.index.duplicated()]

    def _named(self, ids: pa.ChunkedArray) -> NDArray:
        return self._by_id.reindex(pd.Index(ids.to_numpy(), object), fill_value=-1).to_numpy()

    def _placed(self, line: NDArray, tally: Counter[str]) -> NDArray:
        tally.update(covered=int((np.searchsorted(self._edges, line, side="right") % 2).sum()))
        at = np.searchsorted(self._line, line)
        return np.where(np.r_[self._line, -1][at] == line, np.r_[self._order, -1][at], -1)

    def _check_ids(self, piece: pa.Table, line: NDArray, tally: Counter[str]) -> None:
        """Count how many of some rows' IDs are the scan's, and how many of those lie elsewhere in it."""
        some = np.flatnonzero(line >= 0)[:: len(line) // _IDS_CHECKED + 1]
        rows = self._named(piece["id"].take(some))
        known = (rows >= 0) & (self._own_line[rows] >= 0)
        tally.update(named=known.sum(), moved=(known & (self._own_line[rows] != line[some])).sum())

    def _rows(self, piece: pa.Table, path: Path, tally: Counter[str]) -> NDArray:
        """Each row's place among the scan's SNPs, or -1."""
        has_ids = "id" in piece.column_names
        if len(self._line) and {"chrom", "pos"} <= set(piece.column_names):
            line = on_one_line(places(piece, path), self._chromosomes)
            if has_ids:
                self._check_ids(piece, line, tally)
            return self._placed(line, tally)
        if not has_ids:
            raise InputError(f"the scan has no positions, and {path} has no IDs to match its SNPs by")
        rows, spelled = self._named(piece["id"]), pa.table(_split(piece["id"]))
        line = on_one_line(places(spelled, path), self._chromosomes)
        tally.update(named=int((rows >= 0).sum()))
        return np.where(rows >= 0, rows, self._placed(line, tally))

    def match(self, pieces: Iterable[pa.Table], path: Path) -> tuple[pa.Table, NDArray]:
        """The rows that are the scan's SNPs, and the place of each among them."""
        kept, found, tally = [], [], Counter[str]()
        for piece in pieces:
            if "variant" in piece.column_names:
                piece = pa.table(_split(piece["variant"]) | dict(zip(piece.column_names, piece.columns, strict=True)))
            rows = self._rows(piece, path, tally)
            kept.append(piece.filter(rows >= 0))
            found.append(rows[rows >= 0])
        matched = sum(map(len, found))
        if tally["moved"] > tally["named"] / 5:
            raise other_build(path, f"{tally['moved']:,} of {tally['named']:,} shared IDs have other positions")
        # Builds share a few stretches, and some positions by chance.
        if not tally["named"] and matched < min(tally["covered"] / 200, len(self.snps) / 20):
            raise other_build(path, f"only {matched:,} of its {tally['covered']:,} positions in the scan's range match")
        if not matched:
            raise InputError(f"{path} has none of the scan's fitted SNPs; are both on the same genome build?")
        return pa.concat_tables(kept), np.concatenate(found)
