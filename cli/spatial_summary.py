"""What a finished spatial fit says about its store."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray

from ..spatial.grid import place_name
from ..spatial.parameters import SHARED
from ..spatial.tables import TABLES, open_fit
from .text import aligned

# A grid that spreads the allele this many times faster than sigma would is worth a remark.
_TOO_COARSE = 1.2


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
        return f"Origin: fixed in the cell at {best}"
    row, column = np.nonzero(fit["in_region"].to_numpy())
    lat, lon = fit["lat"].to_numpy()[row], fit["lon"].to_numpy()[column]
    corners = f"{place_name(lat.min(), lon.min())} to {place_name(lat.max(), lon.max())}"
    at_edge = {0, fit.sizes["lat"] - 1} & set(row) or {0, fit.sizes["lon"] - 1} & set(column)
    edge = ", and reaches the map's edge" if at_edge else ""
    return f"Origin: {best}. The 95% region has {len(row):,} of {int(fit['land'].sum()):,} cells, from {corners}{edge}"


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
    yield f"Step-size error: half the step moves log-likelihood by {abs(error['loglik']):.2f} and s by {error['s']:.5f}"
    sigmas = rows[rows["parameter"].isin(["sigma_x", "sigma_y"])].assign(acts=np.ravel(checks["effective_sigmas"]))
    for row in sigmas[sigmas["acts"] > _TOO_COARSE * sigmas["estimate"]].to_dict("records"):
        yield "The grid is too coarse for {parameter}, {period}: {estimate:.3g} spreads like {acts:.3g}".format(**row)


def _describe_fit(fit: xarray.Dataset, rows: pd.DataFrame, checks: dict[str, Any]) -> str:
    periods = [_period(*dates) for dates in zip(rows["start_bp"], rows["end_bp"], strict=True)]
    rows = rows.assign(period=np.where(rows["parameter"].isin(SHARED), "all periods", periods))
    rows = rows.drop_duplicates(["period", "parameter"]).sort_values(
        "parameter", key=lambda name: name.isin(SHARED), kind="stable"
    )
    title = f"Model {fit['model'].item()}, allele age {float(fit['allele_age']):,.10g}"
    return "\n".join(
        [
            f"\n{title}: log-likelihood {float(fit['best_loglik']):.2f}",
            _origin(fit, fit.attrs["options"]["origin"]),
            "Estimates, with 95% intervals:",
            aligned(rows[["period", "parameter", "estimate", "low", "high"]]),
            *_checks(rows, checks),
        ]
    )


def spatial_summary(path: Path) -> str:
    fits = open_fit(path)
    lines, parameters = [describe_placement(**fits.attrs["samples"])], TABLES["parameters"](fits)
    for model, age in np.ndindex(fits["aic"].shape):
        fit = fits.isel(model=model, allele_age=age)
        rows = parameters[
            (parameters["model"] == fit["model"].item()) & (parameters["allele_age"] == float(fit["allele_age"]))
        ]
        lines.append(_describe_fit(fit, rows, fits.attrs["checks"][model][age]))
    if fits["aic"].size > 1:
        models = TABLES["models"](fits).sort_values(["allele_age", "aic"])
        shown = models[["allele_age", "model", "loglik", "aic", "delta_aic"]]
        formats = {"allele_age": "{:,.10g}", "loglik": "{:.2f}", "aic": "{:.2f}", "delta_aic": "{:.2f}"}
        shown = shown.assign(**{name: shown[name].map(style.format) for name, style in formats.items()})
        lines += ["\nThe least AIC is best:", aligned(shown)]
    store = shlex.quote(str(path))
    lines += [
        f"\nTables: paleosweep export {store} {'|'.join(TABLES)}",
        f"Maps: paleosweep spatial map {store} --out map.png",
    ]
    return "\n".join(lines)
