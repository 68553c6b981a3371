"""A command's keywords: shared out among the dataclasses that they belong to, and checked."""

from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral, Real
from os import PathLike
from typing import Any, TypeVar

from .errors import InputError

_Options = TypeVar("_Options")


def take(kind: type[_Options], keywords: dict[str, Any]) -> _Options:
    """Remove a dataclass's own keywords, and build it of them."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: keywords.pop(name) for name in names if name in keywords})


def several(value: Any) -> tuple:
    """None, one value or a sequence of them, as a tuple."""
    if value is None:
        return ()
    return (value,) if isinstance(value, str | PathLike) or not hasattr(value, "__iter__") else tuple(value)


def check_choice(name: str, value: object, choices: Sequence[str | None]) -> None:
    if value not in choices:
        raise InputError(f"--{name.replace('_', '-')} must be one of {', '.join(filter(None, choices))}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float, kind: type = Real) -> None:
    """Refuse an option that is not a number of this kind from `low` to `high`."""
    if not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
        noun = "whole number" if kind is Integral else "number"
        raise InputError(f"--{name.replace('_', '-')} must be a {noun} from {low:g} to {high:g}, not {value}")
