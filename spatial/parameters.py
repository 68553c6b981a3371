"""A model's free parameters, as the vector x that the optimiser moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .options import FitOptions

PER_PERIOD = ("s", "sigma_x", "sigma_y", "v_east", "v_north")
SHARED = ("dominance", "density", "error_rate", "overdispersion")
NAMES = PER_PERIOD + SHARED
UNITS = {
    **dict.fromkeys(["s", "s_per_allele"], "per generation"),
    **dict.fromkeys(["sigma_x", "sigma_y"], "km per √generation"),
    **dict.fromkeys(["v_east", "v_north"], "km per generation"),
    "density": "individuals per km²",
}
# The columns of NAMES that each of a period's parameters sets.
_MODELS = {"A": ([0], [1, 2]), "B": ([0], [1], [2]), "C": ([0], [1], [2], [3], [4])}
# An error rate beyond what damage and sequencing cause would only stand in for places that the model cannot reach.
_SHARED_RANGES = {
    "dominance": (0, 1),
    "density": (1e-5, 1e3),
    "error_rate": (1e-6, 0.03),
    "overdispersion": (1e-5, 0.5),
}


class Free(NamedTuple):
    periods: slice
    columns: list[int]
    low: float
    high: float
    # The change, or the change in the logarithm, that moves x by 1. All are about as large a change to the model.
    unit: float
    logarithmic: bool = False


class Parameters:
    """Converts between x and a table [period, NAMES] of values."""

    def __init__(self, model: str, generations: Sequence[float], options: FitOptions, groups: bool) -> None:
        shared = {name: getattr(options, name) for name in SHARED} | ({} if groups else {"overdispersion": 0})
        self.free: list[Free] = []
        for period, length in enumerate(generations):
            own = slice(period, period + 1)
            for columns in _MODELS[model]:
                kind = NAMES[columns[0]].partition("_")[0]
                low, high = getattr(options, f"{kind}_range")
                unit = {"s": min(8 / length, (high - low) / 4), "sigma": 1, "v": (high - low) / 2.5}[kind]
                self.free.append(Free(own, columns, low, high, unit, kind == "sigma"))
        for name, value in shared.items():
            if value is None:
                scale = (0.5, False) if name == "dominance" else (2, True)
                self.free.append(Free(slice(None), [NAMES.index(name)], *_SHARED_RANGES[name], *scale))
        self._fixed = np.tile(
            [0.0] * len(PER_PERIOD) + [value or 0 for value in shared.values()], (len(generations), 1)
        )
        self._unit = np.array([free.unit for free in self.free])
        self._logarithmic = np.array([free.logarithmic for free in self.free])
        self.low, self.high = (
            self._to_x(np.array(side, float)) for side in zip(*(free[2:4] for free in self.free), strict=True)
        )
        # Which element of x sets each place of the table, or -1.
        self.source = np.full(self._fixed.shape, -1)
        for index, free in enumerate(self.free):
            self.source[free.periods, free.columns] = index

    def _to_x(self, values: NDArray) -> NDArray:
        return np.where(self._logarithmic, np.log(np.maximum(values, 1e-300)), values) / self._unit

    def table(self, x: NDArray) -> NDArray:
        """Values [..., period, NAMES] for x [..., free parameter]."""
        values = x * self._unit
        values[..., self._logarithmic] = np.exp(values[..., self._logarithmic])
        return np.where(self.source >= 0, values[..., self.source], self._fixed)

    def vector(self, table: NDArray) -> NDArray:
        """The x within bounds for a table, which may be of a simpler model."""
        values = np.array([table[free.periods, free.columns[0]][0] for free in self.free])
        return self._to_x(values).clip(self.low, self.high)

    def at_bound(self, x: NDArray) -> NDArray:
        return (x <= self.low + 1e-6) | (x >= self.high - 1e-6)
