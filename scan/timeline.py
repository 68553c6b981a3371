"""Dates as generations, and the population size through them."""

import re
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from ..genotypes.reading import Reading
from ..genotypes.tables import Table, read_table
from .options import MOST_GENERATIONS, NE_RANGE, Options

TIME_COLUMNS = ["generation", "date_bp"]


def to_generations(date_bp: NDArray, generation_time: float) -> NDArray:
    """Generations before the present, rounded down. Dates of 0 or later are present-day."""
    # 0.3/0.1 is just under 3 in floating point.
    return np.floor(np.clip(date_bp / generation_time, 0, 1e15) + 1e-9).astype(np.int64)


def table_generations(table: Table, generation_time: float) -> NDArray:
    if "generation" not in table:
        return to_generations(table.numbers("date_bp"), generation_time)
    generations = table.numbers("generation", whole=True)
    table.refuse(generations < 0, "generation", "is negative, but generations count back from the present")
    return to_generations(generations, 1)


def column_generations(reading: Reading, columns: int, path: Path) -> tuple[NDArray, NDArray]:
    """The columns of counts that the user dates, from 0, and their generations before the present."""
    forward = reading.generations_forward is not None
    times = reading.generations_forward if forward else reading.generations_ago
    if times is None or (forward and reading.generations_ago is not None):
        raise InputError(
            f"{path} has {columns} columns of counts; date them with --generations-forward or --generations-ago, "
            "giving each a generation (0,15,37) or choosing some by number (1=0,5=15,9=37)"
        )
    if not isinstance(times, str):
        times = ",".join(map("{0[0]}={0[1]}".format, times.items()) if isinstance(times, Mapping) else map(str, times))
    entries = [re.fullmatch(r" *(?:(\d{1,9}) *= *)?(\d{1,15})(?:\.0*)? *", entry) for entry in times.split(",")]
    if len(found := [entry for entry in entries if entry]) < len(entries):
        raise InputError(f"the generations {times[:80]!r} are not whole numbers like 0,15,37 or 1=0,5=15,9=37")
    numbers = [int(entry[1]) for entry in found if entry[1]] or list(range(1, columns + 1))
    if len(set(numbers)) != len(found) or not 1 <= min(numbers) <= max(numbers) <= columns:
        raise InputError(f"{path} has {columns} columns of counts; give each a generation, or number some once each")
    generations = np.array([int(entry[2]) for entry in found])
    return np.array(numbers) - 1, generations.max() - generations if forward else generations


def sampled_generations(generations: NDArray, name: Callable[[int], str]) -> NDArray:
    """The distinct generations of some samples, oldest first. `name` describes a sample, for an error."""
    span = generations.max() - generations.min()
    if span == 0:
        raise InputError(
            f"every sample is from generation {generations[0]}; a scan needs two or more (dates are years before 1950)"
        )
    if span > MOST_GENERATIONS:
        raise InputError(
            f"{name(int(generations.argmax()))} is {span:,} generations older than the youngest sample; "
            f"the limit is {MOST_GENERATIONS:,}"
        )
    return generations.min() + np.flatnonzero(np.bincount(generations - generations.min()))[::-1]


def step_values(
    path: Path, names: list[str], limits: tuple[float, float], generation_time: float, generations: NDArray
) -> NDArray:
    """A file's column of one of these names, in these generations. A row holds back to the next older row's time."""
    table = read_table(path, [TIME_COLUMNS, names])
    column, starts = next(filter(table.__contains__, names)), table_generations(table, generation_time)
    values = table.numbers(column)
    table.refuse((values < limits[0]) | (values > limits[1]), column, "is not from {:g} to {:g}".format(*limits))
    order = np.argsort(starts, kind="stable")
    rows = order[np.maximum(np.searchsorted(starts[order], [*starts, *generations], side="right") - 1, 0)]
    table.refuse(values[rows[: len(starts)]] != values, column, "differs from another row's for the same generation")
    return values[rows[len(starts) :]]


def population_sizes(options: Options, generations: NDArray) -> NDArray:
    """N in these generations."""
    if isinstance(options.ne, str | PathLike):
        return step_values(Path(options.ne), ["ne", "n"], NE_RANGE, options.generation_time, generations)
    return np.full(len(generations), float(options.ne))
