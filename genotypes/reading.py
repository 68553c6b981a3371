"""The keywords that say how to read an input, and what to take from it."""

from dataclasses import dataclass, fields
from os import PathLike
from typing import Any

from .ploidy import check_choice


@dataclass(frozen=True)
class Reading:
    samples: str | PathLike | None = None
    ploidy: str = "auto"

    def __post_init__(self) -> None:
        check_choice(self.ploidy)

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> "Reading":
        """Made of those keywords that are its own, which it removes."""
        return cls(**{field.name: keywords.pop(field.name) for field in fields(cls) if field.name in keywords})

    def recorded(self) -> dict[str, Any]:
        """The options that a store records. The sample table is part of the input's fingerprint instead."""
        return {"ploidy": self.ploidy}
