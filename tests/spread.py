"""A plain, explicit version of the spatial model, and small problems for its tests."""

import numpy as np
import pandas as pd
from scipy import sparse

from paleosweep.spatial.grid import Grid
from paleosweep.spatial.options import Periods
from paleosweep.spatial.solver import frequency_field

KM = 111.195
# Central Europe and Italy, in two-degree cells.
SMALL_MAP = {"box": (40, 56, 0, 30), "resolution": 2}
SMALL_MAP_FLAGS = ["--box=40,56,0,30", "--resolution=2"]
TRUTH = {"allele_age": 12_000, "origin": (48, 20), "s": (0.12, 0.04), "sigma_x": 50}


def flat_grid(rows, columns, resolution, south=None):
    """All land, and about the equator unless told otherwise."""
    south = -resolution * (rows // 2) if south is None else south
    return Grid(south + resolution * np.arange(rows), resolution * np.arange(columns), np.ones((rows, columns), bool))


def solve(grid, origin, table, generations, steps, density=2.5):
    """Our solver's final map, for one period."""
    periods = Periods(splits=(), generation_time=1)
    field = frequency_field(
        grid, periods, generations, [steps], origin, np.array([[*table, density]], float), np.zeros(1)
    )
    return grid.paint(field[0])


def exchange(grid, sigma_x, sigma_y, v_east, v_north):
    """The matrix L of dp_i/dt = sum_j w_ij (p_j - p_i)."""
    cells = {tuple(place): i for i, place in enumerate(np.argwhere(grid.land))}
    size, matrix = grid.lat[1] - grid.lat[0], sparse.lil_array((len(cells), len(cells)))
    for (row, column), i in cells.items():
        for north, east in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            if (j := cells.get((row + north, column + east))) is None:
                continue
            cosine = np.cos(np.radians(grid.lat[row]))
            h, d = (KM * size, sigma_y**2 / 2) if north else (KM * size * cosine, sigma_x**2 / 2)
            # Positive if j is downstream.
            peclet = (north * v_north + east * v_east) * h / d
            rate = d / h**2 * (peclet / np.expm1(peclet) if peclet else 1)
            matrix[i, j] = rate * np.cos(np.radians(grid.lat[row] + north * size / 2)) / cosine
            matrix[i, i] -= matrix[i, j]
    return matrix.tocsr()


def explicit(grid, p, table, generations, dt=0.05):
    """Runge-Kutta steps of the paper's equation 4."""
    s, *movement, dominance = table
    matrix, r, d = exchange(grid, *movement), dominance * s, s

    def change(p):
        return matrix @ p + p * (1 - p) * (p * d + r * (1 - 2 * p))

    steps = int(np.ceil(generations / dt))
    dt = generations / steps
    for _ in range(steps):
        a = change(p)
        b = change(p + dt / 2 * a)
        c = change(p + dt / 2 * b)
        p = p + dt / 6 * (a + 2 * b + 2 * c + change(p + dt * c))
    return p


def one_copy(grid, origin, density=2.5):
    size, lat = KM * (grid.lat[1] - grid.lat[0]), grid.centres[origin, 0]
    return (np.arange(grid.cells) == origin) / (2 * density * size**2 * np.cos(np.radians(lat)))


def design(samples=1500, seed=0):
    """Places and dates on the small map, a tenth of them present-day."""
    random = np.random.default_rng(seed)
    places = {"lat": random.uniform(45, 53, samples).round(2), "lon": random.uniform(2, 29, samples).round(2)}
    return pd.DataFrame({"date_bp": random.integers(1, 9000, samples) * (random.random(samples) > 0.1), **places})
