"""The paper's deterministic experiments: solve the model, and sample from it at given places and dates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from ..deploy.keywords import check_number, several, take
from ..genotypes.formats import Paths, existing_paths
from ..genotypes.reading import Reading
from .likelihood import Kind
from .observations import read_design
from .options import LIMITS, Coding, FitOptions, MapOptions, Periods
from .placement import Placed, origin_cell, place
from .solver import Solver

# A quarter of a generation, unless that takes too many.
_STEPS_PER_GENERATION, _MOST_STEPS = 4, 4096

PerPeriod = float | Sequence[float]


def _by_period(name: str, values: PerPeriod, periods: int) -> NDArray:
    for value in several(values):
        check_number(name, value, *LIMITS.get(name.partition("_")[0], (0, np.inf)))
    if len(several(values)) not in (1, periods):
        raise InputError(f"--{name.replace('_', '-')} takes one value, or one for each of the {periods} periods")
    return np.resize(np.array(values, float), periods)


def _draw(placed: Placed, p: NDArray, noise: FitOptions, depth: float | None) -> pd.DataFrame:
    """Observations as `fit` models them, under the headers that it reads."""
    # A child stream, which cannot repeat that of a design drawn with the same seed.
    (random,), rows = np.random.default_rng(noise.seed).spawn(1), placed.rows
    n, group, error = rows["n"].to_numpy(int), rows["kind"].to_numpy() == Kind.GROUP, noise.error_rate or 0
    read = ~group & (depth is not None)
    q = p + np.where(read, error / 2, error) * (1 - 2 * p)
    if noise.overdispersion:
        size = 1 / noise.overdispersion - 1
        q = np.where(group, random.beta(size * q + 1e-300, size * (1 - q) + 1e-300), q)
    count = random.binomial(np.where(read, 2, n), q)
    columns = {"alleles": (group, n), "count": (group, count)}
    if depth is None:
        columns |= {"ploidy": (~group, n), "genotype": (~group, 2 * count // n)}
    else:
        reads = random.poisson(depth, len(n))
        derived = random.binomial(reads, error / 2 + (1 - error) * read * count / 2)
        columns |= {"ancestral_reads": (read, reads - derived), "derived_reads": (read, derived)}
    drawn = {
        name: pd.Series(values, dtype="Int64").where(used) for name, (used, values) in columns.items() if used.any()
    }
    return rows[["date_bp", "lat", "lon"]].assign(**drawn, true_frequency=p)


def simulate(
    design: Paths,
    *,
    allele_age: float,
    origin: Sequence[float],
    s: PerPeriod,
    sigma_x: PerPeriod,
    sigma_y: PerPeriod | None = None,
    v_east: PerPeriod = 0,
    v_north: PerPeriod = 0,
    dominance: float = 0.5,
    density: float = 2.5,
    error_rate: float = 0,
    overdispersion: float = 0,
    depth: float | None = None,
    seed: int = 0,
    default_date: float | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Simulate the samples of the `design` tables, as calls or, at a mean `depth`, as reads.

    Parameters have one value, or one for each period, oldest first. The other keywords are those of `Reading`,
    `MapOptions` and `Periods`. `attrs["samples"]` says which rows were moved or dropped.
    """
    on_map, periods = take(MapOptions, options), take(Periods, options)
    noise = FitOptions(origin, dominance, density, error_rate, overdispersion, seed=seed)
    if depth is not None:
        check_number("depth", depth, 1e-3, 10_000)
    generations = np.array(periods.generations(allele_age))
    sigma_y = sigma_x if sigma_y is None else sigma_y
    given = {"s": s, "sigma_x": sigma_x, "sigma_y": sigma_y, "v_east": v_east, "v_north": v_north}
    given |= {"dominance": dominance, "density": density}
    table = np.column_stack([_by_period(name, values, len(generations)) for name, values in given.items()])
    placed = place(read_design(existing_paths(design), Reading(**options), Coding(default_date=default_date)), on_map)
    steps = np.minimum(2 * np.ceil(generations * _STEPS_PER_GENERATION / 2), _MOST_STEPS).astype(int).tolist()
    data = placed.observations
    solver = Solver(placed.grid, periods, allele_age, steps, data.cell, data.date_bp)
    (p,) = solver.solve(origin_cell(placed.grid, origin, on_map), table[None])
    simulated = _draw(placed, p.clip(0, 1), noise, depth)
    simulated.attrs["samples"] = placed.describe()
    return simulated
