"""Error rates of whole scans of simulated genotypes, with default settings.

python -m benchmarks.calibration [neutral] [change] [linkage] [structure] [cost] [--workers N]
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import measure, show
from benchmarks.designs import british, write_british_samples, write_coalescent_genome
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster, open_store
from paleosweep.scan import calibrate, export, regions, scan, simulate
from paleosweep.scan.simulating.files import MISSING, Calls, write_geno
from paleosweep.scan.simulating.simulation import spread_over_genome
from tests.commands import PALEOSWEEP
from tests.files import sample_ids

LEVELS = (1e-2, 1e-3, 1e-4)


def rates(p: pd.Series) -> dict[str, float]:
    """Over the nominal rate."""
    return {f"{level:g}": (p < level).sum() / p.count() / level for level in LEVELS}


def rates_by_stratum(snps: pd.DataFrame, column: str) -> dict[str, float]:
    """The extremes at 0.01, over thirds of minor allele frequency by thirds of coverage."""
    strata = [pd.qcut(x, 3) for x in (np.minimum(snps["freq"], 1 - snps["freq"]), snps["n"])]
    ratio = (snps[column] < 0.01).groupby(strata).mean() / 0.01
    return {"lowest stratum": ratio.min(), "highest": ratio.max()}


def scanned(folder: Path, cluster: Cluster, **options: object) -> tuple[Path, dict]:
    shutil.rmtree(run := folder / "run.zarr", ignore_errors=True)
    samples = folder / "g.samples.tsv"
    found = scan(folder / "g.geno", samples=samples, out=run, permutations=0, cluster=cluster, **options)
    return run, found.attrs["summary"]


def fitted(run: Path) -> pd.DataFrame:
    return export(run, "snps").dropna(subset="p")


def simulate_british(folder: Path, **options: object) -> None:
    """Each SNP is called in 15% to 100% of the samples."""
    design, random = british(), np.random.default_rng(0)
    patterns = random.binomial(design.sample_size, np.linspace(0.15, 1, 2000)[:, None])
    simulate(out=folder / "g.geno", design=replace(design, sample_size=patterns), **options)


def neutral(folder: Path, cluster: Cluster) -> None:
    rows = []
    for seed, ne in enumerate((10_000, 3333, 30_000)):
        simulate_british(folder, snps=1_250_000, ne=ne, seed=seed)
        run, summary = scanned(folder, cluster)
        snps, described = fitted(run), {"true N": ne, "implied N": round(summary["implied_ne"])}
        for column in ("p", "p_model"):
            rows.append(
                described | {"SNPs": len(snps), "": column} | rates(snps[column]) | rates_by_stratum(snps, column)
            )
    show("Neutral SNPs below each P, over the nominal rate", pd.DataFrame(rows))


def change(folder: Path, cluster: Cluster) -> None:
    rows = []
    for s, ne in ((0, 10_000), (0.02, 10_000), (0.05, 10_000), (0.02, 3333)):
        simulate_british(folder, snps=200_000, s=s, ne=ne)
        run, _ = scanned(folder, cluster)
        for background in ("auto", "none"):
            calibrate(run, background=background, cluster=cluster)
            snps = fitted(run)
            rows.append(
                {"s": s, "true N": ne, "background": background}
                | rates(snps["p_change"])
                | rates_by_stratum(snps, "p_change")
            )
    show("p_change under constant selection, over the nominal rate", pd.DataFrame(rows))


def linkage(folder: Path, cluster: Cluster, scans: int = 20) -> None:
    snps, windows, hits, warned = [], [], 0, 0
    for seed in range(scans):
        write_coalescent_genome(folder, seed)
        run, summary = scanned(folder, cluster)
        snps.append(fitted(run))
        windows.append(export(run, "windows"))
        hits, warned = hits + (len(regions(run)) > 0), warned + bool(summary["problems"])
    snps, windows = pd.concat(snps), pd.concat(windows)
    tested = {"SNP p": snps["p"], "window p": windows["p"], "window p_gamma": windows["p_gamma"]}
    table = pd.DataFrame([{"": name, "tests": len(p)} | rates(p) for name, p in tested.items()])
    show(f"{scans} neutral msprime genomes: {hits} report a region, and {warned} a problem", table)


def _admixed_genome(progress: np.ndarray, arriving: np.ndarray, snps: int, fst: float = 0.03) -> Calls:
    """Two sources, with no drift or selection after they split."""
    random, sites = np.random.default_rng(0), spread_over_genome(snps)
    for start in range(0, snps, 10_000):
        ancestral = random.uniform(0.02, 0.98, (10_000, 1))
        first, second = random.beta(ancestral * (1 / fst - 1), (1 - ancestral) * (1 / fst - 1), (2, 10_000, 1))
        calls = 2 * (random.random((10_000, len(progress))) < first + arriving * (second - first))
        yield sites.iloc[start : start + 10_000], np.where(random.random(calls.shape) < 0.3, MISSING, calls)


def structure(folder: Path, cluster: Cluster) -> None:
    generations, rows = write_british_samples(folder, copies=3), []
    progress = 1 - generations / generations.max()
    histories = {
        "gradual": 0.8 * progress,
        "pulse": 0.6 * (progress > 0.35),
        "and back": 0.6 * (abs(progress - 0.5) < 0.2),
    }
    for name, arriving in histories.items():
        write_geno(folder / "g.geno", sample_ids(len(generations)), _admixed_genome(progress, arriving, 200_000))
        run, summary = scanned(folder, cluster)
        described = {key: summary[key] for key in ("inflation", "structure", "problems")}
        rows += [{"migration": name, **described, "": x} | rates(fitted(run)[x]) for x in ("p", "p_model")]
    show("Neutral SNPs under migration, over the nominal rate", pd.DataFrame(rows))


def cost(folder: Path, cluster: Cluster) -> None:
    """The cost depends on the SNPs and the directions alone, so a short series stands in for the British one."""
    simulate(out=folder / "g.geno", snps=10_000_000, initial_freq=0.5, generations=12, sample_every=3, sample_size=30)
    run, summary = scanned(folder, cluster, log10_lambda=2)
    commands = {name: [name, run] for name in ("calibrate", "regions")}
    costs = [{"command": name, **measure(*PALEOSWEEP, *command)._asdict()} for name, command in commands.items()]
    directions = open_store(run).sizes["direction"]
    show(f"{summary['status']['ok']:,} fitted SNPs with {directions} directions", pd.DataFrame(costs))


if __name__ == "__main__":
    run_parts(__doc__, neutral, change, linkage, structure, cost)
