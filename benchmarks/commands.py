"""Every command and its Python function, cold and warm, on a small and a large input, with peak memory.

python -m benchmarks.commands [--sizes small large] [--only NAME ...]

A cold command has nothing compiled, and a warm one has the disk cache that the cold one left. A cold function is the
first call in a new process, imports included, and a warm one is the second.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import measure, show
from paleosweep import spatial
from paleosweep.scan import simulate_cohort
from tests.commands import PALEOSWEEP

# SNPs, and the spatial map's resolution.
SIZES = {"small": (10_000, 4), "large": (1_150_000, 1.5)}
SPREAD = {"allele_age": 7000, "origin": "48,20", "s": 0.2, "sigma_x": 40}

_TWICE = """
import importlib, json, pathlib, shutil, sys, time
name, arguments, options, fresh, log = json.loads(sys.argv[1])
times = []
for _ in range(2):
    shutil.rmtree(fresh, ignore_errors=True)
    start = time.perf_counter()
    module, function = name.split(".")
    getattr(importlib.import_module("paleosweep." + module), function)(*arguments, **options)
    times.append(time.perf_counter() - start)
pathlib.Path(log).write_text(json.dumps(times))
"""


def cases(folder: Path, snps: int, resolution: float) -> dict[str, tuple[str, list, dict, dict]]:
    """For each command: its function, the arguments and options of both, and the options of the command alone."""
    data, run, fit, table = (folder / name for name in ("data.zarr", "run.zarr", "fit.zarr", "out.tsv"))
    spread = SPREAD | {"resolution": resolution}
    return {
        "convert": ("genotypes.convert", [folder / "g.geno"], {"samples": folder / "g.tsv", "out": data}, {}),
        "inspect": ("scan.inspect", [data], {}, {}),
        "scan": ("scan.scan", [data], {"out": run}, {}),
        "status": ("deploy.status", [run], {}, {}),
        "calibrate": ("scan.calibrate", [run], {}, {}),
        "export": ("scan.export", [run, "snps"], {}, {"out": table}),
        "regions": ("scan.regions", [run], {}, {}),
        "locus": ("scan.locus", [run, "sweep_fading"], {}, {"out": folder / "locus"}),
        "polygenic": ("scan.polygenic", [run, folder / "gwas.tsv"], {}, {}),
        "compare": ("scan.compare", [run, folder / "gwas.tsv"], {"statistic": "p_value"}, {"out": table}),
        "report": ("cli.report", [run], {"out": folder / "run.html"}, {}),
        "simulate": ("scan.simulate", [], {"snps": snps // 10, "out": folder / "simulated.tsv"}, {}),
        "tune": ("scan.tune", [], {"replicates": 100 if snps < 10**6 else 1000}, {}),
        "spatial simulate": ("spatial.simulate", [folder / "places.tsv"], spread, {"out": table}),
        "spatial fit": (
            "spatial.fit",
            [folder / "spread.tsv"],
            {"allele_age": 7000, "resolution": resolution, "out": fit},
            {},
        ),
        "spatial map": ("spatial.draw_map", [fit], {"out": folder / "map.png"}, {}),
        "report (spatial)": ("cli.report", [fit], {"out": folder / "fit.html"}, {}),
    }


def prepare(folder: Path, snps: int, resolution: float) -> None:
    simulate_cohort(folder / "g", snps=snps)
    random, sites = np.random.default_rng(0), pd.read_csv(folder / "g.snp", sep=r"\s+", header=None)
    gwas = {"chromosome": sites[1], "base_pair_location": sites[3], "effect_allele": "G", "other_allele": "A"}
    gwas |= {"beta": random.normal(size=snps).round(4), "p_value": (random.random(snps) ** 4).astype(np.float32)}
    pd.DataFrame(gwas).to_csv(folder / "gwas.tsv", sep="\t", index=False)
    places = pd.read_csv(folder / "g.tsv", sep="\t")
    places = places.assign(lat=random.uniform(45, 55, len(places)), lon=random.uniform(3, 50, len(places)))
    places.to_csv(folder / "places.tsv", sep="\t", index=False)
    simulated = spatial.simulate(folder / "places.tsv", **SPREAD | {"origin": (48, 20), "resolution": resolution})
    simulated.to_csv(folder / "spread.tsv", sep="\t", index=False)


def time_case(folder: Path, name: str, function: str, arguments: list, options: dict, own: dict) -> dict:
    fresh = options["out"] if str(options.get("out")).endswith(".zarr") else folder / "nothing"
    caches = dict.fromkeys(["XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(folder / "cache"))
    flags = [f"--{option.replace('_', '-')}={value}" for option, value in (options | own).items()]
    costs = []
    for stale in ([fresh, folder / "cache/paleosweep", *folder.glob("cache/*_*")], [fresh]):
        for path in stale:
            shutil.rmtree(path, ignore_errors=True)
        costs.append(measure(*PALEOSWEEP, *name.split(" (")[0].split(), *arguments, *flags, **caches))
    options = options | ({"origin": (48, 20)} if "origin" in options else {})
    call = json.dumps([function, arguments, options, fresh, folder / "times.json"], default=str)
    measure(sys.executable, "-c", _TWICE, call, **caches)
    first, second = json.loads((folder / "times.json").read_text())
    peak = max(max(cost.driver_mb, cost.worker_mb) for cost in costs)
    return {
        "command": name,
        "cold": costs[0].wall_s,
        "warm": costs[1].wall_s,
        "Python cold": first,
        "Python warm": second,
        "MB": peak,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--only", nargs="+", help="commands to time, beside those that make the stores")
    chosen = parser.parse_args()
    light = {
        " ".join(words): min(measure(*PALEOSWEEP, *words).wall_s for _ in range(3))
        for words in (["--help"], ["scan", "--help"])
    }
    show("Seconds", pd.DataFrame([light]))
    for size in chosen.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            prepare(folder := Path(scratch), *SIZES[size])
            wanted = {
                name: case
                for name, case in cases(folder, *SIZES[size]).items()
                if not chosen.only or name in (*chosen.only, "convert", "scan", "spatial fit")
            }
            rows = [time_case(folder, name, *case) for name, case in wanted.items()]
            show(f"Seconds, and the largest process, on the {size} input", pd.DataFrame(rows))
