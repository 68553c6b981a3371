"""What a worker does for `inspect`."""

import time
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..deploy import Block, Variable
from .blocks import fit_counts
from .options import Options
from .reading.counts import CountBlock
from .reading.filters import OK, filter_status
from .reading.genotype_block import GenotypeBlock
from .store import Model

_TYPES = {"chrom": str, "pos": np.int64, "id": str, "n": np.int32, "freq": np.float32, "missing": np.float32}
SNP_COLUMNS = {name: Variable(("snp",), dtype) for name, dtype in (_TYPES | {"status": str}).items()}


def tally_block(source: CountBlock, generations: NDArray, options: Options) -> Block:
    start = time.process_time()
    sites, counts = source.sites(), source.counts()
    status, (n, d) = filter_status(sites, counts, generations, options), counts.totals()
    result = {
        "seconds": time.process_time() - start,
        "alleles": counts.sample_size[status == OK].sum(axis=0).tolist(),
        "calls": source.calls_by_sample().tolist() if isinstance(source, GenotypeBlock) else [],
    }
    found = {"n": np.rint(n), "freq": d / np.where(n, n, np.nan), "missing": counts.missing, "status": status}
    return Block({"chrom": sites.chrom, "pos": sites.pos, "id": sites.id, **found}, result)


def time_fits(model: Model, source: CountBlock, rows: NDArray) -> Block:
    """The result is the CPU seconds for one of these SNPs of a block, once the fitter is compiled."""
    n, d, _, covariates = source.counts()
    fit = partial(fit_counts, model, n[rows], d[rows], covariates and covariates.take(rows))
    fit()
    start = time.process_time()
    fit()
    return Block({}, (time.process_time() - start) / len(rows))
