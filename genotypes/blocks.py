"""Cut the segments of one or more genotype files into the store's blocks."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block, Task
from .ploidy import autosomal, evidence
from .source import Batch, Read, Segment


class _Part(NamedTuple):
    """The rows of the whole input that a task takes from one segment, whose first row is `origin`."""

    rows: range
    origin: int
    read: Read
    columns: NDArray


def _overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _block(batches: list[Batch], contigs: list[str], alleles: int) -> Block:
    padded = [
        batch._replace(
            alleles=np.pad(batch.alleles, ((0, 0), (0, alleles - batch.alleles.shape[1])), constant_values="")
        )
        for batch in batches
    ]
    batch = padded[0] if len(padded) == 1 else Batch(*map(np.concatenate, zip(*padded, strict=True)))
    index = {name: code for code, name in enumerate(contigs)}
    contig = np.array([index[name] for name in batch.chrom.tolist()])
    arrays = {
        "variant_contig": contig,
        "variant_position": batch.pos,
        "variant_id": batch.id,
        "variant_allele": batch.alleles,
        "call_genotype": batch.calls,
        "block_ploidy_evidence": evidence(batch.calls, autosomal(contigs)[contig]),
    }
    return Block(arrays)


def _convert(parts: list[_Part], size: int, contigs: list[str], alleles: int, wanted: list[int]) -> Iterator[Block]:
    spans = [range(number * size, (number + 1) * size) for number in wanted]

    def read(part: _Part) -> Iterator[Batch]:
        shared = filter(None, (_overlap(span, part.rows) for span in spans))
        if ranges := [range(rows.start - part.origin, rows.stop - part.origin) for rows in shared]:
            yield from part.read(ranges, part.columns)

    batches = chain.from_iterable(map(read, parts))
    for span in spans:
        pieces = [next(batches) for part in parts if _overlap(span, part.rows)]
        yield _block(pieces, contigs, alleles)


def conversion_tasks(
    segments: Sequence[tuple[Segment, NDArray]], size: int, contigs: list[str], alleles: int
) -> list[Task]:
    """Tasks for segments and their sample columns: one a block, but one for all the blocks that begin in a stream."""
    starts = [0, *accumulate(segment.length for segment, _ in segments)]

    def owner(block: int) -> tuple[int, int | None]:
        index = bisect_right(starts, block * size) - 1
        return index, block if segments[index][0].seekable else None

    tasks = []
    for (first, _), group in groupby(range(-(-starts[-1] // size)), owner):
        blocks = list(group)
        span, parts = range(blocks[0] * size, (blocks[-1] + 1) * size), []
        for index in range(first, min(bisect_right(starts, span.stop - 1), len(segments))):
            (segment, columns), origin = segments[index], starts[index]
            if rows := _overlap(span, range(origin, starts[index + 1])):
                parts.append(
                    _Part(rows, origin, segment.reader(range(rows.start - origin, rows.stop - origin)), columns)
                )
        tasks.append(Task(blocks, partial(_convert, parts, size, contigs, alleles)))
    return tasks
