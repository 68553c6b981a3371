"""How far a fit can be trusted: the error of its time step and grid, its assumed start and its goodness of fit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from .grid import KM_PER_DEGREE
from .objective import Objective
from .parameters import NAMES
from .problem import Fit, Problem
from .search import climb
from .solver import rates

_MOST_STEPS = 4096
# A bin's count of derived alleles is near enough normal with this variance.
_LEAST_VARIANCE = 2
# Bins are about as many years long as this, for each km that they are wide.
_YEARS_PER_KM = 2


def choose_steps(problem: Problem, fit: Fit, tolerance: float) -> tuple[int, ...]:
    """Halve each period's step until that changes the fit's log-likelihood by less than the tolerance."""

    def loglik(steps: tuple[int, ...]) -> float:
        return Objective(replace(problem, steps=steps)).logliks(fit.cell, np.array([fit.x]))[0]

    steps, here = problem.steps, loglik(problem.steps)
    while True:
        trials = [(*steps[:k], 2 * count, *steps[k + 1 :]) for k, count in enumerate(steps) if count < _MOST_STEPS]
        there, finer = max(((loglik(t), t) for t in trials), key=lambda t: abs(t[0] - here), default=(here, steps))
        if abs(there - here) < tolerance:
            return steps
        steps, here = finer, there


def step_error(problem: Problem, fit: Fit) -> dict[str, float]:
    """What fitting again with half the step changes: the log-likelihood, and the most that any s moves."""
    finer = climb(Objective(replace(problem, steps=tuple(2 * count for count in problem.steps))), fit)
    before, after = problem.parameters.table(np.array([fit.x, finer.x]))[..., 0]
    return {"loglik": finer.loglik - fit.loglik, "s": float(np.abs(after - before).max())}


def with_free_density(problem: Problem, fit: Fit) -> dict[str, float] | None:
    """If the density is fixed, what fitting it would give: the gain in log-likelihood, itself and the first s."""
    if problem.options.density is None:
        return None
    freed = replace(problem, options=replace(problem.options, density=None))
    x = freed.parameters.vector(problem.parameters.table(np.array(fit.x)))
    best = climb(Objective(freed), fit._replace(x=x.tolist()))
    first = dict(zip(NAMES, freed.parameters.table(np.array(best.x))[0].tolist(), strict=True))
    return {"gain": best.loglik - fit.loglik, "density": first["density"], "s": first["s"]}


def effective_sigmas(problem: Problem, fit: Fit) -> NDArray:
    """For [period, axis], the sigma with which a continuous map's front would widen as fast as the grid's does."""
    table = problem.parameters.table(np.array(fit.x))
    spacing = np.array(problem.grid.cell_size_km(problem.grid.centres[fit.cell, 0]))
    r = np.maximum(table[:, :1] * table[:, 5:6], 1e-4)
    behind, ahead = rates(table[:, 1:3], table[:, 3:5], spacing)
    # A front that falls by a factor of exp(k) a cell moves at this speed, and the slowest such front is the one seen.
    k = np.geomspace(1e-3, 30, 500)[:, None, None]
    speeds = [((r + a * np.expm1(k) + b * np.expm1(-k)) / k).min(axis=0) for a, b in ((behind, ahead), (ahead, behind))]
    return np.mean(speeds, axis=0) * spacing / np.sqrt(2 * r)


def _bins(rows: NDArray, where: NDArray, variance: NDArray) -> Iterator[NDArray]:
    """Halve a set of rows along its longest side in space and time, for as long as both halves hold enough."""
    for side in np.argsort(-np.ptp(where[rows], axis=0)):
        values, place = np.unique(where[rows, side], return_inverse=True)
        below = np.cumsum(np.bincount(place, variance[rows]))
        smaller = np.minimum(below, below[-1] - below)
        if smaller.max() >= _LEAST_VARIANCE:
            lower = where[rows, side] <= values[smaller.argmax()]
            yield from _bins(rows[lower], where, variance)
            yield from _bins(rows[~lower], where, variance)
            return
    yield rows


def goodness_of_fit(problem: Problem, fit: Fit) -> dict[str, Any]:
    """Pearson's chi-square over bins of space and time. `dispersion` and `p` are None if there are too few bins."""
    objective = Objective(problem)
    (p,), (nuisances,) = objective.frequencies(fit.cell, np.array([fit.x]))
    residual, variance = objective.likelihood.residuals(p, *nuisances)
    data = objective.likelihood.data
    lat, lon = problem.grid.centres[data.cell].T
    where = np.c_[
        KM_PER_DEGREE * lat, KM_PER_DEGREE * lon * np.cos(np.radians(lat.mean())), data.date_bp / _YEARS_PER_KM
    ]
    bins = list(_bins(np.arange(len(p)), where, variance))
    chi_square = float(sum(residual[rows].sum() ** 2 / max(variance[rows].sum(), _LEAST_VARIANCE) for rows in bins))
    df = len(bins) - int((~problem.parameters.at_bound(np.array(fit.x))).sum())
    tested = {"dispersion": chi_square / df, "p": float(chdtrc(df, chi_square))} if df >= 3 else {}
    return {"chi_square": chi_square, "bins": len(bins), "df": df, "dispersion": None, "p": None} | tested
