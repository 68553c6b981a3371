"""Columns of the sample table, as covariates that are centred, independent and of unit variance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .choice import USED
from .reading import MOST_COVARIATES
from .samples import Samples
from .tables import Table

# The share of a covariate's variance that must be its own. Rounding leaves less than this in proportions that sum to 1.
_LEAST_OWN_SHARE = 1e-3


class Covariates(NamedTuple):
    names: list[str]
    values: NDArray  # [sample, covariate]: what each adds to those before it, with mean 0 and variance 1
    left_out: dict[str, str]  # and why

    def describe(self) -> str:
        left_out = "".join(f"; {name} left out ({reason})" for name, reason in self.left_out.items())
        return f"Covariates: {', '.join(self.names)}{left_out}"


def _is_missing(table: Table, column: str) -> NDArray:
    if table.is_parsed(column):
        return np.isnan(table.numbers(column, optional=True))
    return (table.labels(column) == "").to_numpy()


def with_covariates(samples: Samples, headers: Sequence[str]) -> Samples:
    """Those that have a value in each of these columns."""
    for header in headers:
        missing = _is_missing(samples.table, samples.table.named(header))
        samples = samples.without(np.where(missing, f"no value of {header}", USED))
    return samples


def _columns(table: Table, header: str) -> dict[str, NDArray]:
    """A column's numbers or, if it holds labels, an indicator of each but the commonest."""
    column = table.named(header)
    # A column that is mostly numbers is one with a mistake in it, and not a set of labels.
    if np.isfinite(table.numbers(column, lenient=True, small=True)).mean() > 0.5:
        # Whether 45.123 is thousands does not matter if every cell is like it, as a covariate has no scale.
        alike = not table.is_parsed(column) and table.labels(column).str.fullmatch(r"-?\d+[.,]\d+").all()
        return {header: table.numbers(column, small=bool(alike))}
    labels = table.labels(column).str.lower()
    if len(levels := labels.value_counts().index) > MOST_COVARIATES + 1:
        raise InputError(f"the covariate {header} has {len(levels):,} labels; the limit is {MOST_COVARIATES + 1}")
    if len(levels) == 1:
        return {header: np.zeros(len(table))}
    return {f"{header}={level}": (labels == level).to_numpy(float) for level in levels[1:]}


def _own_part(values: NDArray, others: NDArray) -> NDArray | None:
    """What varying values add to whitened `others`, whitened in turn. None if that is next to nothing."""
    values = values / np.abs(values).max()
    values -= values.mean()
    own = values - others @ (values @ others) / len(values)
    return own / own.std() if own.var() > _LEAST_OWN_SHARE * values.var() else None


def whiten(columns: dict[str, NDArray], date_bp: NDArray) -> Covariates:
    names, basis, left_out = [], np.empty((len(date_bp), 0)), {}
    for name, values in columns.items():
        if np.ptp(values) <= 1e-12 * np.abs(values).max():
            left_out[name] = "the same in every sample"
        elif (own := _own_part(values, basis)) is None:
            left_out[name] = "fixed by those before it"
        else:
            names.append(name)
            basis = np.c_[basis, own]
    if columns and not names:
        raise InputError(f"there is nothing to adjust for: {', '.join(columns)} is the same in every sample used")
    if len(names) > MOST_COVARIATES:
        raise InputError(f"there are {len(names)} covariates, counting labels and PCs; the limit is {MOST_COVARIATES}")
    if np.ptp(date_bp) and _own_part(date_bp, basis) is None:
        raise InputError(
            f"the samples' dates follow from the covariates ({', '.join(names)}), "
            "so adjusting for them would remove the change that a scan looks for"
        )
    return Covariates(names, basis, left_out)


def read_covariates(samples: Samples, headers: Sequence[str]) -> dict[str, NDArray]:
    """Numbers for each covariate, by name, from samples that all have a value."""
    return {name: values for header in headers for name, values in _columns(samples.table, header).items()}
