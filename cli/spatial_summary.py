"""What a finished spatial fit says about its store."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray

from ..spatial.grid import place_name
from ..spatial.parameters import SHARED, UNITS
from ..spatial.tables import TABLES, open_fit
from .text import aligned

# A grid that spreads the allele this many times faster than sigma would is worth a remark.
_TOO_COARSE = 1.2


class Described(NamedTuple):
    """One of a store's fits, in words."""

    model: str
    allele_age: float
    origin: str
    parameters: pd.DataFrame
    checks: list[str]

    @property
    def title(self) -> str:
        return f"Model {self.model}, allele age {self.allele_age:,.10g}"


def describe_placement(used: dict[str, int], moved: int, farthest_move_km: float, dropped: dict[str, int]) -> str:
    lines = [f"Samples: {sum(used.values()):,} ({', '.join(f'{count:,} {kind}' for kind, count in used.items())})"]
    if moved:
        lines.append(f"{moved:>12,}  moved to reachable land, by at most {farthest_move_km:.0f} km")
    return "\n".join(lines + [f"{count:>12,}  dropped: {reason}" for reason, count in dropped.items()])


def _period(start_bp: float, end_bp: float) -> str:
    return f"{start_bp:,.10g}-{end_bp:,.10g} BP"


def _origin(fit: xarray.Dataset, fixed: Any) -> str:
    best = place_name(float(fit["origin_lat"]), float(fit["origin_lon"]))
    if fixed:
        return f"The origin is fixed in the cell at {best}"
    row, column = np.nonzero(fit["in_region"].to_numpy())
    lat, lon = fit["lat"].to_numpy()[row], fit["lon"].to_numpy()[column]
    corners = f"{place_name(lat.min(), lon.min())} to {place_name(lat.max(), lon.max())}"
    at_edge = {0, fit.sizes["lat"] - 1} & set(row) or {0, fit.sizes["lon"] - 1} & set(column)
    edge = ", and reaches the map's edge" if at_edge else ""
    cells = f"{len(row):,} of {int(fit['land'].sum()):,} cells"
    return f"The best origin is {best}. The 95% region has {cells}, from {corners}{edge}"


def _checks(rows: pd.DataFrame, checks: dict[str, Any]) -> Iterator[str]:
    bounded = rows[rows["at_bound"] & (rows["parameter"] != "s_per_allele")]
    for period, names in bounded.groupby("period", sort=False)["parameter"]:
        yield f"At a bound, {period}: {', '.join(names)}"
    goodness, error = checks["goodness_of_fit"], checks["step_error"]
    if goodness["p"] is None:
        yield "Goodness of fit: too few derived alleles to test"
    else:
        yield "Goodness of fit: chi-square {chi_square:.1f} on {df} degrees of freedom, P = {p:.2g}".format(**goodness)
    if checks["widening"] > 1:
        yield f"As the fit is poor, the region and intervals allow for {checks['widening']:.1f} times the variance"
    if free := checks["free_density"]:
        p = math.erfc(math.sqrt(max(free["gain"], 0) / checks["widening"]))
        said = f"fitting the density too gives {free['density']:.3g} (P = {p:.2g}) and a first s of {free['s']:.3g}"
        if p < 0.01:
            yield f"The data reject this allele age or density: {said}. Try --density fit, or another --allele-age"
        else:
            yield f"The first period's s rests on the allele age and density: {said}"
    moved = f"the log-likelihood by {abs(error['loglik']):.2f}, and s by {error['s']:.5f}"
    yield f"Step-size error: half the step moves {moved}"
    sigmas = rows[rows["parameter"].isin(["sigma_x", "sigma_y"])].assign(acts=np.ravel(checks["effective_sigmas"]))
    for row in sigmas[sigmas["acts"] > _TOO_COARSE * sigmas["estimate"]].to_dict("records"):
        yield "The grid is too coarse for {parameter}, {period}: {estimate:.3g} spreads like {acts:.3g}".format(**row)


def describe_fits(fits: xarray.Dataset) -> list[Described]:
    table, described = TABLES["parameters"](fits), []
    periods = [_period(*dates) for dates in zip(table["start_bp"], table["end_bp"], strict=True)]
    shared = table["parameter"].isin(SHARED)
    table = table.assign(period=np.where(shared, "all periods", periods), unit=table["parameter"].map(UNITS).fillna(""))
    table = pd.concat([table[~shared], table[shared].drop_duplicates(["model", "allele_age", "parameter"])])
    for place in np.ndindex(fits["aic"].shape):
        fit = fits.isel(model=place[0], allele_age=place[1])
        model, age = fit["model"].item(), fit["allele_age"].item()
        rows = table[(table["model"] == model) & (table["allele_age"] == age)]
        checks = [
            f"Log-likelihood: {fit['best_loglik'].item():.2f}",
            *_checks(rows, fits.attrs["checks"][place[0]][place[1]]),
        ]
        described.append(Described(model, age, _origin(fit, fits.attrs["options"]["origin"]), rows, checks))
    return described


def spatial_summary(path: Path) -> str:
    fits = open_fit(path)
    lines = [describe_placement(**fits.attrs["samples"])]
    for said in describe_fits(fits):
        estimates = aligned(said.parameters[["period", "parameter", "estimate", "low", "high"]])
        lines += [f"\n{said.title}", said.origin, "Estimates, with 95% intervals:", estimates, *said.checks]
    if fits["aic"].size > 1:
        models = TABLES["models"](fits).sort_values(["allele_age", "aic"])
        shown = models[["allele_age", "model", "loglik", "aic", "delta_aic"]]
        formats = {"allele_age": "{:,.10g}", "loglik": "{:.2f}", "aic": "{:.2f}", "delta_aic": "{:.2f}"}
        shown = shown.assign(**{name: shown[name].map(style.format) for name, style in formats.items()})
        lines += ["\nThe least AIC is best:", aligned(shown)]
    store = shlex.quote(str(path))
    lines += [
        f"\nTables: paleosweep export {store} {'|'.join(TABLES)}",
        f"Report: paleosweep report {store} --out report.html",
    ]
    return "\n".join(lines)
