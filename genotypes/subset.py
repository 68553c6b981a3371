"""Convert some of an input's variants.

A first pass reads everything, since ploidy must be decided from the whole input and not from a region where a diploid
may be homozygous. It also notes the chosen rows, and the second pass reads only the blocks that have any.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block
from .blocks import Layout, join
from .site_choice import NOT_CHOSEN, NOT_TRANSVERSION, SiteChoice
from .source import Batch, Read, Segment
from .store import by_chunk


def survey_block(choice: SiteChoice, layout: Layout, batch: Batch) -> Block:
    """A block's evidence of ploidy. Its result has the chosen rows, and how many others there are by reason."""
    contig = layout.codes(batch)
    placed = choice.chosen(layout.contigs, contig, batch.pos, batch.id)
    kept = placed & ~choice.off_alleles(batch.alleles[:, 0], batch.alleles[:, 1])
    dropped = {NOT_CHOSEN: int((~placed).sum()), NOT_TRANSVERSION: int((placed & ~kept).sum())}
    return Block(layout.evidence(batch, contig), {"rows": np.flatnonzero(kept).tolist(), "dropped": dropped})


def _read(
    read: Read, rows: NDArray, first: int, size: int, ranges: Sequence[range], columns: NDArray
) -> Iterator[Batch]:
    """Ranges of the chosen `rows`, which are numbered from `first`, reading at most `size` of the file's at once."""
    wanted = [rows[span.start - first : span.stop - first] for span in ranges]
    pieces = [by_chunk(own, size) for own in wanted]
    batches = read([range(piece[0], piece[-1] + 1) for piece in chain(*pieces)], columns)
    for own in pieces:
        yield join([next(batches).take(piece - piece[0]) for piece in own])


def _restrict(segment: Segment, rows: NDArray, size: int) -> Segment:
    def reader(span: range) -> Read:
        own = rows[span.start : span.stop]
        return partial(_read, segment.reader(range(own[0], own[-1] + 1)), own, span.start, size)

    return segment._replace(length=len(rows), reader=reader)


def chosen_segments(
    segments: Sequence[tuple[Segment, NDArray]], surveys: Sequence[dict], size: int
) -> list[tuple[Segment, NDArray]]:
    """Segments of the rows that the first pass chose, in blocks of `size`."""
    rows = np.concatenate([np.array(found["rows"], np.int64) + block * size for block, found in enumerate(surveys)])
    starts, chosen = [0, *accumulate(segment.length for segment, _ in segments)], []
    for (segment, columns), (start, stop) in zip(segments, pairwise(starts), strict=True):
        own = rows[slice(*np.searchsorted(rows, [start, stop]))] - start
        # A file that can be read from anywhere is cut up, so that no reader spans the gaps.
        parts = by_chunk(own, size) if segment.seekable else [own]
        chosen += [(_restrict(segment, part, size), columns) for part in parts if len(part)]
    return chosen
