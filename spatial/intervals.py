"""Profile-likelihood intervals, over the other parameters and over the origin."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .objective import Objective
from .optimise import Point, ascend, maximise
from .problem import Fit, Problem

# In log-likelihood.
_ACCURACY, _TOLERANCE = 0.05, 0.005
_MOST_TRIALS = 10


class _Push:
    """Moves one parameter as far as it will go to one side before the log-likelihood falls to the target."""

    def __init__(self, problem: Problem, index: int, side: int, target: float) -> None:
        self._objective, self._index, self._side, self._target = Objective(problem), index, side, target
        self._low, self._high = problem.parameters.low, problem.parameters.high
        self.bound = (self._high if side > 0 else self._low)[index]

    def held(self, cell: int, x: NDArray) -> Point:
        """The best fit with our parameter as it is in x."""
        ours = np.arange(len(x)) == self._index
        x = x.clip(self._low, self._high)
        low, high = np.where(ours, x, self._low), np.where(ours, x, self._high)
        return maximise(ascend(partial(self._objective.score, cell), x, low, high), _TOLERANCE)

    def ridge(self, point: Point) -> tuple[NDArray, float]:
        """How x follows a unit change in our parameter, and how far it can go if the likelihood is quadratic."""
        free = ~self._objective.parameters.at_bound(point.x)
        free[self._index] = True
        # The identity stands for the bounds, in directions that the data leave open.
        curvature = point.score.information * np.outer(free, free) + 0.3 * np.eye(len(free))
        column = np.linalg.inv(curvature)[self._index]
        variance, slope = column[self._index], self._side * point.score.gradient[self._index]
        room = max(point.score.loglik - self._target, 0)
        return column / variance, variance * slope + np.sqrt((variance * slope) ** 2 + 2 * variance * room)

    def end(self, cell: int, inside: Point) -> Point:
        """From a point above the target to one on it or at the bound, by Newton's steps kept within a bracket."""
        outside, stretch = None, 1.0
        for _ in range(_MOST_TRIALS):
            value, room = inside.x[self._index], inside.score.loglik - self._target
            if room < _ACCURACY or abs(value - self.bound) < 1e-9:
                break
            direction, reach = self.ridge(inside)
            reach = min(reach * stretch, abs(self.bound - value))
            if outside is not None:
                direction = (outside.x - inside.x) / (outside.x[self._index] - value)
                share = room / (inside.score.loglik - outside.score.loglik)
                reach = abs(outside.x[self._index] - value) * np.clip(share**0.75, 0.1, 0.9)
            trial = self.held(cell, inside.x + self._side * reach * direction)
            if trial.score.loglik > self._target - _ACCURACY:
                inside, stretch = trial, 1.5 * stretch
            else:
                outside = trial
        return inside


def interval_end(
    problem: Problem, fits: Sequence[Fit], origins: Collection[int], index: int, side: int, target: float
) -> float:
    """The farthest value of x[index] to one side that reaches the target log-likelihood from one of the `origins`.

    `fits` are those that reach it already.
    """
    push, best = _Push(problem, index, side, target), max(fits)
    if any(abs(fit.x[index] - push.bound) < 1e-6 for fit in fits):
        return float(push.bound)
    top = push.held(best.cell, np.array(best.x))
    per_root = push.ridge(top)[1] / np.sqrt(best.loglik - target)
    likeliest = max(fits, key=lambda fit: side * fit.x[index] + per_root * np.sqrt(fit.loglik - target))
    ends = {best.cell: push.end(best.cell, top)}
    if likeliest.cell not in ends and abs(ends[best.cell].x[index] - push.bound) > 1e-9:
        ends[likeliest.cell] = push.end(likeliest.cell, push.held(likeliest.cell, np.array(likeliest.x)))
    cell = max(ends, key=lambda cell: side * ends[cell].x[index])
    end, tried = ends[cell], set(ends)
    # Then let the origin walk, for as long as a neighbour has likelihood to spare.
    while abs(end.x[index] - push.bound) > 1e-9:
        around = {
            other: push.held(other, end.x)
            for other in problem.grid.neighbours[cell]
            if other in origins and other not in tried
        }
        tried |= around.keys()
        cell = max(around, key=lambda other: around[other].score.loglik, default=-1)
        if cell < 0 or around[cell].score.loglik < target + 2 * _ACCURACY:
            break
        end = push.end(cell, around[cell])
    return side * max(side * value for value in (float(end.x[index]), *(fit.x[index] for fit in fits)))
