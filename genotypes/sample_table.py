"""The one reader of sample tables. It adds our own columns to the user's, which it keeps."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from . import headers
from .dates import read_dates
from .delimited import Header, plain_name
from .tables import Table, find_table, refuse_repeats

# Our columns that hold floats. The others hold text.
PARSED = ("date_bp", "date_sd", "lat", "lon", "ploidy", "snps_or_depth")

_PLOIDIES = {"": np.nan, "1": 1, "haploid": 1, "pseudohaploid": 1, "2": 2, "diploid": 2}
_DEGREES = {"lat": (-90, 90), "lon": (-180, 360)}
# For these, taking the wrong one of two columns would change the result unseen.
_DECISIVE = ("id", "date", "ploidy")


def _ploidy(table: Table, column: str) -> NDArray:
    labels = table.labels(column).str.lower().str.replace(r"[-_ ]|[.,]0+$", "", regex=True)
    table.refuse(~labels.isin(list(_PLOIDIES)).to_numpy(), column, "is not 1, 2, pseudohaploid or diploid")
    return labels.map(_PLOIDIES).to_numpy(float)


def _degrees(table: Table, column: str, limits: tuple[int, int], needed: bool) -> NDArray:
    degrees = table.numbers(column, optional=True, lenient=not needed, small=True)
    outside = (degrees < limits[0]) | (degrees > limits[1])
    table.refuse(outside & needed, column, "is not from {} to {} degrees".format(*limits))
    return np.where(outside, np.nan, degrees)


def _parse(table: Table, name: str, column: str, needed: bool) -> NDArray:
    """One of our columns. A fault in one that the command can do without must not stop it."""
    if name == "ploidy":
        return _ploidy(table, column)
    if name in _DEGREES:
        return _degrees(table, column, _DEGREES[name], needed)
    if name in PARSED:
        return table.numbers(column, lenient=True, small=True)
    return table.text(column)


def _sources(table: Table, header: Header, named: Mapping[str, str]) -> dict[str, str]:
    """Which of the table's columns each of ours comes from."""
    found = headers.recognise(header.names)
    if named.keys() & headers.DATES:
        found = {name: columns for name, columns in found.items() if name not in headers.DATES}
    found |= {name: [table.named(column)] for name, column in named.items()}
    if "id" not in found and "individual" in found:
        found["id"] = found["individual"]
    if "poseidon_id" in table and "note" in table:
        # Packages made from AADR keep its assessment there.
        found.setdefault("assessment", ["note"])
    for name in found.keys() & _DECISIVE:
        refuse_repeats(table.path, header, found[name])
        if len(found[name]) > 1:
            choices = " or ".join(column[:40] for column in found[name])
            raise InputError(f"{table.path} could have its {name} in {choices}; give --column {name}=HEADER")
    return {name: columns[0] for name, columns in found.items()}


def _usual_era(header: Header, date: str | None) -> str | None:
    """The scale of a date whose header does not state one, if the kind of table does."""
    is_bmws_meta = header.commented and header.names[:2] == ["id", "date"]
    is_from_aadr = date == "mean_date" and "master_id" in header.names
    return "bp" if is_bmws_meta or is_from_aadr else None


def _with_dates(table: Table, header: Header, sources: Mapping[str, str], era: str | None) -> Table:
    date_bp, spread = read_dates(table, sources, era, _usual_era(header, sources.get("date")))
    # Poseidon needs no date for a present-day sample.
    date_bp[np.isnan(date_bp) & (table.labels("date_type").str.lower() == "modern").to_numpy()] = 0
    if "date_sd" in table:
        spread = np.where(np.isnan(stated := table.numbers("date_sd", optional=True)), spread, stated)
    return table.assign(date_bp=date_bp, **({"date_sd": spread} if np.isfinite(spread).any() else {}))


def require(table: Table, columns: Sequence[str]) -> None:
    for name in columns:
        if name not in table:
            raise InputError(
                f"{table.path} has no column for {name} that is known by its header; "
                f"give --column {name.removesuffix('_bp')}=HEADER"
            )


def read_sample_table(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    dates: str | None = None,
    required: Sequence[str] = ("id", "date_bp"),
    select: Callable[[Table], Table] | None = None,
) -> Table:
    """Read a sample table, and add those of the columns in `headers.KNOWN`, and date_bp, that it has the makings of.

    `columns` gives the user's headers for ours, and `dates` the scale (bp, ce or bce) if the header does not.
    `select` takes the rows that matter, by their id, before any value is checked.
    """
    named = dict(columns or {})
    if "date_bp" in named:
        named["date"], dates = named.pop("date_bp"), dates or "bp"
    if unknown := named.keys() - {*headers.KNOWN, *headers.DATES}:
        raise InputError(f"--column takes {', '.join([*headers.DATES, *headers.KNOWN])}, but not {min(unknown)!r}")

    def score(names: list[str]) -> int:
        return len(headers.recognise(names)) + len(set(map(plain_name, named.values())) & set(names))

    table, header = find_table(path, score, f"known columns such as {', '.join(required) or 'id'} (see --column)")
    sources = _sources(table, header, named)
    if "id" in sources:
        table = table.assign(id=table.text(sources["id"]))
        table = select(table) if select else table
    ours = {
        name: _parse(table, name, column, name in required)
        for name, column in sources.items()
        if name not in headers.DATES
    }
    table = table.assign(**ours)
    if "date" in sources or {"date_start", "date_stop"} <= sources.keys():
        table = _with_dates(table, header, sources, dates)
    require(table, required)
    return table
