"""Read a count table: a row for each SNP and sampling time."""

import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from ..genotypes.delimited import open_text
from ..genotypes.tables import Table, read_table
from .counts import Sites, TableBlock
from .options import MOST_ALLELES, MOST_GENERATIONS
from .timeline import TIME_COLUMNS, sampled_generations, table_generations

_PER_SNP = ["chrom", "pos", "other_allele", "effect_allele"]


def _single_series(path: Path) -> Table | None:
    """The paper's layout for one SNP: no header, and n and count in each generation, from the oldest to now."""
    with open_text(path) as file:
        if not re.fullmatch(r"\s*\d+\s+\d+\s*", file.readline(100)):
            return None
        file.seek(0)
        rows = {
            number: line.split() for number, line in enumerate(islice(file, 2 * MOST_GENERATIONS), 1) if line.strip()
        }
    if uneven := [number for number, row in rows.items() if len(row) != 2]:
        raise InputError(f"{path}, line {uneven[0]}: expected a sample size and a count")
    cells = pd.DataFrame(rows.values(), list(rows), ["n", "count"])
    return Table(path, cells.assign(id=path.stem, generation=range(len(cells))[::-1]).astype("str").astype("category"))


class CountTable:
    """Rows of one SNP that fall in the same generation are added up."""

    def __init__(self, path: Path, generation_time: float) -> None:
        table = _single_series(path) or read_table(path, [["id"], TIME_COLUMNS, ["n"], ["count"]], _PER_SNP)
        n, count = table.numbers("n", whole=True), table.numbers("count", whole=True)
        table.refuse(table.cells["id"].isin(["", "Total", "total", "TOTAL"]).to_numpy(), "id", "does not name a SNP")
        table.refuse((n < 0) | (n > MOST_ALLELES), "n", f"is not from 0 to {MOST_ALLELES:,}")
        table.refuse((count < 0) | (count > n), "count", "is not between 0 and n")
        snp, _ = pd.factorize(table.cells["id"])
        # SNPs are numbered as they first appear.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(snp), prepend=-1))
        self.snps, self._sites = len(firsts), self._read_sites(table, snp, firsts)
        totals = np.bincount(snp, n)
        table.refuse((totals >= 1e9)[snp], "id", "has a billion alleles or more")
        self._best_covered = int(totals.max())
        if not self._best_covered:
            raise InputError(f"n is 0 in every row of {path}")

        rows = np.flatnonzero(n)
        rows = rows[np.argsort(snp[rows], kind="stable")]
        own = table_generations(table, generation_time)[rows]
        self.generations = sampled_generations(own, lambda i: f"line {table.cells.index[rows[i]]} of {path}")
        self._snp, self._column = snp[rows].astype(np.int32), np.searchsorted(-self.generations, -own).astype(np.int32)
        self._n, self._count = n[rows].astype(np.int32), count[rows].astype(np.int32)

    @staticmethod
    def _read_sites(table: Table, snp: NDArray, firsts: NDArray) -> Sites:
        for column in filter(table.__contains__, _PER_SNP):
            codes = table.cells[column].cat.codes.to_numpy()
            table.refuse(codes != codes[firsts][snp], column, "differs from that SNP's first row")
        table, yes = table.rows(firsts), np.ones(len(firsts), bool)
        chrom, ids, other, effect = (
            table.text(column) if column in table else np.full(len(firsts), "", object)
            for column in ("chrom", "id", "other_allele", "effect_allele")
        )
        pos = table.numbers("pos", whole=True, optional=True) if "pos" in table else np.full(len(firsts), np.nan)
        return Sites(chrom, np.nan_to_num(pos, nan=-1).astype(np.int64), ids, other, effect, yes, yes)

    def block(self, snps: slice) -> TableBlock:
        rows = slice(*np.searchsorted(self._snp, np.array([snps.start, snps.stop], np.int32)))
        cell = (self._snp[rows] - snps.start) * len(self.generations) + self._column[rows]
        sites = Sites(*(column[snps] for column in self._sites))
        return TableBlock(
            sites, snps.start, cell, self._n[rows], self._count[rows], len(self.generations), self._best_covered
        )
