"""Scans of 1x reads with 1% error, by likelihoods and by the other ways to use them.

python -m benchmarks.likelihoods [selected] [neutral] [admixed] [cost] [--workers N]
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration import rates
from benchmarks.common import measure, show
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster
from paleosweep.genotypes import convert
from paleosweep.scan import export, scan
from paleosweep.scan.simulating.simulation import spread_over_genome, wright_fisher
from tests import files, reads
from tests.admixture import Admixed
from tests.commands import PALEOSWEEP

SAMPLES, GENERATIONS = 600, 150
TIMES = np.linspace(0, GENERATIONS, SAMPLES).round().astype(int)


def sites_of(snps: int) -> pd.DataFrame:
    return spread_over_genome(snps).assign(ref="A", alt="C").astype({"chrom": str})


def write_inputs(folder: Path, snps: int, s: float, start: tuple[float, float]) -> dict[str, tuple[Path, dict]]:
    """Each way to scan one simulated cohort: its file and options."""
    random, ids = np.random.default_rng(snps), files.sample_ids(SAMPLES)
    frequency = wright_fisher(random, random.uniform(*start, snps), s, np.full(GENERATIONS, 10_000))
    genotypes, sites = random.binomial(2, frequency[TIMES].T), sites_of(snps)
    reference, alternate = reads.sequence(random, genotypes)
    depth = reference + alternate
    one_read = np.where(depth, 2 * (random.random(depth.shape) * depth < alternate), -1)
    files.write_samples(folder / "g.tsv", 29 * (GENERATIONS - TIMES))
    vcf = files.write_vcf(folder / "reads.vcf", sites, ids, reads.cells("GT:PL", reference, alternate), "GT:PL")
    return {
        "true genotypes": (files.write_genotypes(folder / "true", "geno", genotypes, sites), {}),
        "likelihoods": (vcf, {}),
        "a random read": (files.write_genotypes(folder / "random", "geno", one_read, sites), {}),
        "best-guess calls": (vcf, {"field": "GT", "ploidy": "diploid"}),
    }


def scans(folder: Path, cluster: Cluster, inputs: dict[str, tuple[Path, dict]], **common: object) -> dict:
    found, run = {}, folder / "run.zarr"
    for name, (path, options) in inputs.items():
        shutil.rmtree(run, ignore_errors=True)
        scan(path, samples=folder / "g.tsv", out=run, permutations=0, cluster=cluster, **options, **common)
        found[name] = export(run, "snps").dropna(subset="p")
    return found


def selected(folder: Path, cluster: Cluster) -> None:
    rows = []
    for s, start in ((0.02, (0.1, 0.5)), (-0.01, (0.3, 0.9)), (0.05, (0.02, 0.1))):
        found = scans(folder, cluster, write_inputs(folder, 4000, s, start), min_maf=0)
        exact = found["true genotypes"]["s_mean"].mean()
        for name, snps in found.items():
            bias = {
                f"bias against {x}, %": 100 * (snps["s_mean"].mean() / y - 1) for x, y in (("s", s), ("true", exact))
            }
            rows.append({"s": s, "input": name, **bias, "mean lr": snps["lr"].mean()})
    show("Constant selection", pd.DataFrame(rows))


def show_rates(title: str, found: dict[str, pd.DataFrame]) -> None:
    rows = [
        {"input": name, "column": column, "SNPs": len(snps), **rates(snps[column])}
        for name, snps in found.items()
        for column in ("p", "p_model")
    ]
    show(f"{title}: neutral SNPs below each level, over the nominal rate", pd.DataFrame(rows))


def neutral(folder: Path, cluster: Cluster) -> None:
    show_rates("One population", scans(folder, cluster, write_inputs(folder, 100_000, 0, (0.05, 0.95))))


def cost(folder: Path, _: Cluster) -> None:
    vcf, rows = write_inputs(folder, 50_000, 0, (0.05, 0.95))["likelihoods"][0], []
    for field in ("GT", "PL"):
        store, table = folder / f"{field}.zarr", folder / "g.tsv"
        converting = measure(*PALEOSWEEP, "convert", vcf, "--samples", table, "--field", field, "--out", store)
        scanning = measure(*PALEOSWEEP, "scan", store, "--out", folder / f"{field}-run.zarr")
        size = sum(path.stat().st_size for path in store.glob("call_*/*")) / (50_000 * SAMPLES)
        rows.append({"field": field, "convert": converting.cpu_s, "scan": scanning.cpu_s, "bytes a call": size})
    show(f"CPU seconds for 50,000 SNPs by {SAMPLES} samples", pd.DataFrame(rows))


def admixed(folder: Path, cluster: Cluster, samples: int = 1500, snps: int = 30_000) -> None:
    cohort, random = Admixed.of(samples), np.random.default_rng(0)
    copies = Admixed(cohort.times.repeat(2), cohort.ancestry.repeat(2, axis=0), missing=0)
    batches = (copies.alleles(random, 1000)[1].reshape(1000, samples, 2).sum(axis=2) for _ in range(snps // 1000))
    cells = (row for batch in batches for row in reads.cells("PL", *reads.sequence(random, batch)))
    vcf = files.write_vcf(folder / "reads.vcf", sites_of(snps), files.sample_ids(samples), cells, "PL")
    cohort.write_samples(folder)
    convert(vcf, samples=folder / "g.tsv", out=(store := folder / "data.zarr"), cluster=cluster)
    ways = {"plain": {}, "proportions": {"covariates": "farmer,steppe"}, "--pcs 10": {"pcs": 10}}
    show_rates("Three sources", scans(folder, cluster, {name: (store, options) for name, options in ways.items()}))


if __name__ == "__main__":
    run_parts(__doc__, selected, neutral, admixed, cost)
