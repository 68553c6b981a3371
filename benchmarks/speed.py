"""Speed of the kernel, of whole commands and of conversion, beside the peers that are installed.

python -m benchmarks.speed [kernel] [scan] [convert] [--diplo-locus PYTHON] [--bio2zarr BIN_FOLDER]
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, british_cohort, measure, show
from paleosweep.deploy import open_store
from paleosweep.scan import fit
from tests import files, reference
from tests.commands import PALEOSWEEP
from tests.series import either_way, fit_grid, simulate


def kernel(folder: Path, peers: argparse.Namespace) -> None:
    design, rows = reference.britain_lct(SHARED)[0], []
    for name, s in {"neutral": 0, "|s| up to 0.05": either_way(0.05)}.items():
        n, d = simulate(design, 50_000, s=s, min_maf=0.1)
        fit_grid(n[:1], d[:1])
        start = time.process_time()
        fit_grid(n, d)
        ours, theirs = (time.process_time() - start) / len(n), np.nan
        if peers.diplo_locus:
            times = np.flatnonzero(design)
            np.savez(folder / "counts.npz", n=n[:2000, times], d=d[:2000, times], times=times)
            script = Path(__file__).with_name("diplo_locus_peer.py")
            theirs = float(subprocess.check_output([peers.diplo_locus, script, folder / "counts.npz"]))
        rows.append((name, 1e6 * ours, 1e6 * theirs, theirs / ours))
    show("CPU microseconds per SNP", pd.DataFrame(rows, columns=["SNPs", "paleosweep", "diplo-locus", "ratio"]))


def kernel_seconds(run: Path) -> float:
    """The compiled kernel alone, on the SNPs that a run fitted."""
    data, seconds = open_store(run), 0.0
    fitted = data["status"].to_numpy() == "ok"
    n, d, generations = (
        data["sample_size"].values[fitted],
        data["count"].values[fitted],
        data["sampled_generation"].values,
    )
    fit(n[:1], d[:1], generations)
    for first in range(0, len(n), 2**15):
        start = time.process_time()
        fit(n[first : first + 2**15], d[first : first + 2**15], generations)
        seconds += time.process_time() - start
    return seconds


def scan(folder: Path, _: argparse.Namespace) -> None:
    (geno, table), uk = british_cohort(folder / "g", 1_150_000), SHARED / "data/uk"
    commands = {
        "uk, cold": ["scan", uk / "uk.vcf", "--samples", uk / "samples.tsv", "--out", folder / "uk"],
        "uk, compiled before": ["scan", uk / "uk.vcf", "--samples", uk / "samples.tsv", "--out", folder / "uk2"],
        "GENO, no shuffle, cold": ["scan", geno, "--samples", table, "--out", folder / "a", "--permutations=0"],
        "export windows": ["export", folder / "a", "windows"],
        "export snps": ["export", folder / "a", "snps"],
        "store, no shuffle": ["scan", folder / "a/genotypes.zarr", "--out", folder / "b", "--permutations=0"],
        "store, default": ["scan", folder / "a/genotypes.zarr", "--out", folder / "c"],
    }
    costs = {name: measure(*PALEOSWEEP, *command, XDG_CACHE_HOME=str(folder)) for name, command in commands.items()}
    show("Commands", pd.DataFrame(costs.values(), list(costs)).reset_index(names="command"))
    alone = kernel_seconds(folder / "b")
    ratios = costs["store, no shuffle"].cpu_s / alone, costs["store, default"].cpu_s / (2 * alone)
    print(
        "\nKernel alone: {:.1f} s. A scan over its kernel: {:.2f} with no shuffle, {:.2f} by default".format(
            alone, *ratios
        )
    )


def convert(folder: Path, peers: argparse.Namespace) -> None:
    rows = []
    for form, snps, samples in (
        *((form, 400_000, 2000) for form in ("bed", "geno", "tgeno", "text")),
        ("bed", 1_150_000, 2000),
        ("geno", 1_150_000, 627),
        ("vcf", 100_000, 2000),
    ):
        work = Path(tempfile.mkdtemp(dir=folder))
        # The repeat is longer than any compressor's window.
        block, dates = files.cohort(10_000, samples)
        path = files.write_genotypes(work / "g", form, np.tile(block.astype(np.int8), (snps // 10_000, 1)))
        table, peer = files.write_samples(work / "s.tsv", dates), None
        if form == "vcf":
            subprocess.run(["bcftools", "view", "-Oz", "-o", path := work / "g.vcf.gz", work / "g.vcf"], check=True)
            subprocess.run(["bcftools", "index", path], check=True)
            peer = ["vcf2zarr", "convert", path, work / "peer"]
        elif form == "bed":
            peer = ["plink2zarr", "convert", work / "g", work / "peer"]
        ours = measure(*PALEOSWEEP, "convert", path, "--samples", table, "--out", work / "ours").cpu_s
        theirs = measure(peers.bio2zarr / peer[0], *peer[1:]).cpu_s if peer and peers.bio2zarr else np.nan
        rows.append((form, snps, samples, snps * samples / 1e6 / ours, snps * samples / 1e6 / theirs, theirs / ours))
        shutil.rmtree(work)
    columns = ["format", "SNPs", "samples", "paleosweep", "bio2zarr", "ratio"]
    show("Million genotypes per CPU second, start-up included", pd.DataFrame(rows, columns=columns))


PARTS = {"kernel": kernel, "scan": scan, "convert": convert}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--diplo-locus", help="a Python that can import diplo_locus")
    parser.add_argument("--bio2zarr", type=Path, help="the folder that holds vcf2zarr and plink2zarr")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch), arguments)
