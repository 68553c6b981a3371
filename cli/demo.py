"""The demo: a simulated cohort that is scanned, an allele whose spread is fitted, and a report of each."""

import filecmp
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import spatial
from ..deploy import InputError, open_cluster
from ..scan import export, regions, scan, simulate_cohort
from ..spatial.grid import place_name
from ..spatial.land import build_grid
from ..spatial.options import MapOptions
from .reporting import report
from .scan_summary import scan_summary
from .spatial_summary import spatial_summary
from .text import aligned

_SETTING: dict[str, Any] = {"allele_age": 7000, "box": (42, 56, -4, 32), "resolution": 2, "splits": ()}
_SPREAD: dict[str, Any] = {"origin": (48, 20), "s": 0.18, "sigma_x": 25}


def _simulate(folder: Path) -> pd.DataFrame:
    """Write the cohort, with places for its samples, and their calls of one more allele. Returns the sweeps."""
    planted, table = simulate_cohort(folder / "cohort"), folder / "cohort.tsv"
    samples = pd.read_csv(table, sep="\t")
    random, land = np.random.default_rng(1), build_grid(MapOptions(_SETTING["box"], 0.25)).centres
    places = random.choice(land, len(samples))
    samples.assign(lat=places[:, 0], lon=places[:, 1]).to_csv(table, sep="\t", index=False)
    spatial.simulate(table, **_SETTING, **_SPREAD).to_csv(
        folder / "spread.tsv", sep="\t", index=False, float_format="%.6g"
    )
    return planted


def run_demo(folder: Path, **compute: Any) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        planted = _simulate(Path(scratch))
        for made in sorted(Path(scratch).iterdir()):
            if (kept := folder / made.name).exists() and not filecmp.cmp(made, kept, shallow=False):
                raise InputError(f"{kept} is not this demo's own; delete the folder, or choose another --out")
            made.replace(kept)
    run, fit = folder / "run.zarr", folder / "spread.zarr"
    with open_cluster(folder, **compute) as cluster:
        scan(folder / "cohort.geno", samples=folder / "cohort.tsv", out=run, cluster=cluster)
        spatial.fit(folder / "spread.tsv", model="A", out=fit, cluster=cluster, **_SETTING)
    found = export(run, "snps", snps=planted["id"].tolist())[["id", "s_mean", "p"]]
    sweeps = planted.rename(columns={"s_mean": "true_s_mean"}).merge(found, on="id")
    hits = regions(run)[["chrom", "start", "end", "p", "lead_id", "p_change", "flags"]]
    truth = "s = {s}, sigma = {sigma_x}, from ".format(**_SPREAD) + place_name(*_SPREAD["origin"])
    pages = [report(store, out=store.with_suffix(".html")) for store in (run, fit)]
    parts = [
        scan_summary(run),
        f"Regions:\n{aligned(hits)}",
        f"Planted sweeps:\n{aligned(sweeps)}",
        spatial_summary(fit),
        f"Planted spread: {truth}",
        f"Open the reports in a browser: {pages[0]} and {pages[1]}",
    ]
    return "\n\n".join(parts)
