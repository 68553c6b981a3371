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


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    try:
        with (gzip.open if path.suffix.lower() in (".gz", ".bgz") else open)(path, "rb") as file:
            yield file  # type: ignore[misc]
    except (EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
        yield text
