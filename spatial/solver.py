"""The allele's frequency at given places and times, for many sets of parameters at once.

    dp/dt = (sigma_x^2 p_xx + sigma_y^2 p_yy) / 2 - v_east p_x - v_north p_y + p (1 - p) (r + (d - 2r) p)

with r = dominance * s and d = s. docs/spatial-methods.md gives the scheme.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from . import lanes
from .grid import Grid
from .kernel import Lines, Readings, Transport, advance
from .lanes import WIDTH
from .options import Periods


def _lines(grid: Grid, numbers: NDArray) -> Lines:
    """The runs of land along each row of this map of cell numbers."""
    flat = np.pad(numbers, ((0, 0), (1, 0)), constant_values=-1).ravel()
    at = np.flatnonzero(flat >= 0)
    starts = np.r_[np.flatnonzero(flat[at - 1] < 0), len(at)]
    return Lines(starts, flat[at].astype(np.uint32), grid.places[flat[at], 0].astype(np.uint32))


def _readings(cell: NDArray, elapsed: NDArray, inside: NDArray, steps: int) -> Readings:
    """Linear interpolation between the steps on either side. `elapsed` is the share of the period."""
    target = np.flatnonzero(inside)
    before = np.minimum((elapsed[target] * steps).astype(int), steps - 1)
    share = elapsed[target] * steps - before
    step, weight, target = np.r_[before, before + 1], np.r_[1 - share, share], np.r_[target, target]
    order = np.argsort(step, kind="stable")
    return Readings(
        np.searchsorted(step[order], np.arange(steps + 2)), cell[target[order]], target[order], weight[order]
    )


def rates(sigma: NDArray, v: NDArray, spacing: NDArray | float) -> tuple[NDArray, NDArray]:
    """Scharfetter and Gummel's rates of exchange with the cells behind and ahead. Both are positive at any v."""
    diffusion = sigma**2 / 2
    peclet = v * spacing / diffusion
    return diffusion / spacing**2 / exprel(-peclet), diffusion / spacing**2 / exprel(peclet)


def _theta(z: NDArray) -> NDArray:
    """How implicit a step is, given dt times the sum of its rates: 1/2 if z is small, and enough to keep p positive."""
    return 1 - (z**4 + 16) ** -0.25


class Solver:
    """Frequencies in these cells at these dates, with this many steps in each period."""

    def __init__(
        self,
        grid: Grid,
        periods: Periods,
        allele_age: float,
        steps: Sequence[int],
        cell: NDArray,
        date_bp: NDArray,
    ) -> None:
        edges = periods.edges_bp(allele_age)
        self._lines = _lines(grid, grid.numbers), _lines(grid, grid.numbers.T)
        self._dt, self._targets = np.divide(periods.generations(allele_age), steps), len(cell)
        self._areas = np.multiply(*grid.cell_size_km(grid.centres[:, 0]))
        self._readings = []
        for period, count in enumerate(steps):
            start, end = edges[period : period + 2]
            inside = (date_bp <= start) & ((date_bp > end) | (period == len(steps) - 1))
            self._readings.append(_readings(cell, (start - date_bp) / (start - end), inside, count))
        # All [axis, row, lane]. A north or south face is not as long as its cell is wide.
        width, height = grid.cell_size_km(grid.lat)
        self._spacing = np.array([width, np.full_like(width, height)])[..., None]
        faces = (grid.cell_size_km(grid.lat + side * grid.resolution / 2)[0] / width for side in (-1, 1))
        self._faces = [np.array([np.ones_like(face), face])[..., None] for face in faces]
        self._coefficients = lanes.zeros(3, 2, len(grid.lat))
        self._axes = tuple(Transport._make([*self._coefficients[:, axis], lanes.zeros(grid.cells)]) for axis in (0, 1))
        self._p, self._out = lanes.zeros(grid.cells), lanes.zeros(len(cell))
        self._scratch = lanes.zeros(max(grid.land.shape))

    def _advance(self, period: int, parameters: NDArray) -> None:
        s, sigma, v, dominance = parameters[0], parameters[1:3, None], parameters[3:5, None], parameters[5]
        dt = self._dt[period]
        behind, ahead = (
            dt * rate * face for rate, face in zip(rates(sigma, v, self._spacing), self._faces, strict=True)
        )
        theta = _theta(behind + ahead)
        self._coefficients[:] = theta * behind, theta * ahead, 1 / theta
        growth = np.array([np.exp(dominance * s * dt / 2), (1 - 2 * dominance) * s * dt / 2])
        advance(self._p, self._lines, self._axes, growth, self._readings[period], self._out, self._scratch)

    def solve(self, origin: int, parameters: NDArray) -> NDArray:
        """Frequencies [set, target] for parameters [set, period, parameter].

        The parameters are s, sigma_x, sigma_y, v_east, v_north, dominance and density. Until a set first differs
        from set 0 it shares that set's solution, so that differences cost little.
        """
        sets, periods, _ = parameters.shape
        differs = np.logical_or.accumulate((parameters != parameters[0]).any(axis=2), axis=1)
        differs[0] = True
        p, out = np.zeros((sets, len(self._p))), np.zeros((sets, self._targets))
        # One copy among the cell's chromosomes.
        p[:, origin] = np.minimum(1 / (2 * parameters[:, 0, 6] * self._areas[origin]), 1)
        for period in range(periods):
            own = np.flatnonzero(differs[:, period])
            for first in range(0, len(own), WIDTH):
                batch = own[first : first + WIDTH]
                filled = np.resize(batch, WIDTH)
                self._p[:], self._out[:] = p[filled].T, out[filled].T
                self._advance(period, parameters[filled, period].T)
                p[batch], out[batch] = self._p.T[: len(batch)], self._out.T[: len(batch)]
            p[~differs[:, period]], out[~differs[:, period]] = p[0], out[0]
        return out


def frequency_field(
    grid: Grid,
    periods: Periods,
    allele_age: float,
    steps: Sequence[int],
    origin: int,
    table: NDArray,
    dates: NDArray,
) -> NDArray:
    """Frequencies [date, cell] for one table [period, parameter]."""
    # Every target takes a row of lanes, so a large map's dates are solved for a few at a time.
    pieces = []
    for some in np.array_split(dates, 1 + len(dates) * grid.cells // 2**19):
        cell, date_bp = np.tile(np.arange(grid.cells), len(some)), np.repeat(some, grid.cells)
        pieces.append(Solver(grid, periods, allele_age, steps, cell, date_bp).solve(origin, table[None]))
    return np.concatenate(pieces, axis=1).reshape(len(dates), grid.cells)
