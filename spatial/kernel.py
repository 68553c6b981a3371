"""The compiled loops that step WIDTH frequency fields through one period."""

from contextlib import suppress
from typing import Any, NamedTuple

from numba import njit
from numpy.typing import NDArray

from .lanes import load, splat, store

_inlined = njit(inline="always")


class Lines(NamedTuple):
    """The unbroken runs of land along one axis, end to end."""

    starts: NDArray  # where each begins, and then the total
    cell: NDArray
    row: NDArray  # the cell's latitude, as a row of the map


class Transport(NamedTuple):
    """One axis's system (I - theta dt L) u = p."""

    behind: NDArray  # [row, lane]: theta dt times the rate from the cell before
    ahead: NDArray  # likewise from the cell after
    over_theta: NDArray
    over_pivot: NDArray  # [place in the lines, lane], filled by _factorise


class Readings(NamedTuple):
    """After each step, `weight` times the frequency in `cell` is added to row `target` of the output."""

    starts: NDArray  # [step + 2]; step 0 is the period's start
    cell: NDArray
    target: NDArray
    weight: NDArray


@_inlined
def _factorise(lines: Lines, axis: Transport) -> None:
    for line in range(len(lines.starts) - 1):
        first, last = lines.starts[line], lines.starts[line + 1] - 1
        returned = splat(1.0)
        for i in range(first, last + 1):
            # A coast has no flux, so a line's ends lack one term.
            ahead = load(axis.ahead, lines.row[i]) * (i < last)
            over_pivot = 1 / (1 + ahead + load(axis.behind, lines.row[i]) * (1 - returned))
            store(axis.over_pivot, i, over_pivot)
            returned = ahead * over_pivot


@njit
def _transport(p: NDArray, lines: Lines, axis: Transport, scratch: NDArray) -> None:
    """Thomas's algorithm on each line, then p + (u - p) / theta."""
    for line in range(len(lines.starts) - 1):
        first, stop = lines.starts[line], lines.starts[line + 1]
        y = splat(0.0)
        for i in range(first, stop):
            over_pivot = load(axis.over_pivot, i)
            y = load(axis.behind, lines.row[i]) * over_pivot * y + load(p, lines.cell[i]) * over_pivot
            store(scratch, i - first, y)
        u = splat(0.0)
        for i in range(stop - 1, first - 1, -1):
            u = load(axis.ahead, lines.row[i]) * load(axis.over_pivot, i) * u + load(scratch, i - first)
            before = load(p, lines.cell[i])
            store(p, lines.cell[i], before + (u - before) * load(axis.over_theta, lines.row[i]))


@_inlined
def _multiply_odds(p: Any, factor: Any) -> Any:
    # The cap is only for rounding.
    return min(p * factor / (1 + p * (factor - 1)), 1.0)


@_inlined
def _exp(x: Any) -> Any:
    """Padé's approximation, which is positive everywhere."""
    even = 12 + x * x
    return (even + 6 * x) / (even - 6 * x)


@njit
def _grow(p: Any, factor: Any, bend: Any, additive: bool) -> Any:
    """Selection over a time t, with factor = exp(r t) and bend = (d - 2r) t. It is exact if d = 2r."""
    if additive:
        return _multiply_odds(p, factor)
    midway = 0.5 * (p + _multiply_odds(p, factor * _exp(bend * p)))
    return _multiply_odds(p, factor * _exp(bend * midway))


@njit(nogil=True)
def advance(
    p: NDArray,
    lines: tuple[Lines, Lines],
    axes: tuple[Transport, ...],
    growth: NDArray,
    readings: Readings,
    out: NDArray,
    scratch: NDArray,
) -> None:
    """Step p [cell, lane] in place. `growth` holds the factor and the bend of half a step."""
    for axis in range(2):
        _factorise(lines[axis], axes[axis])
    half, bend, additive = load(growth, 0), load(growth, 1), not growth[1].any()
    steps = len(readings.starts) - 2
    for step in range(steps + 1):
        if step:
            # Alternating the order of the axes makes the splitting second-order.
            for axis in (step % 2, 1 - step % 2):
                _transport(p, lines[axis], axes[axis], scratch)
        for i in range(readings.starts[step], readings.starts[step + 1]):
            value = load(p, readings.cell[i])
            if step:
                value = _grow(value, half, bend, additive)
            store(out, readings.target[i], load(out, readings.target[i]) + readings.weight[i] * value)
        # The half step of selection that ends one step and the half that begins the next are taken as one.
        factor, bent = (half * half, 2 * bend) if 0 < step < steps else (half, bend)
        for cell in range(len(p)):
            store(p, cell, _grow(load(p, cell), factor, bent, additive))


# numba refuses if it can write neither beside this file nor in the home folder.
with suppress(RuntimeError):
    advance.enable_caching()
