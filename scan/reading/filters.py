"""Which SNPs are fitted."""

import numpy as np
from numpy.typing import NDArray

from ...genotypes.site_choice import NOT_AUTOSOMAL, NOT_TRANSVERSION
from ..options import Options
from .counts import MULTIALLELIC, POLYPLOID, Counts, Sites, first_failed

OK = "ok"
# In the order that they are tried; a SNP's status is the first that applies.
REASONS = {
    NOT_AUTOSOMAL: "not on an autosome (see --chromosomes)",
    MULTIALLELIC: "more than two alleles",
    POLYPLOID: "some sample has more than two copies",
    NOT_TRANSVERSION: "not a transversion",
    "low_maf": "minor allele rarer than --min-maf",
    "high_missing": "missing in more than --max-missing of samples",
    "monomorphic_ancient": "monomorphic among ancient samples",
    "one_generation": "called in only one generation",
    "not_converged": "the fit did not converge",
}


def is_one_generation(counts: Counts) -> NDArray:
    return np.count_nonzero(counts.sample_size, axis=1) < 2


def filter_status(sites: Sites, counts: Counts, generations: NDArray, options: Options) -> NDArray:
    """Each SNP's status before fitting."""
    n, d = counts.totals()
    ancient_n, ancient_d = counts.totals(slice(np.count_nonzero(generations)))
    failed = {
        "low_maf": (n > 0) & (np.minimum(d, n - d) / np.maximum(n, 1) < options.min_maf),
        "high_missing": (n == 0) | (counts.missing > options.max_missing),
        "monomorphic_ancient": np.minimum(ancient_d, ancient_n - ancient_d) < 0.5,
        "one_generation": is_one_generation(counts),
    }
    return np.where(sites.excluded == "", first_failed(failed, OK), sites.excluded)
