"""What every genotype reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..deploy.errors import InputError
from .packed import as_calls, as_pairs
from .reading import READ_ERROR
from .text import plain_path

MISSING, NO_ALLELE = -1, -2
# As many as fit in a byte in BCF's coding. A variant with more keeps its row, with no calls.
MOST_ALLELES = 63


class Batch(NamedTuple):
    """Consecutive variants."""

    chrom: NDArray
    pos: NDArray
    id: NDArray
    alleles: NDArray  # [variant, allele], padded with ""; the reference allele is first
    calls: NDArray  # int8 [variant, sample, 2]: allele numbers, MISSING, or NO_ALLELE after a haploid call
    polyploid: NDArray  # [variant]: some call has more than two alleles, and so all are MISSING
    likelihoods: NDArray | None = None  # float32 [variant, sample, 3]: see likelihoods.py

    def take(self, rows: NDArray) -> "Batch":
        return Batch._make(None if values is None else values[rows] for values in self)

    def of_samples(self, columns: NDArray) -> "Batch":
        likelihoods = None if self.likelihoods is None else self.likelihoods.take(columns, axis=1)
        return self._replace(calls=as_calls(as_pairs(self.calls).take(columns, axis=1)), likelihoods=likelihoods)


class Field(NamedTuple):
    """Which of a file's values are read for each call."""

    name: str = "GT"
    masked: bool = False  # a call that is missing in GT is missing, whatever this field says
    read_error: float = READ_ERROR  # for AD


# Given ascending ranges of a segment's rows and the wanted sample columns, yields a batch for each range.
Read = Callable[[Sequence[range], NDArray], Iterator[Batch]]


class Segment(NamedTuple):
    """A run of a file's variants."""

    length: int
    contigs: list[str]
    alleles: int  # the most that a variant has
    seekable: bool  # or else it can be read only from its start
    reader: Callable[[range], Read]  # for rows within this range; what it returns is sent to a worker


class Source(ABC):
    """A genotype file, with its companions."""

    files: list[Path]
    sample_ids: list[str]
    needs_plain_files = False  # because it seeks within them
    survey_plan: Any = None  # kept as JSON
    sexes: list[str] | None = None
    sample_table: Path | None = None  # one that comes with the genotypes
    fields: Sequence[str] = ("GT",)  # those that it has
    field = Field()  # the one to read, which a conversion sets

    def best_field(self) -> Field:
        return Field(self.fields[0])

    def content(self, columns: NDArray) -> list[Path | str]:
        """The files or digests that decide what is read for these samples."""
        return list(self.files)

    def surveys(self, plan: Any) -> list[Callable[[], Any]]:
        """Passes over the file, slow enough to belong on workers, whose results `segments` needs."""
        return []

    @abstractmethod
    def segments(self, surveys: list[Any]) -> list[Segment]: ...


def companion(path: Path, *suffixes: str) -> Path:
    """The file beside `path` that has one of these suffixes, gzipped or not."""
    plain = plain_path(path)
    for packing, suffix in product(("", ".gz"), suffixes):
        for candidate in (plain.with_suffix(suffix + packing), plain.with_suffix(suffix.upper() + packing)):
            if candidate.exists():
                return candidate
    raise InputError(f"{path} needs {plain.with_suffix(suffixes[0]).name} beside it")


def check_size(path: Path, least: int, most: int, variants: int, samples: int) -> None:
    if not least <= (size := path.stat().st_size) <= most:
        problem = "is truncated, or is not" if size < least else "is too long to be"
        raise InputError(
            f"{path} {problem} the file that its companions describe: "
            f"{variants:,} SNPs by {samples:,} samples take {least:,} bytes, and it has {size:,}"
        )
