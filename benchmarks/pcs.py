"""--pcs 10 on three mixing sources, with as many samples as AADR and coverage as uneven.

python -m benchmarks.pcs [--workers N]
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import measure, show
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster, open_store
from paleosweep.genotypes import convert
from tests.admixture import Admixed
from tests.commands import PALEOSWEEP

# No more SNPs than this are used, so a larger store takes no longer.
SAMPLES, SNPS, BATCH = 17_000, 256_000, 500


def release(folder: Path, cluster: Cluster) -> None:
    cohort, random = Admixed.of(SAMPLES), np.random.default_rng(0)
    # Older samples have fewer calls.
    rate = np.maximum(random.beta(0.6 + 0.6 * cohort.times / cohort.times[-1], 1), 0.005)
    cohort.missing = 1 - rate[:, None]
    cohort.write(folder, SNPS, (cohort.alleles(random, BATCH)[:2] for _ in range(SNPS // BATCH)))
    convert(folder / "g.geno", samples=folder / "g.tsv", out=folder / "data.zarr", cluster=cluster)
    command = [*PALEOSWEEP, "scan", folder / "data.zarr", "--region", "22", "--permutations", 0]
    costs = [{"--pcs": k} | measure(*command, "--pcs", k, "--out", folder / f"{k}.zarr")._asdict() for k in (0, 10)]
    show("A scan of one short chromosome, with PCs from the whole genome", pd.DataFrame(costs))
    found = open_store(folder / "10.zarr" / "pcs.zarr")
    design = np.c_[np.ones(SAMPLES), found["axis"]]
    error = (cohort.ancestry - design @ np.linalg.lstsq(design, cohort.ancestry)[0]).std(axis=1)
    bins = pd.cut(rate, [0, 0.02, 0.1, 0.5, 1])
    errors = pd.Series(error**2).groupby(bins).agg(samples="size", rms_error=lambda x: x.mean() ** 0.5)
    show(f"Signals {np.round(found.attrs['signal'], 2)}; proportions from the axes, by call rate", errors.reset_index())


if __name__ == "__main__":
    run_parts(__doc__, release)
