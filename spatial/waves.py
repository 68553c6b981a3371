"""The driver's side of the origin search: waves of tiles, each flooded from what its neighbours have found.

A wave depends only on the waves before it, so the result is the same on any number of workers.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from .grid import Grid, unit_vectors
from .problem import Fit, Problem
from .search import flood, is_gain, is_promising

# Runs the functions as a stage of this name, and returns their results as JSON gives them back.
Stage = Callable[[str, Sequence[Callable[[], Any]]], list[Any]]

_TILE = 8


def spread_cells(grid: Grid, number: int, seed: int) -> list[int]:
    """Cells far from each other, the first at random."""
    points, cells = unit_vectors(*grid.centres.T), [int(np.random.default_rng(seed).integers(grid.cells))]
    distance = np.full(grid.cells, np.inf)
    while len(cells) < number:
        distance = np.minimum(distance, np.linalg.norm(points - points[cells[-1]], axis=1))
        cells.append(int(distance.argmax()))
    return cells


def run_waves(
    stage: Stage,
    name: str,
    problem: Problem,
    origins: Collection[int],
    starts: Sequence[Fit],
    best: float,
    depth: float = np.inf,
    known: Mapping[int, Fit] | None = None,
) -> dict[int, Fit]:
    """Fit the `starts`' cells, and go on to other `origins` from every cell within `depth` of the best."""
    tile_of = [(row, column) for row, column in (problem.grid.places // _TILE).tolist()]
    members = defaultdict(set)
    for cell in origins:
        members[tile_of[cell]].add(cell)
    fits = dict(known or {})
    for wave in count(1):
        if not starts:
            break
        by_tile = defaultdict(list)
        for start in starts:
            by_tile[tile_of[start.cell]].append(start)
        # The tiles with most left to fit go first, so that no worker is left with a long one at the end.
        tiles = sorted(by_tile, key=lambda tile: (-len(members[tile] - fits.keys()), tile))
        held = {tile: [fits[cell] for cell in members[tile] & fits.keys()] for tile in tiles}
        floods = [partial(flood, problem, members[tile], held[tile], by_tile[tile], best, depth) for tile in tiles]
        changed = [Fit(*fit) for result in stage(f"{name}.{wave}", floods) for fit in result]
        best = max([best, *(fit.loglik for fit in changed)])
        news = [fit for fit in changed if is_gain(fit, fits.get(fit.cell), best) and fit.loglik > best - depth]
        fits |= {fit.cell: fit for fit in changed}
        starts = [
            fit._replace(cell=cell)
            for fit in news
            for cell in problem.grid.neighbours[fit.cell]
            if cell in origins and tile_of[cell] != tile_of[fit.cell] and is_promising(fit, fits.get(cell))
        ]
    return fits
