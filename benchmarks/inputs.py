"""Converting and inspecting a TGENO with as many samples as AADR.

python -m benchmarks.inputs [--snps N] [--folder DIR]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import measure, show
from paleosweep.scan import inspect
from tests import files
from tests.commands import PALEOSWEEP

SAMPLES, CHOSEN, DISTINCT = 17_000, 600, 1000
WHERE = "country == 'United Kingdom'"


def write_release(folder: Path, snps: int) -> tuple[Path, Path]:
    """Pseudohaploid samples that miss 5% to 95% of their calls. To save time, each is one of 1,000 genomes."""
    random, ids = np.random.default_rng(0), files.sample_ids(SAMPLES)
    frequency = random.beta(0.6, 0.6, snps).astype(np.float32)
    genomes = []
    for missing in random.uniform(0.05, 0.95, DISTINCT):
        allele, absent = random.random((2, snps), np.float32)
        genomes.append(files.pack(np.where(absent < missing, 3, 2 * (allele < frequency))[None], -(-snps // 4)))
    sites = files.sites_for(snps, [str(chrom) for chrom in range(1, 23)]).assign(pos=2500 * np.arange(snps))
    chosen, genome = random.choice(SAMPLES, CHOSEN, replace=False), random.integers(0, DISTINCT, SAMPLES)
    genome[chosen] = range(CHOSEN)
    with (folder / "release.geno").open("wb") as geno:
        geno.write(b"T" + files.write_companions(folder / "release", sites, ids).ljust(47, b"\0"))
        geno.writelines(genomes[number] for number in genome)
    country = np.where(np.isin(np.arange(SAMPLES), chosen), "United Kingdom", "elsewhere")
    table = files.write_samples(folder / "release.tsv", random.integers(0, 4500, SAMPLES), country=country)
    return folder / "release.geno", table


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main(folder: Path, snps: int) -> None:
    geno, table = write_release(folder, snps)
    rows = []
    for name, samples, arguments in [
        ("convert", SAMPLES, ["convert", geno, "--samples", table]),
        ("convert --where", CHOSEN, ["convert", geno, "--samples", table, "--where", WHERE]),
        ("inspect the store", SAMPLES, ["inspect", folder / "convert"]),
        ("scan --where", CHOSEN, ["scan", geno, "--samples", table, "--where", WHERE]),
    ]:
        cost = measure(*PALEOSWEEP, *arguments, "--out", folder / name, "--workers", 1)
        rate = samples * snps / cost.cpu_s / 1e6
        rows.append({"command": name, "samples": samples, **cost._asdict(), "million_per_cpu_s": rate})
        rows[-1]["disk_mb"] = megabytes(folder / name)
    show(f"TGENO of {SAMPLES:,} samples by {snps:,} SNPs, on one worker", pd.DataFrame(rows))
    estimate = inspect(geno, samples=table, where=WHERE, pcs=0, scratch=folder, workers=1)
    print(
        f"\ninspect expects that scan to take {estimate.cpu_seconds:.0f} CPU s and {estimate.disk_bytes / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snps", type=int, default=1_233_013)
    parser.add_argument("--folder", help="where to put about 10 GB of temporary files")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=chosen.folder) as scratch:
        main(Path(scratch), chosen.snps)
