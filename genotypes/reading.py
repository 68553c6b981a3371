"""The keywords that say how to read an input, and what to take from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any

from ..deploy.errors import InputError

PLOIDIES = ("auto", "pseudohaploid", "diploid")
ERAS = ("bp", "ce", "bce")
RULES = ("reference", "ignored", "contaminated", "failed", "duplicates", "outliers", "relatives", "repeats")

# A file that lists names, or the names themselves.
Names = str | PathLike | Collection[str]


def _check(option: str, value: object, choices: Sequence[str | None]) -> None:
    if value not in choices:
        raise InputError(f"--{option} must be one of {', '.join(filter(None, choices))}, not {value!r}")


def _several(value: str | Sequence[str] | None) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value or ())


@dataclass(frozen=True)
class Reading:
    samples: str | PathLike | None = None
    columns: Mapping[str, str] | None = None  # the sample table's header for each of our columns
    dates: str | None = None
    ploidy: str = "auto"
    where: str | None = None
    keep: Names | None = None
    remove: Names | None = None
    allow: str | Sequence[str] = ()  # default rules to switch off

    def __post_init__(self) -> None:
        allowed = {rule.strip().lower() for rules in _several(self.allow) for rule in rules.split(",")}
        object.__setattr__(self, "allow", tuple(sorted(allowed)))
        for rule in self.allow:
            _check("allow", rule, (*RULES, "all"))
        _check("ploidy", self.ploidy, PLOIDIES)
        _check("dates", self.dates, (*ERAS, None))

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "Reading":
        """Made of those keywords that are its own, which it removes."""
        return cls(**{field.name: keywords.pop(field.name) for field in fields(cls) if field.name in keywords})

    def allows(self, rule: str) -> bool:
        return rule in self.allow or "all" in self.allow

    def recorded(self) -> dict[str, Any]:
        """The options that a store records. What files and lists choose is part of the input's fingerprint instead."""
        return {"ploidy": self.ploidy, "where": self.where, "allow": list(self.allow) or None}
