"""What a scan learns from a few of its SNPs before it fits them all: the typical design, and on request N."""

import logging
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..deploy import Cluster, InputError, Output, block_tasks, run_stage
from .blocks import pilot_block
from .calibration.learning import LEAST_DRIFT_RATIO, Null
from .kernel.directions import find_directions
from .options import NE_RANGE, Options
from .places import BACKGROUND, is_background
from .reading.covariate_sums import CovariateSums
from .reading.filters import OK, filter_status
from .reading.inputs import Blocks
from .store import Model

log = logging.getLogger(__name__)

_MOST_PILOTS = 4


def _spread(snps: int, pieces: int, width: int) -> list[slice]:
    """Evenly spaced runs of rows, which do not overlap."""
    edges = np.linspace(0, snps, min(pieces, -(-snps // width)) + 1).astype(int).tolist()
    return [slice(start, min(start + width, stop)) for start, stop in pairwise(edges)]


def _survey(blocks: Blocks, generations: NDArray, options: Options) -> tuple[NDArray, CovariateSums | None, float]:
    """The mean sample sizes and covariate sums of SNPs that pass the filters, and the share that do."""
    total, sums, passed, seen = np.zeros(len(generations)), [], 0, 0
    for source in map(blocks.block, _spread(blocks.snps, 5, 512)):
        sites, counts = source.sites(), source.counts()
        ok = filter_status(sites, counts, generations, options) == OK
        total, passed, seen = total + counts.sample_size[ok].sum(axis=0), passed + ok.sum(), seen + len(ok)
        sums += [[x[ok].sum(axis=0) for x in counts.covariates]] if counts.covariates else []
    typical = CovariateSums(*(np.sum(x, axis=0) / (passed + 1) for x in zip(*sums, strict=True))) if sums else None
    # One allele more, so that no sampled generation is missed.
    return (total + 1) / (passed + 1), typical, (passed + 1) / (seen + 1)


def _drift_ratio(cluster: Cluster, output: Output, stage: str, sources: list, model: Model) -> float:
    pieces = run_stage(cluster, output, stage, block_tasks([partial(pilot_block, model, x) for x in sources]))
    snps = {name: np.array([value for piece in pieces for value in piece[name]]) for name in pieces[0]}
    if not is_background(snps["chrom"], snps["pos"]):
        raise InputError(f"--ne estimate needs a background of {BACKGROUND}; give a number instead")
    return Null.of_background(snps, model.directions).drift_ratio()


def choose_model(
    cluster: Cluster, output: Output, blocks: Blocks, generations: NDArray, ne: NDArray, options: Options
) -> Model:
    """With `--ne estimate`, `ne` is only where the search starts."""
    sample_size, sums, passing = _survey(blocks, generations, options)
    covariates = tuple(blocks.covariates.names) if blocks.covariates else ()

    def model(ne: NDArray) -> Model:
        directions = find_directions(sample_size, generations, ne, options.log10_lambda, sums)
        return Model(generations, ne, options, directions, covariates, blocks.fractional)

    if options.estimates_ne:
        sources = [blocks.block(rows) for rows in _spread(blocks.snps, 64, min(int(1024 / passing), 2**15))]
        for number in range(1, _MOST_PILOTS + 1):
            ratio = _drift_ratio(cluster, output, f"estimate-{number}", sources, model(ne))
            ne = np.full(len(ne), np.clip(float(f"{ne[0] / ratio:.3g}"), *NE_RANGE))
            # The estimate hardly depends on the N that it was made with, unless that was far out.
            if 0.5 < ratio < 2 or ratio <= LEAST_DRIFT_RATIO:
                break
        log.info("Fitting with N = %s", f"{ne[0]:,.0f}")
    return model(ne)
