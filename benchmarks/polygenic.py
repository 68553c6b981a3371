"""The polygenic test on a neutral msprime genome: null traits with and without linkage, and planted ones.

python -m benchmarks.polygenic [TRAITS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.calibration import fitted, scanned
from benchmarks.common import show
from benchmarks.designs import british, write_coalescent_genome
from paleosweep.deploy import open_cluster, open_store
from paleosweep.scan import polygenic, scan, simulate
from paleosweep.scan.simulating.simulation import wright_fisher
from tests.gwas import write_gwas


def null_traits(folder: Path, traits: int) -> None:
    """Marginal effects carry a trait's causal ones to every SNP in linkage with them."""
    write_coalescent_genome(folder, seed=0, chromosomes=60)
    with open_cluster(workers=1) as cluster:
        run, _ = scanned(folder, cluster)
    snps, random, rows = fitted(run), np.random.default_rng(0), []
    calls = open_store(run / "genotypes.zarr")["call_genotype"].to_numpy()[snps.index, :, 0].astype(np.float32)
    calls[calls < 0] = np.nan
    standard = np.nan_to_num(stats.zscore(calls, axis=1, nan_policy="omit")) / np.sqrt(calls.shape[1])
    for name, causal_snps in {"few causal SNPs": 60, "many": 600}.items():
        files = []
        for number in range(traits):
            z = random.normal(size=len(snps))
            for row in random.choice(len(snps), causal_snps):
                near = slice(max(row - 100, 0), row + 100)
                z[near] += random.laplace(0, 8) * (standard[near] @ standard[row])
            files.append(write_gwas(folder / f"{number}.tsv", snps[abs(z) > 3], z[abs(z) > 3]))
        tests = polygenic(run, files)
        for column in ("p", "p_correlation"):
            below = {f"below {level}": (tests[column] < level).mean() for level in (0.5, 0.05, 0.01)}
            uniform = stats.kstest(tests[column], "uniform").pvalue
            rows.append({"trait": name, "SNPs": tests["snps"].mean(), "": column, **below, "KS P": uniform})
    show(f"{traits} null traits", pd.DataFrame(rows))


def planted_trait(folder: Path, snps: int = 500) -> None:
    """Each SNP's s is proportional to its effect, with a standard deviation of 0.003."""
    random, design = np.random.default_rng(0), british()
    z = random.choice([-1, 1], snps) * (4 + random.exponential(3, snps))
    paths = wright_fisher(random, random.uniform(0.1, 0.9, snps), 0.003 * z / z.std(), np.full(154, 10_000))
    simulate(out=folder / "c.tsv", snps=snps, design=design, initial_freq=0.5)
    counts = pd.read_csv(folder / "c.tsv", sep="\t")
    counts.assign(count=design.sample(random, paths.T)[1].ravel()).to_csv(folder / "c.tsv", sep="\t", index=False)
    scan(folder / "c.tsv", out=folder / "planted", permutations=0, workers=1)
    found = fitted(folder / "planted")
    swaps = {"as written": False, "half swapped": random.random(len(found)) < 0.5}
    files = {name: write_gwas(folder / f"{name}.tsv", found, z[found.index], swap=swap) for name, swap in swaps.items()}
    show("A planted trait", polygenic(folder / "planted", files))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        planted_trait(Path(scratch))
        null_traits(Path(scratch), *map(int, sys.argv[1:] or [500]))
