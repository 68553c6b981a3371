"""Dates in BP, BCE or CE, single or as ranges, as years before 1950."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from . import headers
from .tables import Table

_PRESENT = 1950
_LATEST_YEAR = 2100
_OLDEST_AT_DEATH = 120
_ERA = r"(?:cal\.? ?)?(bce|bc|ce|ad|bp)"
_POINT = rf"(?:{_ERA} ?)?(-?\d+) ?(?:years? ?|yrs? ?)?(?:{_ERA})?"
# AADR follows a range with the radiocarbon measurement, in brackets.
_WRITTEN = re.compile(rf"{_POINT}(?: ?(?:[-\u2013\u2014]|to) ?{_POINT})?(?: ?[(\[].*)?")


def _before_present(years: NDArray | float, era: str) -> NDArray | float:
    # As in AADR and Poseidon, the missing year 0 is not allowed for.
    return {"bp": years, "ce": _PRESENT - years, "bce": _PRESENT + years}[headers.ERAS[era]]


def _written(text: str, era: str | None) -> tuple[float, float] | None:
    """Both ends of a cell such as `4500 BP`, `AD 400` or `2624-2350 calBCE`. One that states no scale has `era`."""
    if not (found := _WRITTEN.fullmatch(" ".join(text.lower().split()))):
        return None
    first, second = found[1] or found[3], found[4] or found[6]
    if not (first or found[5]):
        return None
    ends = (found[2], first or second or era), (found[5] or found[2], second or first or era)
    start, stop = (float(_before_present(float(years), own)) if own else np.nan for years, own in ends)
    return start, stop


def _ends(table: Table, column: str, era: str | None) -> NDArray:
    """[2, sample]: the ends of each cell's range, which are equal for a single date."""
    cells = table.text(column)
    parsed = {text: _written(text, era) for text in set(cells)}
    written = np.array([parsed[text] is not None for text in cells])
    ends = np.full((2, len(table)), np.nan)
    ends[:, written] = np.reshape([parsed[text] for text in cells[written]], (-1, 2)).T
    plain = table.rows(~written).numbers(column, optional=True)
    unclear = written & np.isnan(ends[0])
    unclear[~written] = np.isfinite(plain) & (era is None)
    table.refuse(unclear, column, "could count back or forward; give --dates bp, ce or bce, or --column date=HEADER")
    ends[:, ~written] = _before_present(plain, era or "bp")
    problem = f"is after the year {_LATEST_YEAR}; rename the column for its scale: date_bp, date_ce or date_bce"
    table.refuse(ends.min(axis=0) < _PRESENT - _LATEST_YEAR, column, problem)
    return ends


def _era(table: Table, column: str, chosen: str | None, usual: str | None) -> str | None:
    stated = headers.era(column)
    if stated and chosen and stated != chosen:
        raise InputError(f"--dates is {chosen}, but the column {column[:40]} of {table.path} says {stated}")
    if not (stated or chosen) and headers.is_age(column):
        # An age counts back, but small ones could be ages at death.
        ages = table.numbers(column, lenient=True)
        return None if (ages > 0).any() and not (ages > _OLDEST_AT_DEATH).any() else "bp"
    return stated or chosen or usual


def read_dates(
    table: Table, columns: Mapping[str, str], chosen: str | None, usual: str | None
) -> tuple[NDArray, NDArray]:
    """Each sample's date BP and, if it is the middle of a range, its standard deviation were it uniform there.

    `columns` names the date, or the start and stop that stand in for it. `chosen` is the user's scale, and `usual`
    that of this kind of table.
    """
    ends = np.full((2, len(table)), np.nan)
    if "date" in columns:
        ends = _ends(table, columns["date"], _era(table, columns["date"], chosen, usual))
    undated = np.isnan(ends[0])
    if {"date_start", "date_stop"} <= columns.keys() and undated.any():
        for row, column in enumerate((columns["date_start"], columns["date_stop"])):
            ends[row, undated] = _ends(table.rows(undated), column, _era(table, column, chosen, usual))[row]
    width = np.abs(ends[0] - ends[1])
    return ends.mean(axis=0), np.where(width > 0, width / np.sqrt(12), np.nan)
