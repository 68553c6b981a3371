"""The map: square cells of latitude and longitude, and the land among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

KM_PER_DEGREE = 111.195


def unit_vectors(lat: ArrayLike, lon: ArrayLike) -> NDArray:
    phi, lam = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def distance_km(a: NDArray, b: NDArray) -> NDArray:
    """Along the great circle between unit vectors."""
    return np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(a - b, axis=-1) / 2, 1))) * KM_PER_DEGREE


def degrees(value: float, letters: str) -> str:
    """Such as 10°W, given the letters for positive and negative values."""
    value = (value + 180) % 360 - 180
    return f"{abs(value):.5g}°{letters[int(value < 0)] if value else ''}"


def place_name(lat: float, lon: float) -> str:
    return f"{degrees(lat, 'NS')} {degrees(lon, 'EW')}"


@dataclass(frozen=True, eq=False)
class Grid:
    """Land cells are numbered west to east, row by row from the south."""

    lat: NDArray  # of the cells' centres, rising
    lon: NDArray  # likewise; past 180 if the map crosses that meridian
    land: NDArray  # [lat, lon]

    def __reduce__(self) -> tuple:
        # Every task carries the grid, so what is cached stays behind.
        return Grid, (self.lat, self.lon, self.land)

    @property
    def resolution(self) -> float:
        return float(self.lat[1] - self.lat[0])

    @cached_property
    def places(self) -> NDArray:
        """Each land cell's row and column."""
        return np.argwhere(self.land)

    @property
    def cells(self) -> int:
        return len(self.places)

    @cached_property
    def centres(self) -> NDArray:
        """Each land cell's latitude and longitude."""
        return np.c_[self.lat[self.places[:, 0]], self.lon[self.places[:, 1]]]

    @cached_property
    def numbers(self) -> NDArray:
        """The land cells' numbers [lat, lon], with -1 at sea."""
        return self.paint(np.arange(self.cells), -1)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        padded, (row, column) = np.pad(self.numbers, 1, constant_values=-1), self.places.T + 1
        around = np.c_[
            padded[row - 1, column], padded[row, column - 1], padded[row, column + 1], padded[row + 1, column]
        ]
        return [[cell for cell in cells if cell >= 0] for cells in around.tolist()]

    def paint(self, values: NDArray, sea: float = np.nan) -> NDArray:
        """Values [..., cell] as maps [..., lat, lon]."""
        maps = np.full((*values.shape[:-1], *self.land.shape), sea, values.dtype)
        maps[..., self.land] = values
        return maps

    def cell_size_km(self, lat: ArrayLike) -> tuple[NDArray, float]:
        """The width and height of cells at these latitudes."""
        height = self.resolution * KM_PER_DEGREE
        return height * np.cos(np.radians(lat)), height

    def unwrap(self, lon: NDArray) -> NDArray:
        """Longitudes within 180 degrees of the middle of the map."""
        return lon - 360 * np.round((lon - self.lon.mean()) / 360)

    def covers(self, lat: NDArray, lon: NDArray) -> NDArray:
        lon, half = self.unwrap(lon), self.resolution / 2
        return (abs(lat - lat.clip(*self.lat[[0, -1]])) <= half) & (abs(lon - lon.clip(*self.lon[[0, -1]])) <= half)

    def place_of(self, lat: NDArray, lon: NDArray) -> tuple[NDArray, NDArray]:
        """The row and column that each point falls in."""
        half = self.resolution / 2
        return np.digitize(lat, self.lat[1:] - half), np.digitize(self.unwrap(lon), self.lon[1:] - half)

    def nearest_land(self, lat: NDArray, lon: NDArray) -> tuple[NDArray, NDArray]:
        """Each point's own land cell or else the nearest, and the distance to that cell's edge in km."""
        from scipy.spatial import KDTree

        points, half = np.c_[lat, self.unwrap(lon)], self.resolution / 2
        own = self.numbers[self.place_of(*points.T)]
        cell = np.where(own >= 0, own, KDTree(unit_vectors(*self.centres.T)).query(unit_vectors(*points.T))[1])
        edge = points.clip(self.centres[cell] - half, self.centres[cell] + half)
        return cell, distance_km(unit_vectors(*points.T), unit_vectors(*edge.T))
