"""The report of ten million SNPs.

python -m benchmarks.report [--workers N]
"""

from pathlib import Path

import pandas as pd

from benchmarks.common import measure, show
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster
from paleosweep.scan import regions, scan, simulate
from tests.commands import PALEOSWEEP


def large(folder: Path, cluster: Cluster) -> None:
    """The series is short, so that the scan is quick. Only the 20 loci's cost depends on its length."""
    design = {"generations": 24, "sample_every": 12, "sample_size": 60}
    simulate(out=folder / "g.geno", snps=10_000_000, selected=100, s=0.35, initial_freq=0.2, **design)
    run, page = folder / "run.zarr", folder / "report.html"
    summary = scan(folder / "g.geno", samples=folder / "g.samples.tsv", out=run, cluster=cluster).attrs["summary"]
    cost = measure(*PALEOSWEEP, "report", run, "--out", page, XDG_CACHE_HOME=str(folder))
    row = {"fitted SNPs": summary["status"]["ok"], "regions": len(regions(run)), **cost._asdict()}
    show("paleosweep report, with nothing compiled", pd.DataFrame([row | {"page MB": page.stat().st_size / 1e6}]))


if __name__ == "__main__":
    run_parts(__doc__, large)
