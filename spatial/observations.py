"""Users' tables and genotype stores, as one table of observations."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..deploy import Cluster, InputError
from ..genotypes import headers
from ..genotypes.choice import USED, asked_for, choose
from ..genotypes.cohort import Genotypes
from ..genotypes.delimited import plain_name
from ..genotypes.formats import is_genotype_file
from ..genotypes.reading import SAMPLE_KEYWORDS, Reading
from ..genotypes.sample_table import read_sample_table
from ..genotypes.snp import Snp, read_snp
from ..genotypes.tables import Table, find_table
from . import evidence
from .likelihood import Kind
from .options import MOST_OBSERVATIONS, Coding

log = logging.getLogger(__name__)

_PLACE, _NO_CALL = ("lat", "lon", "date_bp"), "no call"


class Found(NamedTuple):
    """Rows with a place, a date and `evidence.COLUMNS`, and how many others were dropped for each reason."""

    rows: pd.DataFrame
    dropped: Counter[str]


def take_reading(options: dict[str, Any]) -> Reading:
    """Remove the keywords that choose samples. Those that choose sites have no part here."""
    return Reading(**{name: options.pop(name) for name in SAMPLE_KEYWORDS if name in options})


def _headers_in(path: Path, columns: Mapping[str, str]) -> dict[str, str]:
    """Those of the user's headers that this table has."""
    named = set(map(plain_name, columns.values()))
    table, _ = find_table(path, lambda names: len(headers.recognise(names)) + len(named & set(names)), "lat and lon")
    found = {}
    for name, header in columns.items():
        with suppress(InputError):
            found[name] = table.named(header)
    return found


def _tables(paths: Sequence[Path], reading: Reading, coding: Coding) -> Iterator[Table]:
    """Each table under our headers. Of several, each takes those of the user's headers that it has."""
    columns = dict(reading.columns or {})
    shares = [_headers_in(path, columns) if columns and len(paths) > 1 else dict(columns) for path in paths]
    if paths and (unused := columns.keys() - set().union(*shares)):
        raise InputError(f"no table has the column {columns[min(unused)]!r}")
    for path, share in zip(paths, shares, strict=True):
        own = {name: share.pop(name) for name in evidence.HEADERS if name in share}
        table = read_sample_table(path, columns=share, dates=reading.dates, required=("lat", "lon"))
        if "date_bp" not in table:
            if coding.default_date is None:
                raise InputError(f"{path} has no dates; give --column date=HEADER, or --default-date 0 for the present")
            table = table.assign(date_bp=np.full(len(table), float(coding.default_date)))
        if len(table) > MOST_OBSERVATIONS:
            raise InputError(f"{path} has {len(table):,} rows; the limit is {MOST_OBSERVATIONS:,}")
        yield evidence.under_our_headers(table, own)


def _chosen(table: Table, rows: pd.DataFrame, reading: Reading) -> Found:
    reasons = asked_for(table, reading)
    reasons[(reasons == USED) & rows["kind"].isna()] = _NO_CALL
    # The default rules are about people, and only a sample with a call can be a person's best.
    people = (reasons == USED) & (rows["kind"] != Kind.GROUP).to_numpy()
    if people.any():
        reasons[people] = choose(table.rows(people), reading)
    located = {name: table.numbers(name, optional=True) for name in _PLACE}
    return Found(rows.assign(**located)[reasons == USED], Counter(reasons[reasons != USED]))


def _together(parts: Sequence[Found]) -> Found:
    return Found(
        pd.concat([part.rows for part in parts], ignore_index=True), sum((p.dropped for p in parts), Counter())
    )


def _as_evidence(snp: Snp, flipped: bool) -> pd.DataFrame:
    """A row for each sample that has data: its likelihoods if there are any, or else its call."""
    rows, is_call = snp.samples, np.isnan(snp.likelihoods[:, 0])
    count = rows["n"] - rows["count"] if flipped else rows["count"]
    aa, ad, dd = np.nan_to_num(snp.likelihoods, nan=1).T[:: -1 if flipped else 1]
    kind = np.where(is_call, Kind.CALL, Kind.LIKELIHOODS)
    rows = rows.assign(kind=kind, n=rows["n"] * is_call, count=count * is_call, aa=aa, ad=ad, dd=dd)
    return rows.loc[(rows["n"] > 0) | (aa != ad) | (ad != dd), [*evidence.COLUMNS, *_PLACE]].astype(float)


def _from_store(path: Path, reading: Reading, coding: Coding, cluster: Cluster) -> Found:
    if not path.is_dir():
        raise InputError(f"{path} holds genotypes; make a store of them first, with paleosweep convert")
    if not coding.snp:
        raise InputError(f"{path} holds many SNPs; choose one with --snp")
    cohort = Genotypes([path], reading).open(cluster, path)
    snp = read_snp(cohort, coding.snp)
    alleles = [snp.effect_allele.upper(), snp.other_allele.upper()]
    if (derived := (coding.derived_allele or "").upper()) not in alleles:
        raise InputError(f"--derived-allele must say which allele of {coding.snp} is new: {' or '.join(alleles)}")
    if snp.samples["lat"].isna().all():
        raise InputError(f"{path} has no places for its samples; give --samples, a table with lat and lon")
    rows = _as_evidence(snp, flipped=derived != alleles[0])
    for note in cohort.notes:
        log.info("%s", note)
    return Found(rows, Counter(cohort.samples.dropped) + Counter({_NO_CALL: len(snp.samples) - len(rows)}))


def read_observations(paths: Sequence[Path], reading: Reading, coding: Coding, cluster: Cluster) -> Found:
    stores = [path for path in paths if path.is_dir() or is_genotype_file(path)]
    if not stores and (coding.snp or coding.derived_allele or reading.samples):
        raise InputError("--snp, --derived-allele and --samples are for a genotype store, and not for tables")
    for_stores = for_tables = reading
    if reading.samples:
        own = {name: header for name, header in (reading.columns or {}).items() if name in evidence.HEADERS}
        for_stores = replace(reading, columns=dict((reading.columns or {}).items() - own.items()))
        for_tables = replace(reading, columns=own)
    elif len(stores) < len(paths):
        for_stores = replace(reading, columns=None, dates=None)
    found = [_from_store(path, for_stores, coding, cluster) for path in stores]
    for table in _tables([path for path in paths if path not in stores], for_tables, coding):
        rows = evidence.read_evidence(table, reading.ploidy, coding, reading.columns or ())
        found.append(_chosen(table, rows, reading))
    return _together(found)


def read_design(paths: Sequence[Path], reading: Reading, coding: Coding) -> Found:
    """Places, dates and sample sizes, from tables that need hold no alleles."""
    tables = _tables(paths, reading, coding)
    return _together([_chosen(table, evidence.read_sizes(table, reading.ploidy), reading) for table in tables])
