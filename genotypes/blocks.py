"""Cut the segments of one or more genotype files into the store's blocks."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block, Task
from .ploidy import evidence
from .source import Batch, Read, Segment


class _Part(NamedTuple):
    """The rows of the whole input that a task takes from one segment, whose first row is `origin`."""

    rows: range
    origin: int
    read: Read
    columns: NDArray


def _overlap(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def _widened(batch: Batch, alleles: int) -> Batch:
    return batch._replace(
        alleles=np.pad(batch.alleles, ((0, 0), (0, alleles - batch.alleles.shape[1])), constant_values="")
    )


def join(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return Batch._make(None if parts[0] is None else np.concatenate(parts) for parts in zip(*batches, strict=True))


class Layout(NamedTuple):
    """What all the blocks of a store share."""

    size: int  # variants to a block
    contigs: list[str]
    autosomal: NDArray  # [contig]
    alleles: int

    def codes(self, batch: Batch) -> NDArray:
        index = {name: code for code, name in enumerate(self.contigs)}
        return np.array([index[name] for name in batch.chrom.tolist()])

    def evidence(self, batch: Batch, contig: NDArray) -> dict[str, NDArray]:
        return {"block_ploidy_evidence": evidence(batch.calls, batch.likelihoods, self.autosomal[contig])}


def store_block(layout: Layout, batch: Batch, *, with_evidence: bool) -> Block:
    contig = layout.codes(batch)
    arrays = {
        "variant_contig": contig,
        "variant_position": batch.pos,
        "variant_id": batch.id,
        "variant_allele": batch.alleles,
        "variant_polyploid": batch.polyploid,
        "call_genotype": batch.calls,
    }
    if batch.likelihoods is not None:
        arrays["call_GL"] = batch.likelihoods
    return Block(arrays | (layout.evidence(batch, contig) if with_evidence else {}))


Make = Callable[[Layout, Batch], Block]


def _convert(parts: list[_Part], layout: Layout, make: Make, wanted: list[int]) -> Iterator[Block]:
    spans = [range(number * layout.size, (number + 1) * layout.size) for number in wanted]

    def read(part: _Part) -> Iterator[Batch]:
        shared = filter(None, (_overlap(span, part.rows) for span in spans))
        if ranges := [range(rows.start - part.origin, rows.stop - part.origin) for rows in shared]:
            yield from part.read(ranges, part.columns)

    batches = chain.from_iterable(map(read, parts))
    for span in spans:
        yield make(
            layout, join([_widened(next(batches), layout.alleles) for part in parts if _overlap(span, part.rows)])
        )


def conversion_tasks(segments: Sequence[tuple[Segment, NDArray]], layout: Layout, make: Make) -> list[Task]:
    """Tasks for segments and their sample columns: one a block, but one for all the blocks that begin in a stream."""
    size, starts = layout.size, [0, *accumulate(segment.length for segment, _ in segments)]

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
        tasks.append(Task(blocks, partial(_convert, parts, layout, make)))
    return tasks
