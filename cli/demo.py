"""The demo: a simulated cohort, scanned."""

import filecmp
import tempfile
from pathlib import Path
from typing import Any

from ..deploy import InputError
from ..scan import export, scan, simulate_cohort
from .scan_summary import scan_summary
from .text import aligned


def run_demo(folder: Path, **compute: Any) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        planted = simulate_cohort(Path(scratch) / "cohort")
        for made in sorted(Path(scratch).iterdir()):
            if (kept := folder / made.name).exists() and not filecmp.cmp(made, kept, shallow=False):
                raise InputError(f"{kept} is not the demo's own; choose another --out")
            made.replace(kept)
    run = folder / "run.zarr"
    scan(folder / "cohort.geno", samples=folder / "cohort.tsv", out=run, **compute)
    found = export(run, "snps", snps=planted["id"].tolist())[["id", "s_mean", "p"]]
    sweeps = planted.rename(columns={"s_mean": "true_s_mean"}).merge(found, on="id")
    windows = export(run, "windows").nsmallest(8, "p")
    return f"{scan_summary(run)}\n\nStrongest windows:\n{aligned(windows)}\n\nPlanted sweeps:\n{aligned(sweeps)}"
