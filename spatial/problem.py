"""One model at one allele age: what a worker is sent, and the objective that it builds from that."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .grid import Grid
from .likelihood import Kind, Observations
from .options import FitOptions, Periods
from .parameters import Parameters


class Fit(NamedTuple):
    """The best parameters found for one origin. As a place to start from, `loglik` says how promising it is."""

    loglik: float
    cell: int
    x: list[float]


@dataclass(frozen=True, eq=False)
class Problem:
    grid: Grid
    data: Observations
    model: str
    allele_age: float
    periods: Periods
    options: FitOptions
    steps: tuple[int, ...] = ()  # of each period

    @cached_property
    def parameters(self) -> Parameters:
        generations = self.periods.generations(self.allele_age)
        return Parameters(self.model, generations, self.options, bool((self.data.kind == Kind.GROUP).any()))
