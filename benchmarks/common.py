"""What the benchmarks share."""

import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from benchmarks import USER_ENVIRONMENT
from paleosweep.scan import simulate_cohort
from tests import reference

SHARED = Path(__file__).parents[2] / "shared"


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float  # of every process
    driver_mb: float
    worker_mb: float


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)


def _peak_mb(process: psutil.Process) -> float:
    with suppress(psutil.Error, OSError, IndexError):
        return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    return 0


def measure(*command: object, **environment: str) -> Cost:
    """Run a command to its end."""
    before, start, driver, worker = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0.0, 0.0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            [*map(str, command)], stdout=subprocess.DEVNULL, stderr=log, env=USER_ENVIRONMENT | environment
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                driver, worker = max(driver, _peak_mb(process)), max([worker, *map(_peak_mb, process.children())])
                process.wait(0.25)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(time.perf_counter() - start, sum(after[:2]) - sum(before[:2]), driver, worker)


def british_cohort(prefix: Path, snps: int, samples: int = 627) -> tuple[Path, Path]:
    """Packed GENO and a sample table. With 627 samples, a SNP has the British design's 484 calls on average."""
    design = reference.britain_lct(SHARED)[0]
    generations = np.repeat(np.arange(len(design))[::-1], design)
    generations = np.r_[generations, np.random.default_rng(0).choice(generations, samples - len(generations))]
    simulate_cohort(prefix, snps=snps, date_bp=29 * generations, missing=1 - 484 / 627)
    return prefix.with_suffix(".geno"), prefix.with_suffix(".tsv")
