"""What each row of a table says about the allele: a call, genotype likelihoods, reads or a group's count."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from ..genotypes.tables import Table
from .likelihood import Kind
from .options import Coding

_GROUP, _LIKELIHOODS, _READS = ("count", "frequency"), ("aa", "ad", "dd"), ("ancestral_reads", "derived_reads")
_SOURCES = {Kind.GROUP: _GROUP, Kind.LIKELIHOODS: _LIKELIHOODS, Kind.READS: _READS, Kind.CALL: ("genotype",)}
HEADERS = ("genotype", *_LIKELIHOODS, *_READS, *_GROUP, "alleles", "individuals")
COLUMNS = ("kind", "n", "count", *_LIKELIHOODS)
_MISSING_CALLS = (9, -1, -9)
_TO_LN = {"ln": 1, "log10": np.log(10), "phred": -np.log(10) / 10}


def under_our_headers(table: Table, named: Mapping[str, str]) -> Table:
    return replace(
        table, cells=table.cells.assign(**{name: table.cells[table.named(own)] for name, own in named.items()})
    )


def _values(table: Table, column: str, most: float = np.inf, **kind: bool) -> NDArray:
    """A column of numbers from 0 to `most`. It is NaN where missing, or if there is no such column."""
    if column not in table:
        return np.full(len(table), np.nan)
    values = table.numbers(column, optional=True, **kind)
    table.refuse((values < 0) | (values > most), column, f"is not from 0 to {most:g}")
    return values


def _together(table: Table, columns: tuple[str, ...]) -> bool:
    if any(name in table for name in columns) and (absent := [name for name in columns if name not in table]):
        raise InputError(f"{table.path} needs all of {', '.join(columns)}; give --column {absent[0]}=HEADER")
    return columns[0] in table


def _group_sizes(table: Table) -> NDArray:
    """Alleles, with two to an individual."""
    alleles, individuals = (_values(table, name, 1e9, whole=True) for name in ("alleles", "individuals"))
    if "alleles" not in table and "individuals" not in table:
        # As in a scan's count table. Beside a frequency, n is as often the number of people.
        if "count" in table and "n" in table:
            return _values(table, "n", 1e9, whole=True)
        if "count" in table or "frequency" in table:
            raise InputError(
                f"{table.path} needs its groups' sizes; give --column individuals=HEADER or alleles=HEADER"
            )
    return np.where(np.isnan(alleles), 2 * individuals, alleles)


def _groups(table: Table) -> dict[str, NDArray]:
    n = _group_sizes(table)
    count, frequency = _values(table, "count"), _values(table, "frequency", 1, small=True)
    table.refuse(count > n, "count", "is more than the group's alleles")
    return {"n": n, "count": np.where(np.isnan(count), n * frequency, count)}


def _likelihoods(table: Table, scale: str) -> dict[str, NDArray]:
    values = np.array([table.numbers(name, optional=True, small=scale == "linear") for name in _LIKELIHOODS])
    if scale != "linear":
        values = np.exp(values * _TO_LN[scale] - (values * _TO_LN[scale]).max(axis=0))
    for name, column in zip(_LIKELIHOODS, values, strict=True):
        table.refuse(np.abs(column - 0.5) > 0.501, name, "is not from 0 to 1; for logarithms give --likelihood-scale")
    # Three equal likelihoods are how a missing sample is written.
    n = np.where(np.ptp(values, axis=0) > 0, 0.0, np.nan)
    return {"n": n, "count": n, **dict(zip(_LIKELIHOODS, values, strict=True))}


def _reads(table: Table) -> dict[str, NDArray]:
    ancestral, derived = (_values(table, name, 1e9, whole=True) for name in _READS)
    return {"n": np.where(ancestral + derived > 0, ancestral + derived, np.nan), "count": derived}


def _stated_ploidy(table: Table, choice: str) -> NDArray:
    if choice != "auto":
        return np.full(len(table), 2.0 if choice == "diploid" else 1.0)
    return _values(table, "ploidy")


def _usual_ploidy(table: Table) -> NDArray:
    return np.where(table.numbers("date_bp", optional=True) > 0, 1.0, 2.0)


def _calls(table: Table, choice: str) -> dict[str, NDArray]:
    calls = table.numbers("genotype", optional=True, whole=True)
    calls[np.isin(calls, _MISSING_CALLS)] = np.nan
    table.refuse((calls < 0) | (calls > 2), "genotype", "is not 0, 1, 2, or 9 for missing")
    stated, usual = _stated_ploidy(table, choice), _usual_ploidy(table)
    # Present-day calls can be pseudohaploid too: both homozygotes are then common, with no heterozygote.
    present = np.bincount(calls[(usual == 2) & (calls >= 0)].astype(int), minlength=3)
    if present[1] == 0 and min(present[0], present[2]) >= 5:
        usual[:] = 1
    ploidy = np.where(np.isnan(stated), usual, stated)
    single = calls[ploidy == 1]
    if (single == 1).any() and not (single == 2).any():
        problem = "could be a heterozygote or a haploid call; give --ploidy, or a column ploidy"
        table.refuse((ploidy == 1) & (calls == 1) & np.isnan(stated), "genotype", problem)
        calls[ploidy == 1] *= 2
    # A heterozygote that is taken as one allele counts as half of each, which biases nothing.
    return {"n": ploidy, "count": calls * ploidy / 2}


def _rows(size: int, kinds: Mapping[Kind, Mapping[str, NDArray]]) -> pd.DataFrame:
    """Each row as the first of these kinds that it has values for. Its `kind` is NaN if there is none."""
    rows = pd.DataFrame(np.nan, range(size), COLUMNS)
    for kind, values in kinds.items():
        known = pd.DataFrame({"kind": kind, **dict.fromkeys(_LIKELIHOODS, 1.0), **values}).dropna()
        known = known[(known["n"] > 0) | (kind == Kind.LIKELIHOODS)]
        rows = rows.fillna(known)
    return rows


def read_evidence(table: Table, ploidy: str, coding: Coding, named: Collection[str]) -> pd.DataFrame:
    """A row that has several kinds of evidence gives the one whose column the user `named`, or else the richest."""
    kinds = {}
    if "count" in table or "frequency" in table:
        kinds[Kind.GROUP] = _groups(table)
    if _together(table, _LIKELIHOODS):
        kinds[Kind.LIKELIHOODS] = _likelihoods(table, coding.likelihood_scale)
    if _together(table, _READS):
        kinds[Kind.READS] = _reads(table)
    if "genotype" in table:
        kinds[Kind.CALL] = _calls(table, ploidy)
        if coding.counted == "ancestral":
            kinds[Kind.CALL]["count"] = kinds[Kind.CALL]["n"] - kinds[Kind.CALL]["count"]
    if not kinds:
        raise InputError(
            f"{table.path} has no column genotype, count or frequency, nor aa, ad and dd, nor ancestral_reads and "
            "derived_reads; give --column genotype=HEADER or the like"
        )
    return _rows(len(table), dict(sorted(kinds.items(), key=lambda kind: set(_SOURCES[kind[0]]).isdisjoint(named))))


def read_sizes(table: Table, ploidy: str) -> pd.DataFrame:
    """Each row as a group or a call, with a count of 0."""
    stated, none = _stated_ploidy(table, ploidy), np.zeros(len(table))
    calls = np.where(np.isnan(stated), _usual_ploidy(table), stated)
    return _rows(
        len(table), {Kind.GROUP: {"n": _group_sizes(table), "count": none}, Kind.CALL: {"n": calls, "count": none}}
    )
