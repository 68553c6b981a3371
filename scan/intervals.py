"""Named stretches of the genome, such as genes, from BED, GTF, GFF3 or PLINK glist files."""

import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..deploy.errors import InputError
from ..genotypes.text import open_text
from .places import plain_chromosomes

# The attributes that may name a gene in GTF or GFF3, best first.
_NAMES = [re.compile(rf'(?:^|;)\s*{key}[ =]"?([^";]+)') for key in ("gene_name", "Name", "gene", "gene_id", "ID")]
_ROW = re.compile(r"""[\s,;"]+""")
_TITLE_LINES = 10


def _rows(lines: Iterable[str], path: Path) -> Iterator[tuple[str, int, int, str]]:
    is_bed, titles, started = ".bed" in path.name.lower(), 0, False
    for number, line in enumerate(lines, 1):
        fields = line.split("\t")
        if len(fields) == 9 and fields[3].isdigit() and fields[4].isdigit() and not fields[2].isdigit():
            # Some files have no rows for whole genes.
            if fields[2] in ("gene", "transcript") or (fields[2] == "exon" and "gene_id" in fields[8]):
                name = next(filter(None, (pattern.search(fields[8]) for pattern in _NAMES)), None)
                yield fields[0], int(fields[3]), int(fields[4]), name[1].strip() if name else ""
            continue
        fields = _ROW.split(line.strip('\n\r\t ",;'))
        if len(fields) >= 3 and fields[1].isdigit() and fields[2].isdigit():
            started = True
            yield fields[0], int(fields[1]) + is_bed, int(fields[2]), "".join(fields[3:4])
        elif fields[0] and not line.startswith(("#", "track", "browser")):
            titles += 1
            if started or titles > _TITLE_LINES:
                raise InputError(
                    f"{path}, line {number}: expected BED, GTF or a PLINK gene list (chrom start end name)"
                )


def read_intervals(path: str | PathLike) -> pd.DataFrame:
    """The columns chrom (plain), start, end (from 1, inclusive) and name."""
    with open_text(Path(path)) as file:
        rows = pd.DataFrame(_rows(file, Path(path)), columns=["chrom", "start", "end", "name"])
    if rows.empty:
        raise InputError(f"{path} has no rows of BED, GTF or a PLINK gene list (chrom start end name)")
    rows["chrom"] = np.asarray(plain_chromosomes(rows["chrom"]))
    rows["name"] = rows["name"].mask(rows["name"] == "", rows["chrom"] + ":" + rows["start"].astype("str"))
    return rows.sort_values(["chrom", "start"], ignore_index=True)
