"""The arrays of a scan's store."""

from dataclasses import replace

import numpy as np
from numcodecs import Blosc

from ..deploy import Variable

KIND = "scan"
CONVENTIONS = (
    "Genotype fitnesses are 1, 1 + s/2 and 1 + s. Positive s means that effect_allele rises toward the present. "
    "N counts diploid individuals. Dates are years before 1950. Generations count back from the present, "
    "and s at generation g acts between g + 1 and g."
)

# SITES and RESULTS are the columns of the snps table, in order.
SITES = {
    "chrom": Variable(("snp",), str),
    "pos": Variable(("snp",), np.int64),
    **{name: Variable(("snp",), str) for name in ("id", "other_allele", "effect_allele")},
    "n": Variable(("snp",), np.int32),
    "freq": Variable(("snp",), np.float32),
}
RESULTS = {
    **{name: Variable(("snp",), np.float32) for name in ("s_mean", "s_rms", "lr")},
    **{name: Variable(("snp",), np.float64) for name in ("p", "neg_log10_p")},
    "status": Variable(("snp",), str),
    "at_bound": Variable(("snp",), bool),
}
SERIES = {
    **{
        name: Variable(("snp", "sampled_generation"), np.int32, compressor=Blosc("lz4", 5, Blosc.BITSHUFFLE))
        for name in ("sample_size", "count")
    },
    "s": Variable(("snp", "generation"), np.float32, compressor=Blosc("lz4", 5, Blosc.SHUFFLE)),
    "initial_freq": Variable(("snp",), np.float32),
}
SHUFFLED = {
    f"shuffled_{name}": replace(variable, dimensions=("permutation", "snp")) for name, variable in RESULTS.items()
}
