"""A spatial fit's store: its arrays, from the profiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block, Variable
from .parameters import NAMES, UNITS
from .placement import Placed
from .problem import Fit, Problem
from .profile import Profile
from .solver import frequency_field

PARAMETERS = ("s", "s_per_allele", *NAMES[1:])
CONVENTIONS = {
    "fitnesses": "1, 1 + dominance s and 1 + s; s_per_allele is dominance times s",
    "units": UNITS,
    "dates": "years before 1950",
}
FIT, MAP = ("model", "allele_age"), ("lat", "lon")
FREQUENCY = {"frequency": Variable((*FIT, "date_bp", *MAP), np.float32)}


def field_dates(oldest: float) -> NDArray:
    """From 40 to 100 round dates, from before the oldest allele arose to the present."""
    power = 10 ** np.floor(np.log10(oldest / 100))
    step = next(size * power for size in (1, 2, 2.5, 5, 10) if 100 * size * power >= oldest)
    return step * np.arange(np.ceil(oldest / step), -1, -1)


def field_block(problem: Problem, best: Fit, dates: NDArray, place: tuple[int, int]) -> Block:
    table = problem.parameters.table(np.array(best.x))
    field = frequency_field(problem.grid, problem.periods, problem.allele_age, problem.steps, best.cell, table, dates)
    return Block({"frequency": problem.grid.paint(field.astype(np.float32))}, leading=place)


def _values(problem: Problem, x: NDArray) -> NDArray:
    """[..., period, PARAMETERS]"""
    table = problem.parameters.table(x)
    return np.insert(table, 1, table[..., 0] * table[..., NAMES.index("dominance")], axis=-1)


def _arrays(found: Profile, periods: int) -> dict[str, tuple[tuple[str, ...], NDArray]]:
    """One fit's arrays. A younger allele has fewer periods, and lacks the first."""
    problem, x = found.problem, np.array(found.best.x)
    grid, parameters = problem.grid, problem.parameters
    edges = np.array(problem.periods.edges_bp(problem.allele_age), float)
    logliks, xs = np.full(grid.cells, np.nan), np.full((grid.cells, len(x)), np.nan)
    for cell, fit in found.fits.items():
        logliks[cell], xs[cell] = fit.loglik, fit.x
    source = np.insert(parameters.source, 1, parameters.source[:, 0], axis=1)

    def by_period(values: NDArray, *more: str) -> tuple[tuple[str, ...], NDArray]:
        absent = np.full((periods - len(values), *values.shape[1:]), False if values.dtype == bool else np.nan)
        return ("period", *more), np.concatenate([absent, values]).astype(values.dtype)

    low, high = _values(problem, found.ends)
    return {
        "best_loglik": ((), np.array(found.best.loglik)),
        "aic": ((), np.array(2 * (len(x) + 2 * (len(found.fits) > 1) - found.best.loglik))),
        "origin_lat": ((), grid.centres[found.best.cell, 0]),
        "origin_lon": ((), grid.centres[found.best.cell, 1]),
        "loglik": (MAP, grid.paint(logliks)),
        "in_region": (MAP, grid.paint(logliks >= found.best.loglik - found.region_drop, False)),
        "start_bp": by_period(edges[:-1]),
        "end_bp": by_period(edges[1:]),
        "estimate": by_period(_values(problem, x), "parameter"),
        "low": by_period(low, "parameter"),
        "high": by_period(high, "parameter"),
        "fitted": by_period(source >= 0, "parameter"),
        "at_bound": by_period((source >= 0) & parameters.at_bound(x)[source], "parameter"),
        "estimate_by_origin": by_period(
            grid.paint(np.moveaxis(_values(problem, xs), 0, -1).astype(np.float32)), "parameter", *MAP
        ),
    }


def variables(placed: Placed, profiles: Sequence[Sequence[Profile]], dates: NDArray) -> dict[str, Variable]:
    """Every array but the frequencies, for profiles [model][allele age]."""
    periods = max(len(found.problem.steps) for found in profiles[0])
    fits = [[_arrays(found, periods) for found in row] for row in profiles]
    arrays = {
        name: ((*FIT, *dimensions), np.array([[fit[name][1] for fit in row] for row in fits]))
        for name, (dimensions, _) in fits[0][0].items()
    }
    axes = {
        "model": [row[0].problem.model for row in profiles],
        "allele_age": [float(found.problem.allele_age) for found in profiles[0]],
        "parameter": PARAMETERS,
        "date_bp": dates,
        "lat": placed.grid.lat,
        "lon": placed.grid.lon,
    }
    rows = placed.rows.assign(
        lon=placed.grid.unwrap(placed.rows["lon"].to_numpy()), kind=placed.rows["kind"].astype(np.int8)
    )
    arrays |= {name: ((name,), np.array(values)) for name, values in axes.items()} | {"land": (MAP, placed.grid.land)}
    arrays |= {f"sample_{name}": (("sample",), rows[name].to_numpy()) for name in rows.columns.drop("cell")}
    return {
        name: Variable(dimensions, str if values.dtype.kind == "U" else values.dtype, values)
        for name, (dimensions, values) in arrays.items()
    }


def attributes(placed: Placed, profiles: Sequence[Sequence[Profile]]) -> dict[str, Any]:
    checks = [
        [found.checks | {"steps": found.problem.steps, "region_drop": found.region_drop} for found in row]
        for row in profiles
    ]
    return {"conventions": CONVENTIONS, "samples": placed.describe(), "checks": checks}
