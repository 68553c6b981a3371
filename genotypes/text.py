"""Open users' files, gzipped or not."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ..deploy.errors import InputError


def plain_path(path: Path) -> Path:
    """Without any suffix that marks it as gzipped."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".bgz") else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with (open if plain_path(path) == path else gzip.open)(path, "rb") as file:
            yield file  # type: ignore[misc]
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
        yield text
