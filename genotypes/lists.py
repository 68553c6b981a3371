"""Files that list samples."""

import re
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from ..deploy.errors import InputError
from .text import open_text
from .workbook import is_workbook, read_sheets


def read_names(path: Path, known: Collection[str]) -> list[str]:
    """The names in a file's first column or, as in PLINK's lists, its second if that has at least as many `known`."""
    with ExitStack() as stack:
        files = read_sheets(path).values() if is_workbook(path) else [stack.enter_context(open_text(path))]
        lines = [line.strip() for file in files for line in file]
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not UTF-8 text")
    names = set(known)
    rows = [[line] if line in names else re.split(r" *[\t,;] *| +", line) for line in lines]
    second, first = ([row[:place][-1].strip(' "') for row in rows] for place in (2, 1))
    return max(second, first, key=lambda column: len(names.intersection(column)))
