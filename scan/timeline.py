"""Dates as generations, and the population size through them."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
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
