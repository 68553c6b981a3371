"""PoPoolation's sync files: chromosome, position, reference base, and then each pool's reads as A:T:C:G:N:deletion."""

import re
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...genotypes.reading import Reading
from ...genotypes.site_choice import SiteChoice
from ...genotypes.text import open_text
from ..timeline import column_generations
from .count_table import CountTable
from .counts import MULTIALLELIC, judged_sites

_BASES = np.array(list("ATCG"), object)
# Masked sites have dots for numbers.
_POOL = r"[ \t,;]+(?:\d{1,7}|\.)(?::(?:\d{1,7}|\.)){5}"
_SITE = r" *([^\s,;]+)[ \t,;]+(\d{1,15})[ \t,;]+([^\s,;]+)"
_AS_NUMBERS = str.maketrans(":,;.", "   0")
_LINES_AT_ONCE = 2**16
# Sequencing errors give most sites a few reads of a third base.
_THIRD_SHARE, _THIRD_READS = 0.05, 2


def is_sync(line: str) -> bool:
    return bool(re.match(_SITE + _POOL, line))


def _pieces(path: Path) -> Iterator[tuple[NDArray, NDArray]]:
    """Some lines' sites [line, 3] and reads [line, pool, base]."""
    with open_text(path) as file:
        filled = (entry for entry in enumerate(file, 1) if entry[1].strip(" \t,;\n")[:1] not in "#")
        lines, pools = dropwhile(lambda entry: not re.search(_POOL, entry[1]), filled), 0
        while piece := list(islice(lines, _LINES_AT_ONCE)):
            pools = pools or len(re.findall(_POOL, piece[0][1]))
            whole, cells = re.compile(rf"{_SITE}((?:{_POOL}){{{pools}}})[\s,;]*").fullmatch, []
            for number, line in piece:
                if not (found := whole(line)):
                    raise InputError(f"{path}, line {number}: expected a site and {pools} pools like 0:79:0:3:0:0")
                cells.append(found.groups())
            sites = np.array(cells, object)
            reads = np.fromstring("".join(sites[:, 3]).translate(_AS_NUMBERS), np.int32, sep=" ")
            yield sites[:, :3].copy(), reads.reshape(len(piece), pools, 6)[..., :4]


def _two_alleles(reference: NDArray, reads: NDArray) -> tuple[NDArray, ...]:
    """The other and the effect allele, n and count [line, pool], and whether a third allele is common.

    The two are the commonest bases. The effect allele is the one that is not the reference, or else the rarer.
    """
    totals, is_reference = reads.sum(axis=1), pd.Series(reference).str.upper().to_numpy(object)[:, None] == _BASES
    order = np.argsort(-(totals + 0.5 * is_reference), axis=1, kind="stable")
    rows = np.arange(len(reads))
    other, effect = np.where(is_reference[rows, order[:, 1]], order.T[1::-1], order.T[:2])
    third = totals[rows, order[:, 2]]
    many = (third > _THIRD_READS) & (third > _THIRD_SHARE * totals.sum(axis=1))
    count = reads[rows, :, effect]
    return _BASES[other], _BASES[effect], reads[rows, :, other] + count, count, many


def read_sync(path: Path, reading: Reading, choice: SiteChoice) -> CountTable:
    parts, generations = [], np.empty(0)
    for sites, reads in _pieces(path):
        columns, generations = column_generations(reading, reads.shape[1], path)
        parts.append((sites[:, 0], sites[:, 1].astype(np.int64), *_two_alleles(sites[:, 2], reads[:, columns])))
    if not parts:
        raise InputError(f"{path} has no sites")
    chrom, pos, other, effect, n, count, many = map(np.concatenate, zip(*parts, strict=True))
    contig, contigs = pd.factorize(chrom)
    ids = np.array([f"{name}:{at}" for name, at in zip(chrom, pos.tolist(), strict=True)], object)
    named = judged_sites(choice, contigs, contig, pos, ids, other, effect, **{MULTIALLELIC: many})
    return CountTable.of_columns(path, named, choice, generations, n, count)
