"""The spatial model's options and limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from os import PathLike
from typing import Any

from ..deploy.errors import InputError
from ..deploy.keywords import check_choice, check_number, several

MODELS = ("A", "B", "C")
OLDEST_ALLELE = 1_000_000
MOST_PERIODS = 20
MOST_GRID_CELLS, MOST_LAND_CELLS = 300_000, 50_000
MOST_OBSERVATIONS = 200_000
STRAIT_KM = 50
TABLE_NAMES = ("parameters", "origins", "models", "frequencies")
VIEWS = ("all", "samples", "origin", "spread")
# What any model may have, whatever its bounds.
LIMITS = {"s": (-1, 2), "sigma": (0.01, 1000), "v": (-100, 100)}
CODINGS, SCALES = ("derived", "ancestral"), ("linear", "ln", "log10", "phred")


def check_numbers(name: str, values: Any, *ranges: tuple[float, float]) -> None:
    if len(several(values)) != len(ranges):
        raise InputError(f"--{name.replace('_', '-')} takes {len(ranges)} numbers, not {values}")
    for value, (low, high) in zip(values, ranges, strict=True):
        check_number(name, value, low, high)


LATITUDES, LONGITUDES = (-89, 89), (-360, 360)


@dataclass(frozen=True)
class Coding:
    """What the input's values mean."""

    snp: str | None = None
    derived_allele: str | None = None
    counted: str = "derived"
    likelihood_scale: str = "linear"
    default_date: float | None = None

    def __post_init__(self) -> None:
        check_choice("counted", self.counted, CODINGS)
        check_choice("likelihood_scale", self.likelihood_scale, SCALES)
        if self.default_date is not None:
            check_number("default_date", self.default_date, 0, OLDEST_ALLELE)


@dataclass(frozen=True)
class MapOptions:
    """The map, and how samples are put on it."""

    box: Sequence[float] = (30, 75, -10, 80)  # south, north, west and east
    resolution: float = 1
    mask: str | PathLike | None = None
    bridges: Sequence[Sequence[float]] = ()  # each from one latitude and longitude to another
    default_bridges: bool = True
    max_move_km: float = 200

    def __post_init__(self) -> None:
        check_numbers("box", self.box, LATITUDES, LATITUDES, LONGITUDES, LONGITUDES)
        check_number("resolution", self.resolution, 0.01, 20)
        check_number("max_move_km", self.max_move_km, 0, 20_000)
        for bridge in self.bridges:
            check_numbers("bridge", bridge, LATITUDES, LONGITUDES, LATITUDES, LONGITUDES)


@dataclass(frozen=True)
class Periods:
    """How time is divided, whether the allele's spread is fitted or simulated."""

    splits: Sequence[float] = (5000,)
    generation_time: float = 29

    def __post_init__(self) -> None:
        for split in several(self.splits):
            check_number("splits", split, 0, OLDEST_ALLELE)
        check_number("generation_time", self.generation_time, 1e-4, 1000)
        if len(several(self.splits)) >= MOST_PERIODS:
            raise InputError(f"--splits can make at most {MOST_PERIODS} periods")

    def edges_bp(self, allele_age: float) -> list[float]:
        """The dates that bound the periods, oldest first. Splits before the allele arose have no part."""
        check_number("allele_age", allele_age, self.generation_time, OLDEST_ALLELE)
        return [allele_age, *sorted({split for split in several(self.splits) if 0 < split < allele_age})[::-1], 0]

    def generations(self, allele_age: float) -> list[float]:
        """The length of each period."""
        return [(start - end) / self.generation_time for start, end in pairwise(self.edges_bp(allele_age))]


@dataclass(frozen=True)
class FitOptions:
    """What is fitted, and within what bounds. None stands for a value that is fitted."""

    origin: Sequence[float] | None = None
    dominance: float | None = 0.5
    density: float | None = 2.5
    error_rate: float | None = None
    overdispersion: float | None = None
    s_range: Sequence[float] = (0.002, 0.5)
    sigma_range: Sequence[float] = (1, 100)
    v_range: Sequence[float] = (-2.5, 2.5)
    seed: int = 0

    def __post_init__(self) -> None:
        if self.origin is not None:
            check_numbers("origin", self.origin, LATITUDES, LONGITUDES)
        fixed = {"dominance": (0, 1), "density": (1e-6, 1e9), "error_rate": (0, 0.4), "overdispersion": (0, 0.9)}
        for name, (least, most) in fixed.items():
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), least, most)
        for name, limits in LIMITS.items():
            check_numbers(f"{name}_range", bounds := getattr(self, f"{name}_range"), limits, limits)
            if bounds[0] >= bounds[1]:
                raise InputError(f"--{name}-range must give its lower bound first, and a larger upper bound")
        check_number("seed", self.seed, 0, math.inf, Integral)
