"""A finished fit, as tables."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..deploy import InputError, open_store, read_finished
from .options import TABLE_NAMES

if TYPE_CHECKING:
    import xarray

KIND = "spatial"
_FIT = ["model", "allele_age"]


def open_fit(store: str | PathLike) -> "xarray.Dataset":
    read_finished(Path(store), KIND)
    return open_store(store)


def _frame(fit: "xarray.Dataset", names: list[str], *dimensions: str) -> pd.DataFrame:
    return fit[names].to_dataframe([*_FIT, *dimensions]).reset_index()


def _parameters(fit: "xarray.Dataset") -> pd.DataFrame:
    values = ["estimate", "low", "high", "at_bound"]
    rows = _frame(fit, ["start_bp", "end_bp", "fitted", *values], "period", "parameter").query("fitted")
    return rows[[*_FIT, "start_bp", "end_bp", "parameter", *values]]


def _origins(fit: "xarray.Dataset") -> pd.DataFrame:
    return _frame(fit, ["loglik", "in_region"], "lat", "lon").dropna(subset="loglik")


def _models(fit: "xarray.Dataset") -> pd.DataFrame:
    rows = _frame(fit, ["best_loglik", "aic", "origin_lat", "origin_lon"]).rename(columns={"best_loglik": "loglik"})
    checks = [check for model in fit.attrs["checks"] for check in model]
    return rows.assign(
        delta_aic=rows["aic"] - rows.groupby("allele_age")["aic"].transform("min"),
        region_cells=fit["in_region"].sum(["lat", "lon"]).to_numpy().ravel(),
        dispersion=pd.Series([check["goodness_of_fit"]["dispersion"] for check in checks], dtype=float),
        error_rate=fit["estimate"].sel(parameter="error_rate").isel(period=-1).to_numpy().ravel(),
    )


def _frequencies(fit: "xarray.Dataset") -> pd.DataFrame:
    return _frame(fit, ["frequency"], "date_bp", "lat", "lon").dropna(subset="frequency")


TABLES = dict(zip(TABLE_NAMES, (_parameters, _origins, _models, _frequencies), strict=True))


def export(store: str | PathLike, table: str) -> pd.DataFrame:
    """One of a fit's tables: parameters, origins, models or frequencies."""
    if table not in TABLES:
        raise InputError(f"{store} is a spatial fit, whose tables are {', '.join(TABLES)}")
    return TABLES[table](open_fit(store)).reset_index(drop=True)
