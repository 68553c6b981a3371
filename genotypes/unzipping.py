"""Gzipped EIGENSTRAT and PLINK files, which workers can read in pieces only once they are plain."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from .source import Source
from .text import open_bytes, plain_path


def _plain_copy(path: Path, folder: Path) -> Path:
    if plain_path(path) == path:
        return path
    folder.mkdir(parents=True, exist_ok=True)
    with open_bytes(path) as packed, (plain := folder / plain_path(path).name).open("wb") as file:
        shutil.copyfileobj(packed, file, 2**20)
    return plain


@contextmanager
def unzipped(sources: Sequence[Source], folder: Path) -> Iterator[list[Source]]:
    """The same sources, reading from copies in this folder, which is removed afterwards."""
    copies = [copy(source) for source in sources]
    try:
        for number, source in enumerate(copies):
            if source.needs_plain_files:
                source.files = [_plain_copy(path, folder / str(number)) for path in source.files]
        yield copies
    finally:
        shutil.rmtree(folder, ignore_errors=True)
