"""Fisher scoring within bounds, damped as Levenberg and Marquardt do."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .objective import Score

_MOST_STEPS = 150
_LEAST_DAMPING = 0.01


class Point(NamedTuple):
    x: NDArray
    score: "Score"
    promise: float  # what the next step is expected to gain


def bounded_step(gradient: NDArray, curvature: NDArray, low: NDArray, high: NDArray) -> NDArray:
    """The step from `low` to `high` that maximises a quadratic, by the active-set method."""
    step = np.zeros(len(gradient))
    held = ((low >= 0) & (gradient <= 0)) | ((high <= 0) & (gradient >= 0))
    for _ in range(4 * len(step)):
        free, move = ~held, np.zeros(len(step))
        move[free] = np.linalg.solve(curvature[free][:, free], (gradient - curvature @ step)[free])
        room = np.divide(
            np.where(move > 0, high, low) - step, move, out=np.full(len(step), np.inf), where=abs(move) > 1e-30
        )
        if room[blocked := room.argmin()] < 1:
            step += room[blocked] * move
            held[blocked] = True
            continue
        step += move
        inward = held * (gradient - curvature @ step) * np.sign(low + high - 2 * step)
        if inward.max() <= 1e-9:
            break
        held[inward.argmax()] = False
    return step


def ascend(score: Callable[[NDArray], "Score"], x: NDArray, low: NDArray, high: NDArray) -> Iterator[Point]:
    """The best point so far, after each evaluation. The caller decides when it is good enough."""
    x = np.clip(x, low, high)
    here, damping, growth = score(x), 1.0, 4.0
    for _ in range(_MOST_STEPS):
        step = bounded_step(here.gradient, here.information + damping * np.eye(len(x)), low - x, high - x)
        promise = step @ (here.gradient - here.information @ step / 2)
        yield Point(x, here, promise)
        there = score(trial := np.clip(x + step, low, high))
        if (gain := there.loglik - here.loglik) > 0:
            x, here, growth = trial, there, 4.0
            damping = max(damping * max(1 / 5, 1 - (2 * min(gain / promise, 1) - 1) ** 3), _LEAST_DAMPING)
        else:
            # At least what the step lost would have to be added to its curvature.
            damping, growth = max(damping * growth, -gain / max(step @ step, 1e-12) / 4), 2 * growth


def maximise(points: Iterator[Point], tolerance: float) -> Point:
    for point in points:
        if point.promise < tolerance:
            break
    return point
