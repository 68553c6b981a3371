"""The keywords that say how to read an input, and what to take from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import Any

from ..deploy.errors import InputError
from ..deploy.keywords import check_choice, check_number, several

PLOIDIES = ("auto", "pseudohaploid", "diploid")
ERAS = ("bp", "ce", "bce")
FIELDS = ("auto", "GT", "PL", "GL", "GP", "AD")
READ_ERROR = 0.01
RULES = ("reference", "ignored", "contaminated", "failed", "duplicates", "outliers", "relatives", "repeats")
CHROMOSOMES = ("autosomes", "with-x", "all")
SAMPLE_KEYWORDS = ("samples", "columns", "dates", "ploidy", "where", "keep", "remove", "allow")
FIELD_KEYWORDS = ("field", "read_error")
COVARIATE_KEYWORDS = ("covariates", "pcs")
MOST_COVARIATES = 32
TIME_KEYWORDS = ("generations_ago", "generations_forward")

# A generation for every column of counts, or for some by their number from 1; or either as text: 0,15 or 1=0,5=15.
Times = str | Sequence[int] | Mapping[int, int]
# A file that lists names, or the names themselves.
Names = str | PathLike | Collection[str]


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
    regions: Sequence[str | PathLike] = ()
    exclude_regions: Sequence[str | PathLike] = ()
    snps: Names | None = None
    transversions: bool = False
    chromosomes: str = "autosomes"
    autosomes: int | None = None
    generations_ago: Times | None = None
    generations_forward: Times | None = None
    covariates: str | Sequence[str] = ()  # columns of the sample table
    pcs: int = 0
    field: str = "auto"
    read_error: float = READ_ERROR

    def __post_init__(self) -> None:
        allowed = {rule.strip().lower() for rules in several(self.allow) for rule in rules.split(",")}
        object.__setattr__(self, "allow", tuple(sorted(allowed)))
        named = [name.strip() for names in several(self.covariates) for name in str(names).split(",")]
        if named and not any(named):
            raise InputError("--covariates needs the names of columns of the sample table")
        object.__setattr__(self, "covariates", tuple(dict.fromkeys(filter(None, named))))
        check_number("pcs", self.pcs, 0, MOST_COVARIATES, Integral)
        for name in ("regions", "exclude_regions"):
            object.__setattr__(self, name, several(getattr(self, name)))
        for rule in self.allow:
            check_choice("allow", rule, (*RULES, "all"))
        check_choice("ploidy", self.ploidy, PLOIDIES)
        object.__setattr__(
            self, "field", {name.lower(): name for name in FIELDS}.get(str(self.field).lower(), self.field)
        )
        check_choice("field", self.field, FIELDS)
        check_number("read_error", self.read_error, 1e-6, 0.25)
        check_choice("dates", self.dates, (*ERAS, None))
        check_choice("chromosomes", self.chromosomes, CHROMOSOMES)
        if not (self.autosomes is None or (isinstance(self.autosomes, Integral) and self.autosomes > 0)):
            raise InputError(f"--autosomes must be a whole number from 1, not {self.autosomes}")

    def allows(self, rule: str) -> bool:
        return rule in self.allow or "all" in self.allow

    def _given(self, name: str) -> bool:
        value, default = getattr(self, name), getattr(Reading, name)
        return value is not None if default is None else value != default

    def refuse(self, names: Sequence[str], problem: str) -> None:
        """Stop if one of these options is given, since it would have no effect."""
        for name in filter(self._given, names):
            raise InputError(f"--{name.replace('_', '-').replace('columns', 'column')} {problem}")

    def for_all_sites(self) -> "Reading":
        return replace(self, regions=(), exclude_regions=(), snps=None, transversions=False)

    def recorded(self) -> dict[str, Any]:
        """The options that a store records, as text or None. What files choose is in the input's fingerprint too."""
        lists = ("allow", "regions", "exclude_regions", "covariates")
        values = ("where", "transversions", "chromosomes", *TIME_KEYWORDS, "pcs", *FIELD_KEYWORDS)
        shown = {name: ",".join(map(str, getattr(self, name))) for name in lists}
        shown |= {name: str(getattr(self, name)) for name in values}
        given = {name: text if self._given(name) else None for name, text in shown.items()}
        return {"ploidy": self.ploidy, "autosomes": self.autosomes and int(self.autosomes), **given}
