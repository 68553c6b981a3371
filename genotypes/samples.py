"""A sample table, matched to the samples of some genotypes."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .choice import USED, asked_for
from .reading import Reading
from .sample_table import read_sample_table, require
from .tables import Table

log = logging.getLogger(__name__)

MOST_SAMPLES = 1_000_000


@dataclass(frozen=True)
class Samples:
    """Dated samples, in the order of the genotypes, and the others by the reason that they are left out."""

    table: Table
    left_out: Mapping[str, list[str]]
    not_converted: Mapping[str, int] = field(default_factory=dict)  # a store knows only how many it lacks

    @property
    def ids(self) -> NDArray:
        return self.table.text("id")

    @property
    def date_bp(self) -> NDArray:
        return self.table.numbers("date_bp")

    @property
    def date_sd(self) -> NDArray:
        """0 where the table does not say."""
        return np.abs(self._stated("date_sd"))

    @property
    def labelled_ploidy(self) -> NDArray:
        """0 where the table does not say."""
        return self._stated("ploidy").astype(np.int8)

    def _stated(self, column: str) -> NDArray:
        table = self.table
        return np.nan_to_num(table.numbers(column, optional=True)) if column in table else np.zeros(len(table))

    @property
    def dropped(self) -> dict[str, int]:
        return dict(Counter(self.not_converted) + Counter({reason: len(ids) for reason, ids in self.left_out.items()}))

    def without(self, reasons: NDArray) -> "Samples":
        """Those whose reason is USED, of which there must be some."""
        left_out = dict(self.left_out)
        for reason in dict.fromkeys(reasons[reasons != USED]):
            left_out[reason] = [*left_out.get(reason, ()), *self.ids[reasons == reason]]
        rest = replace(self, table=self.table.rows(reasons == USED), left_out=left_out)
        if not len(rest.table):
            counted = ", ".join(f"{count:,} {reason}" for reason, count in rest.dropped.items())
            raise InputError(f"no sample is left: {counted}")
        return rest

    def columns(self, file_ids: Sequence[str]) -> NDArray:
        """Where each sample is among a file's."""
        place = {name: column for column, name in enumerate(file_ids)}
        return np.array([place[name] for name in self.ids], np.int32)


def _of_genotypes(file_ids: Sequence[str], table: Table) -> Table:
    """The rows that name one of these samples, whose letter case they take if that leaves no doubt."""
    in_file, ids = Counter(file_ids), table.text("id")
    folded, listed = Counter(name.lower() for name in in_file), set(ids)
    spelling = {name.lower(): name for name in in_file if folded[name.lower()] == 1 and name not in listed}
    matched = np.array([spelling.get(name.lower(), name) for name in ids], object)
    found = np.array([in_file[name] for name in matched])
    if not found.any():
        raise InputError(
            f"no sample in {table.path} is in the genotypes: "
            f"its IDs are like {ids[0]!r}, and theirs like {file_ids[0]!r}"
        )
    table.refuse(found > 1, "id", "names several samples of the genotypes")
    return table.assign(id=matched).rows(found > 0)


def _row_each(table: Table) -> Table:
    """One row for each ID, and a dated one if there is any."""
    if "date_bp" in table:
        dates = pd.Series(table.numbers("date_bp", optional=True))
        first = dates.groupby(table.text("id")).transform("first")
        table.refuse(((dates - first).abs() > 0).to_numpy(), "id", "appears again with another date")
        table = table.rows(np.argsort(dates.isna().to_numpy(), kind="stable"))
    return table.rows(~table.cells["id"].duplicated().to_numpy())


def read_matching(path: Path, file_ids: Sequence[str], reading: Reading) -> Table:
    """The rows of a sample table for these samples."""
    select = partial(_of_genotypes, file_ids)
    return _row_each(
        read_sample_table(path, columns=reading.columns, dates=reading.dates, required=["id"], select=select)
    )


def _places(table: Table, ids: Sequence[str] | NDArray) -> NDArray:
    return pd.Index(table.text("id")).get_indexer(ids)


def _joined(table: Table, known: Table) -> Table:
    """A table, with the columns that it lacks from one that came with the genotypes."""
    more = known.cells.drop(columns=table.cells.columns, errors="ignore").reset_index(drop=True)
    more = more.reindex(_places(known, table.text("id")))
    parsed = {name: more[name].to_numpy(float) for name in more if known.is_parsed(name)}
    return table.assign(**{name: more[name].to_numpy(object, na_value="") for name in more} | parsed)


def match_samples(file_ids: Sequence[str], reading: Reading, known: Table | None = None) -> Samples:
    """The samples that the user asks for. `known` is what the genotypes bring with them, which --samples overrides."""
    if len(file_ids) > MOST_SAMPLES:
        raise InputError(f"the genotypes have {len(file_ids):,} samples; the limit is {MOST_SAMPLES:,}")
    if reading.samples:
        table = read_matching(Path(reading.samples), file_ids, reading)
        if known is not None:
            if "date_bp" in known and "date_bp" not in table:
                log.info("%s has no known column of dates, so they are taken from %s", table.path, known.path)
            table = _joined(table, known)
    elif known is None or "date_bp" not in known:
        raise InputError("the genotypes come with no dates; give --samples, a table of IDs and dates")
    else:
        table = known
    require(table, ["date_bp"])
    places = _places(table, file_ids)
    absent = [name for name, place in zip(file_ids, places, strict=True) if place < 0]
    table = table.rows(places[places >= 0])
    return Samples(table, {"not in the sample table": absent}).without(asked_for(table, reading))
