"""The sample table, and its match to a genotype file's samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .tables import Table, read_table

_PLOIDIES = {"": 0, "na": 0, "1": 1, "haploid": 1, "pseudohaploid": 1, "2": 2, "diploid": 2}


@dataclass(frozen=True)
class Samples:
    """The dated samples of a genotype file, in its order."""

    ids: NDArray
    date_bp: NDArray
    labelled_ploidy: NDArray  # 0 where the table does not say
    dropped: dict[str, int]  # by reason

    def describe(self) -> str:
        """All that matters of the table, as text for a fingerprint."""
        return repr([self.ids.tolist(), self.date_bp.tolist(), self.labelled_ploidy.tolist()])

    def columns(self, file_ids: Sequence[str]) -> NDArray:
        """Where each sample is among a file's."""
        place = {name: column for column, name in enumerate(file_ids)}
        return np.array([place[name] for name in self.ids], np.int32)


def _labelled_ploidy(table: Table) -> NDArray:
    if "ploidy" not in table:
        return np.zeros(len(table.cells), np.int8)
    labels = [label.lower().replace("-", "").removesuffix(".0") for label in table.text("ploidy")]
    table.refuse(~np.isin(labels, list(_PLOIDIES)), "ploidy", "is not 1, 2, pseudohaploid or diploid")
    return np.array([_PLOIDIES[label] for label in labels], np.int8)


def match_samples(path: Path, file_ids: Sequence[str]) -> Samples:
    """Date a genotype file's samples from a table with the columns id and date_bp, and optionally ploidy."""
    table = read_table(path, [["id"], ["date_bp"]], ["ploidy"])
    in_file, table_ids = Counter(file_ids), table.text("id")
    table = table.rows(np.array([name in in_file for name in table_ids]))
    if table.cells.empty:
        raise InputError(
            f"no sample in {path} is in the genotypes: "
            f"its IDs are like {table_ids[0]!r}, and theirs like {file_ids[0]!r}"
        )
    ids, dates = table.text("id"), table.numbers("date_bp", optional=True)
    table.refuse(np.array([in_file[name] > 1 for name in ids]), "id", "names several samples of the genotypes")
    row_of = {name: row for row, name in enumerate(ids) if not np.isnan(dates[row])}
    if not row_of:
        raise InputError(f"no sample of the genotypes has a date in {path}")
    last_dates = dates[[row_of.get(name, row) for row, name in enumerate(ids)]]
    table.refuse(np.abs(dates - last_dates) > 0, "id", "appears again with another date")
    rows = [row_of[name] for name in file_ids if name in row_of]
    dropped = {"not in the sample table": len(file_ids) - len(set(ids)), "no date": len(set(ids)) - len(rows)}
    return Samples(ids[rows], dates[rows], _labelled_ploidy(table)[rows], {k: v for k, v in dropped.items() if v})
