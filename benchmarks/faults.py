"""Break a conversion and scan at random, resume it, and compare it with an undisturbed one.

python -m benchmarks.faults [TRIALS]

The full disk is a small tmpfs, so that fault needs the right to mount one.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import xarray

from benchmarks.common import show
from paleosweep.deploy import open_store
from paleosweep.scan import simulate_cohort
from tests import files
from tests.commands import blocks_done, paleosweep, started, wait_for

FAULTS = ("kill driver", "kill worker", "full disk", "truncate chunk", "delete chunk")
SNPS, BLOCK = 24_000, 512


def receipts(store: Path) -> dict[Path, tuple[int, list[str]]]:
    """Each finished block's time of signing, and its files."""
    found = (path for path in store.glob(".paleosweep/*/*.json") if path.parent.name != "finish")
    return {path: (path.stat().st_mtime_ns, list(json.loads(path.read_bytes())["files"])) for path in found}


@contextmanager
def small_disk(folder: Path, size: int) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def kill(victim: str, command: list, out: Path, stage: str, random: np.random.Generator) -> dict:
    with started(*command, log=out.with_name("log")) as driver:
        moment = random.integers(1, 30)
        wait_for(lambda: blocks_done(out, stage) >= moment)
        time.sleep(random.uniform(0, 0.03))
        assert driver.poll() is None, "the run ended before its fault"
        (driver if victim == "driver" else random.choice(driver.children())).kill()
        finished = receipts(out)
        assert (driver.wait(300) == 0) == (victim == "worker")
    return finished


def trial(seed: int, folder: Path, commands: dict[str, list], expected: dict[str, Path]) -> tuple:
    random, fault = np.random.default_rng(seed), FAULTS[seed % len(FAULTS)]
    name = list(commands)[seed // len(FAULTS) % len(commands)]
    out, folder = folder / "disk/out.zarr", folder / "disk"
    folder.mkdir()
    command, damaged = [*commands[name], "--out", out, "--workers=2", f"--block-size={BLOCK}"], set()
    whole = sum(path.stat().st_size for path in expected[name].rglob("*") if path.is_file())
    with small_disk(folder, int(whole * random.uniform(0.2, 0.9))) if fault == "full disk" else nullcontext():
        if fault == "full disk":
            failed = paleosweep(*command)
            assert failed.returncode == 1 and "Traceback" not in failed.stderr, failed.stderr
            assert "No space left" in failed.stderr.splitlines()[-1], failed.stderr
            finished = receipts(out)
            subprocess.run(["mount", "-o", "remount,size=1g", folder], check=True)
        elif fault.startswith("kill"):
            stage = "convert" if name.startswith("convert") else random.choice(["fit", "shuffle-1"])
            finished = kill(fault.split()[1], command, out, stage, random)
        else:
            shutil.copytree(expected[name], out)
            finished = receipts(out)
            with_files = sorted(path for path, (_, written) in finished.items() if written)
            damaged = {with_files[index] for index in random.choice(len(with_files), 3)}
            for receipt in sorted(damaged):
                chunk = out / random.choice(finished[receipt][1])
                chunk.unlink() if fault == "delete chunk" else os.truncate(chunk, random.integers(chunk.stat().st_size))
        resumed = paleosweep(*command)
        assert resumed.returncode == 0, resumed.stderr
        xarray.testing.assert_identical(open_store(out), open_store(expected[name]))
        after = receipts(out)
        redone = {path for path in finished if after[path] != finished[path]}
        assert redone == damaged, (fault, redone, damaged)
    shutil.rmtree(folder)
    return seed, name, fault, len(after), len(finished), len(damaged), len(redone)


def main(trials: int = 30) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        simulate_cohort(folder / "g", snps=4 * SNPS)
        genotypes, dates = files.cohort(SNPS, 1000)
        vcf = files.write_genotypes(folder / "v", "vcf", genotypes)
        commands = {
            "convert GENO": ["convert", folder / "g.geno", "--samples", folder / "g.tsv"],
            "convert VCF": ["convert", vcf, "--samples", files.write_samples(folder / "v.tsv", dates)],
            "scan": ["scan", folder / "convert VCF"],
        }
        expected = {name: folder / name for name in commands}
        for name, command in commands.items():
            paleosweep(*command, "--out", expected[name], f"--block-size={BLOCK}", check=True)
        rows = [trial(seed, folder, commands, expected) for seed in range(trials)]
    columns = ["seed", "command", "fault", "blocks", "finished before", "damaged", "finished but redone"]
    show("Every trial resumed to the undisturbed result", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
