"""The single files that commands write for users: tables, figures and pages."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

FIGURE_FORMATS = ("png", "pdf", "svg")
FIGURE_SUFFIXES = tuple(f".{name}" for name in FIGURE_FORMATS)
# The separator that each suffix of a text table stands for.
SEPARATORS = {
    suffix + packing: separator
    for suffix, separator in {".tsv": "\t", ".txt": "\t", ".csv": ","}.items()
    for packing in ("", ".gz")
}


def check_folder_of(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")


def output_suffix(path: Path, suffixes: Collection[str]) -> str:
    """Which of these a file that is to be written has."""
    suffix = next(filter(path.name.lower().endswith, suffixes), None)
    if suffix is None:
        raise InputError(f"{path} must end in one of {', '.join(suffixes)}")
    check_folder_of(path)
    return suffix


@contextmanager
def whole_or_not_at_all(path: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """A file to write, with the same suffix, which then takes the place of `path`."""
    unfinished = path.with_name(f".{path.name}.partial{output_suffix(path, suffixes)}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
