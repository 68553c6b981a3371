"""Failures that a user can act on. The command line shows their message and no traceback."""

from numbers import Integral, Real


class PaleosweepError(Exception):
    """A run could not go on. What it had finished is kept."""


class InputError(PaleosweepError, ValueError):
    """The input or the options cannot be used as they are."""


def check_number(name: str, value: object, low: float, high: float, kind: type = Real) -> None:
    """Refuse an option that is not a number of this kind from `low` to `high`."""
    if not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
        noun = "whole number" if kind is Integral else "number"
        raise InputError(f"--{name.replace('_', '-')} must be a {noun} from {low:g} to {high:g}, not {value}")
