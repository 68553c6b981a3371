"""The demo: a simulated cohort, scanned."""

import filecmp
import tempfile
from pathlib import Path
from typing import Any

from ..deploy import InputError
from ..scan import export, regions, scan, simulate_cohort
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
    hits = regions(run)[["chrom", "start", "end", "p", "lead_id", "p_change", "flags"]]
    return f"{scan_summary(run)}\n\nRegions:\n{aligned(hits)}\n\nPlanted sweeps:\n{aligned(sweeps)}"
