"""A spatial fit's stages, in order."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..deploy import (
    Block,
    Cluster,
    InputError,
    Output,
    block_tasks,
    claim,
    fingerprint,
    open_cluster,
    open_store,
    run_stage,
)
from ..deploy.keywords import check_choice, several, take
from ..genotypes.formats import Paths, existing_paths
from . import store
from .likelihood import Kind
from .observations import read_observations, take_reading
from .options import MODELS, Coding, FitOptions, MapOptions, Periods
from .placement import Placed, origin_cell, place
from .problem import Problem
from .profile import Profile, profile
from .tables import KIND

if TYPE_CHECKING:
    import xarray


def _check_derived(placed: Placed, allele_age: float) -> None:
    rows = placed.rows
    likely = rows[["ad", "dd"]].max(axis=1) > rows["aa"]
    carriers = rows[np.where(rows["kind"] == Kind.LIKELIHOODS, likely, rows["count"] > 0)]
    if carriers.empty:
        raise InputError("no sample on the map has the derived allele, so there is no spread to fit")
    if not (carriers["date_bp"] < allele_age).any():
        raise InputError(f"every sample with the derived allele is older than --allele-age {allele_age:g} (in years)")


def _run(
    cluster: Cluster, output: Output, placed: Placed, problems: Sequence[Sequence[Problem]], origins: range
) -> None:
    def stage(problem: Problem, name: str, blocks: Sequence[Callable[[], Block]]) -> list[Any]:
        return run_stage(cluster, output, f"{problem.model}-{problem.allele_age:.10g}-{name}", block_tasks(blocks))

    def results(problem: Problem, name: str, functions: Sequence[Callable[[], Any]]) -> list[Any]:
        return stage(problem, name, [partial(Block.of_result, function) for function in functions])

    profiles: list[list[Profile]] = []
    for row in problems:
        earlier = [[simpler[age] for simpler in profiles] for age in range(len(row))]
        profiles.append([profile(partial(results, p), p, origins, e) for p, e in zip(row, earlier, strict=True)])
    dates = store.field_dates(max(problem.allele_age for problem in problems[0]))
    variables = store.variables(placed, profiles, dates)
    sizes = {"model": len(problems), "allele_age": len(problems[0]), "date_bp": len(dates)}
    sizes |= dict(zip(store.MAP, placed.grid.land.shape, strict=True))
    output.define(variables | store.FREQUENCY, sizes, dict.fromkeys(store.FIT, 1))
    for model, age in product(range(len(problems)), range(len(problems[0]))):
        found = profiles[model][age]
        stage(found.problem, "field", [partial(store.field_block, found.problem, found.best, dates, (model, age))])
    output.finish(store.attributes(placed, profiles))


def fit(
    input: Paths,
    *,
    allele_age: float | Sequence[float],
    out: str | PathLike,
    model: str | Sequence[str] = "C",
    **options: Any,
) -> "xarray.Dataset":
    """Fit an allele's spread to tables or a genotype store, into the store `out`, or resume doing so.

    Each model is fitted at each allele age. The keywords of `Reading` and `Coding` say how to read the input, and
    those of `MapOptions`, `Periods` and `FitOptions` set up the model. The rest go to `open_cluster`.
    """
    reading, coding, on_map = take_reading(options), take(Coding, options), take(MapOptions, options)
    periods, chosen = take(Periods, options), take(FitOptions, options)
    models, ages = sorted({str(name).upper() for name in several(model)}), list(dict.fromkeys(several(allele_age)))
    for name in models or [""]:
        check_choice("model", name, MODELS)
    for age in ages or [np.nan]:
        periods.edges_bp(age)
    with open_cluster(Path(out).parent, **options) as cluster:
        cluster.warm_up(profile.__module__)
        placed = place(read_observations(existing_paths(input), reading, coding, cluster), on_map)
        grid = placed.grid
        _check_derived(placed, min(ages))
        origins = range(grid.cells)
        if chosen.origin is not None:
            origins = range(cell := origin_cell(grid, chosen.origin, on_map), cell + 1)
        problems = [[Problem(grid, placed.observations, m, age, periods, chosen) for age in ages] for m in models]
        # A mask is known by the land that it leaves, wherever its file lies.
        recorded = {"model": models, "allele_age": ages, **asdict(periods), **asdict(chosen), **asdict(on_map)}
        recorded |= {"mask": on_map.mask is not None, **asdict(coding), **reading.recorded()}
        recorded = json.loads(json.dumps(recorded, default=lambda value: np.asarray(value).tolist()))
        digest = fingerprint(placed.rows.to_csv(), np.packbits(grid.land).tobytes().hex())
        with claim(out, KIND, digest, recorded) as output:
            if not output.whole:
                _run(cluster, output, placed, problems, origins)
    return open_store(out)
