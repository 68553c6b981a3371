"""One model at one allele age, from nothing to a likelihood for every origin and an interval for every parameter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .diagnostics import choose_steps, effective_sigmas, goodness_of_fit, step_error, with_free_density
from .intervals import interval_end
from .objective import Objective
from .problem import Fit, Problem
from .search import climb, explore, is_gain
from .waves import Stage, run_waves, spread_cells

# Half the 95% points of chi-square with 1 and 2 degrees of freedom.
_INTERVAL_DROP, _REGION_DROP = 1.9207, 2.9957
_SEEDS, _SEEDS_OF_ONE_ORIGIN, _FIRST_STEPS = 24, 8, 128
_RESTARTED_CELLS, _MOST_RESTARTS, _RESTART_GAIN = 16, 5, 0.5
# The change in log-likelihood that halving one period's step may make.
_SEARCH_ERROR, _FINAL_ERROR = 8, 0.1


class Profile(NamedTuple):
    problem: Problem  # with its final steps
    best: Fit
    fits: dict[int, Fit]
    region_drop: float
    ends: NDArray  # x [low or high, parameter]
    checks: dict[str, Any]


def _widening(goodness: dict[str, Any]) -> float:
    """Quasi-likelihood: if the data scatter more than the model allows, every drop grows by that factor."""
    return goodness["dispersion"] if goodness["p"] is not None and goodness["p"] < 0.05 else 1.0


def _plan_refit(problem: Problem, best: Fit) -> tuple[tuple[int, ...], Fit, float]:
    widening = _widening(goodness_of_fit(problem, best))
    steps = choose_steps(problem, best, _FINAL_ERROR * widening)
    return steps, climb(Objective(replace(problem, steps=steps)), best), widening


def _check(problem: Problem, best: Fit) -> tuple[Fit, dict[str, Any]]:
    best = climb(Objective(problem), best, exactly=True)
    return best, {
        "goodness_of_fit": goodness_of_fit(problem, best),
        "step_error": step_error(problem, best),
        "free_density": with_free_density(problem, best),
        "effective_sigmas": effective_sigmas(problem, best).tolist(),
    }


def _seeds(
    stage: Stage, problem: Problem, origins: range, hints: Sequence[tuple[int, NDArray]]
) -> tuple[Problem, list[Fit]]:
    """The problem with the search's long steps, and fits of a few cells to start from."""
    generations = np.array(problem.periods.generations(problem.allele_age))
    shares = (generations / generations.sum() + 1 / len(generations)) / 2
    problem = replace(problem, steps=tuple(2 * int(np.ceil(_FIRST_STEPS * share / 2)) for share in shares))
    cells = [*origins] * _SEEDS_OF_ONE_ORIGIN
    if len(origins) > 1:
        cells = spread_cells(problem.grid, _SEEDS, problem.options.seed)
    places = [*((cell, None) for cell in cells), *hints]
    tasks = [partial(explore, problem, cell, (0, number), hint) for number, (cell, hint) in enumerate(places)]
    seeds = [Fit(*fit) for fit in stage("seeds", tasks)]
    (steps,) = stage("steps", [partial(choose_steps, problem, max(seeds), _SEARCH_ERROR)])
    return replace(problem, steps=tuple(steps)), seeds


def _search(stage: Stage, problem: Problem, origins: range, seeds: list[Fit]) -> dict[int, Fit]:
    """A fit for every origin. The better cells then start afresh, as a flood can carry a low hill far."""
    fits = run_waves(stage, "search-1", problem, origins, seeds, -np.inf)
    for again in range(1, 1 + _MOST_RESTARTS * (len(origins) > 1)):
        ranked = sorted(fits.values(), reverse=True)
        ranks = np.geomspace(1, len(ranked) / 2, _RESTARTED_CELLS).astype(int) - 1
        tasks = [partial(explore, problem, ranked[rank].cell, (again, number)) for number, rank in enumerate(ranks)]
        fresh = [Fit(*fit) for fit in stage(f"restarts-{again}", tasks)]
        starts = [fit for fit in fresh if is_gain(fit, fits[fit.cell], ranked[0].loglik)]
        fits = run_waves(stage, f"search-{again + 1}", problem, origins, starts, ranked[0].loglik, known=fits)
        if all(fits[fit.cell].loglik < fit.loglik + _RESTART_GAIN for fit in ranked[: len(ranked) // 20 + 1]):
            break
    return fits


def _refit(stage: Stage, problem: Problem, rough: dict[int, Fit]) -> tuple[Problem, dict[int, Fit]]:
    """Fit the origins that are in or near the region again, with short steps."""
    top = max(rough.values())
    ((steps, refitted, widening),) = stage("shorter-steps", [partial(_plan_refit, problem, top)])
    problem, depth = replace(problem, steps=tuple(steps)), widening * (_REGION_DROP + 1)
    # A cell's own fit is a better start than any neighbour's.
    starts = [fit._replace(loglik=np.inf) for fit in rough.values() if fit.loglik > top.loglik - depth - 0.5]
    fits = run_waves(stage, "refit", problem, rough.keys(), starts, Fit(*refitted).loglik, depth)
    # The other origins are put on the same scale, and stay outside the region.
    shift = np.median([fit.loglik - rough[cell].loglik for cell, fit in fits.items()])
    floor = max(fits.values()).loglik - depth
    return problem, {cell: fit._replace(loglik=min(fit.loglik + shift, floor)) for cell, fit in rough.items()} | fits


def profile(stage: Stage, problem: Problem, origins: range, earlier: Sequence[Profile] = ()) -> Profile:
    """Profile these origins. The `earlier` profiles, of simpler models, suggest where to look."""
    hints = [(other.best.cell, other.problem.parameters.table(np.array(other.best.x))) for other in earlier]
    problem, seeds = _seeds(stage, problem, origins, hints)
    problem, fits = _refit(stage, problem, _search(stage, problem, origins, seeds))
    ((polished, checks),) = stage("checks", [partial(_check, problem, max(fits.values()))])
    best, widening = Fit(*polished), _widening(checks["goodness_of_fit"])
    fits[best.cell] = best
    target = best.loglik - widening * _INTERVAL_DROP
    inside = {cell: fit for cell, fit in fits.items() if fit.loglik >= target}
    ends = [
        partial(interval_end, problem, list(inside.values()), set(inside), index, side, target)
        for side in (-1, 1)
        for index in range(len(best.x))
    ]
    found = np.reshape(stage("intervals", ends), (2, -1))
    return Profile(problem, best, fits, widening * _REGION_DROP, found, checks | {"widening": widening})
