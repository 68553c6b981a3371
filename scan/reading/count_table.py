"""Counts that the driver holds in memory, whichever kind of file they came from."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...genotypes.site_choice import SiteChoice, chosen_rows
from ..timeline import sampled_generations
from .counts import Sites, TableBlock


class CountTable:
    """Entries of a SNP, a generation, n and count. Those of one SNP that fall in the same generation are added up."""

    def __init__(
        self, path: Path, sites: Sites, choice: SiteChoice, entries: tuple[NDArray, ...], name: Callable[[int], str]
    ) -> None:
        """`name` says where an entry is in the file, for an error."""
        snp, generation, n, count = entries
        totals = np.bincount(snp, n)
        if (totals >= 1e9).any():
            raise InputError(f"{sites.id[totals.argmax()]} has a billion alleles or more in {path}")
        contig, contigs = pd.factorize(sites.chrom)
        chosen = chosen_rows(is_chosen := choice.chosen(list(contigs), contig, sites.pos, sites.id), list(contigs))
        self._sites = Sites(*(column[chosen] for column in sites))
        self.snps, self.not_chosen, self._best_covered = len(chosen), len(is_chosen) - len(chosen), int(totals.max())
        if not self._best_covered:
            raise InputError(f"n is 0 in every row of {path}")
        rows = np.flatnonzero(n)
        self.generations = sampled_generations(generation[rows], lambda i: f"{name(rows[i])} of {path}")
        rows = rows[is_chosen[snp[rows]]]
        rows = rows[np.argsort(snp[rows], kind="stable")]
        self._column = np.searchsorted(-self.generations, -generation[rows]).astype(np.int32)
        self._snp = (np.cumsum(is_chosen, dtype=np.int32) - 1)[snp[rows]]
        self._n, self._count = n[rows].astype(np.int32), count[rows].astype(np.int32)

    @classmethod
    def of_columns(
        cls, path: Path, sites: Sites, choice: SiteChoice, generations: NDArray, n: NDArray, count: NDArray
    ) -> "CountTable":
        """From [SNP, column] arrays, and each column's generation."""
        snp, column = (index.ravel() for index in np.indices(n.shape, np.int32))
        return cls(
            path, sites, choice, (snp, generations[column], n.ravel(), count.ravel()), lambda _: "the oldest sample"
        )

    def block(self, snps: slice) -> TableBlock:
        rows = slice(*np.searchsorted(self._snp, np.array([snps.start, snps.stop], np.int32)))
        cell = (self._snp[rows] - snps.start) * len(self.generations) + self._column[rows]
        sites = Sites(*(column[snps] for column in self._sites))
        return TableBlock(
            sites, snps.start, cell, self._n[rows], self._count[rows], len(self.generations), self._best_covered
        )
