"""Which samples of a table are used: the user's choice, and then the default rules."""

import logging
import re
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .lists import read_names
from .reading import Names, Reading
from .relatives import families, people
from .tables import Table
from .where import matches

log = logging.getLogger(__name__)

USED = ""
# Older than any DNA that has been read.
MOST_YEARS = 3_000_000

# For each rule, the reason that it gives and the marks that it looks for in each column.
_CONTAMINATED, _REFERENCE = r"(?i)(^|[_.-])contam", r"(?i)\.REF$"
_MARKS = {
    "reference": (
        "a reference genome",
        {"group": _REFERENCE, "id": _REFERENCE, "data_type": r"(?i)^reference.?genome"},
    ),
    "ignored": ("marked to be ignored", {"group": r"(?i)(^|_)ignore(_|$)", "assessment": r"(?i)^ignore"}),
    "contaminated": ("contaminated", {"group": _CONTAMINATED, "id": _CONTAMINATED, "assessment": r"(?i)^contam"}),
    "failed": ("failed", {"group": r"(?i)(^|_)fail(ed)?([_.]|$)", "assessment": r"(?i)^(\w*_)?(fail|critical)"}),
    "duplicates": ("a duplicate", {"group": r"(?i)[_.-]dup(licate|\d*)([_.]|$)"}),
    # The capital tells _oSteppe from _Orkney.
    "outliers": ("an ancestry outlier", {"group": r"[_-](?i:o\d*|outlier\d*)([_.-]|$)|[_-]o\d*[A-Z]"}),
}
_REPEAT = "another sample of the same person is used"
_RELATIVE = "a first-degree relative"


def _listed(table: Table, names: Names, option: str) -> NDArray:
    if "id" not in table:
        raise InputError(f"{option} needs a column of IDs, and {table.path} has none; give --column id=HEADER")
    ids = table.text("id")
    listed = read_names(Path(names), ids) if isinstance(names, str | PathLike) else list(names)
    if not (found := pd.Series(ids).isin(listed).to_numpy()).any():
        log.info("%s names none of the samples, whose IDs are like %r", option, ids[0])
    return found


def _has(labels: pd.Series, mark: str) -> NDArray:
    search = re.compile(mark).search
    return labels.isin([label for label in labels.unique() if search(label)]).to_numpy()


def _best_of_each(sets: NDArray, among: NDArray, *merits: NDArray) -> NDArray:
    """For each row `among` these, the row of its set with the most merit, or the first of equals."""
    order = np.lexsort([-np.nan_to_num(merit, nan=-1.0) for merit in reversed(merits)])
    order = order[among[order]]
    best = np.arange(len(sets))
    best[order] = pd.Series(order).groupby(sets[order]).transform("first")
    return best


def _first_reasons(reasons: NDArray, failed: dict[str, NDArray]) -> NDArray:
    for reason, rows in failed.items():
        reasons = np.where((reasons == USED) & rows, reason, reasons)
    return reasons


def asked_for(table: Table, reading: Reading) -> NDArray:
    """Why each sample is left out by --keep, --remove or --where or for want of a date, or else USED."""
    failed = {}
    if reading.keep is not None:
        failed["not in --keep"] = ~_listed(table, reading.keep, "--keep")
    if reading.remove is not None:
        failed["in --remove"] = _listed(table, reading.remove, "--remove")
    if reading.where:
        failed["not matching --where"] = ~matches(table, reading.where)
    dates = table.numbers("date_bp", optional=True) if "date_bp" in table else np.zeros(len(table))
    reasons = _first_reasons(np.full(len(table), USED, object), failed | {"no date": np.isnan(dates)})
    table.refuse((reasons == USED) & (dates > MOST_YEARS), "date_bp", f"is beyond the limit of {MOST_YEARS:,} years")
    return reasons


def by_rules(table: Table, reading: Reading, called: NDArray | None = None) -> NDArray:
    """Why a default rule leaves each sample out, or else USED. `called` ranks a person's samples after coverage."""
    if "id" not in table:
        table = table.assign(id=table.cells.index.astype("str"))
    marked = {
        reason: np.any([_has(table.labels(column), mark) for column, mark in marks.items()], axis=0)
        for rule, (reason, marks) in _MARKS.items()
        if not reading.allows(rule)
    }
    reasons, persons = _first_reasons(np.full(len(table), USED, object), marked), people(table)
    coverage = table.numbers("snps_or_depth", optional=True) if "snps_or_depth" in table else np.zeros(len(table))
    if not reading.allows("relatives"):
        family, is_marked = families(table)
        reasons = _first_reasons(reasons, {_RELATIVE: family == ""})
        best = _best_of_each(family, reasons == USED, coverage, 1.0 - is_marked)
        reasons = _first_reasons(reasons, {_RELATIVE: persons[best] != persons})
    if not reading.allows("repeats"):
        best = _best_of_each(persons, reasons == USED, coverage, coverage if called is None else called)
        reasons = _first_reasons(reasons, {_REPEAT: best != np.arange(len(table))})
    return reasons


def choose(table: Table, reading: Reading) -> NDArray:
    """Why each sample is left out, or else USED."""
    reasons = asked_for(table, reading)
    if (asked := reasons == USED).any():
        reasons[asked] = by_rules(table.rows(asked), reading)
    return reasons
