"""The origin search's tasks: fit one cell from nothing, or flood a tile from cells that have been fitted."""

import heapq
import math
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .lanes import WIDTH
from .objective import Objective
from .optimise import ascend
from .problem import Fit, Problem

_RANDOM_POINTS, _KEPT = 6 * WIDTH, 3
# Fits whose x are closer than this are taken to be on the same hill.
_SAME_HILL = 0.6
# A neighbour on another hill is tried even if it is this much lower.
_SLACK = 0.3


def _random_points(problem: Problem, random: np.random.Generator) -> NDArray:
    """A Latin hypercube, over the selection that could make the allele common and all else."""
    parameters = problem.parameters
    strata = np.tile(np.arange(_RANDOM_POINTS), (len(parameters.free), 1))
    shares = (random.permuted(strata, axis=1) + random.random(strata.shape)).T / _RANDOM_POINTS
    tables = parameters.table(parameters.low + (parameters.high - parameters.low) * shares)
    tables[..., 0] = (
        2 * (3 + 33 * shares[:, parameters.source[:, 0]] ** 2) / sum(problem.periods.generations(problem.allele_age))
    )
    tables[..., -2:] = 0.01, 0.05
    return np.array([parameters.vector(table) for table in tables])


def _tolerance(deficit: float) -> float:
    """The gain that is not worth another step, in a cell this far below the best."""
    return 0.005 + 0.005 * max(deficit, 0)


def is_promising(start: Fit, rival: Fit | None) -> bool:
    """Whether a neighbour's fit may lead to a higher hill than the one that a cell's own, its rival, is on."""
    return rival is None or (start.loglik > rival.loglik - _SLACK and math.dist(start.x, rival.x) > _SAME_HILL)


def is_gain(fit: Fit, rival: Fit | None, best: float) -> bool:
    """Whether a fit is news to its neighbours."""
    return rival is None or fit.loglik > rival.loglik + 5 * _tolerance(best - fit.loglik)


def climb(
    objective: Objective, start: Fit, best: float = -np.inf, rival: Fit | None = None, exactly: bool = False
) -> Fit:
    """Go uphill, until that is no longer worth while or can lead only to the cell's `rival` fit."""
    parameters = objective.parameters
    for point in ascend(partial(objective.score, start.cell), np.array(start.x), parameters.low, parameters.high):
        fit = Fit(point.score.loglik, start.cell, point.x.tolist())
        if point.promise < (1e-7 if exactly else _tolerance(best - fit.loglik)):
            break
        hoped = fit._replace(loglik=fit.loglik + 5 * point.promise)
        if rival and fit.loglik < rival.loglik and not is_promising(hoped, rival):
            break
    return fit


def explore(problem: Problem, cell: int, draw: tuple[int, int], hint: NDArray | None = None) -> Fit:
    """The best fit at a cell from random points, and from a table of parameters if there is one."""
    objective = Objective(problem)
    points = _random_points(problem, np.random.default_rng((problem.options.seed, *draw)))
    starts = [*points[np.argsort(-objective.logliks(cell, points))[:_KEPT]]]
    starts += [] if hint is None else [problem.parameters.vector(hint)]
    return max(climb(objective, Fit(0, cell, x)) for x in starts)


def flood(
    problem: Problem, tile: Collection[int], known: Sequence[Fit], starts: Sequence[Fit], best: float, depth: float
) -> list[Fit]:
    """Fit a tile's cells outward from the `starts`, best first, each from its neighbour. Returns the fits that changed.

    `best` is the highest log-likelihood on the map so far. The flood stops at cells more than `depth` below it.
    """
    objective, fits, changed = Objective(problem), {fit.cell: fit for fit in known}, {}
    queue = sorted((-start.loglik, start) for start in starts)
    while queue:
        start = heapq.heappop(queue)[1]
        rival = fits.get(start.cell)
        if not is_promising(start, rival):
            continue
        fit = climb(objective, start, best, rival)
        if rival is None or fit.loglik > rival.loglik:
            fits[fit.cell] = changed[fit.cell] = fit
            best = max(best, fit.loglik)
        if is_gain(fit, rival, best) and fit.loglik > best - depth:
            for cell in problem.grid.neighbours[fit.cell]:
                if cell in tile:
                    heapq.heappush(queue, (-fit.loglik, fit._replace(cell=cell)))
    return list(changed.values())
