"""Speed of the spatial fit on TYR, beside stepadna's solver if it is given.

python -m benchmarks.spatial_speed [--stepadna FOLDER]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, measure, show
from paleosweep.deploy import open_store
from paleosweep.spatial.grid import Grid
from paleosweep.spatial.options import Periods
from paleosweep.spatial.solver import Solver
from tests.commands import PALEOSWEEP

# Times FischerSolver through both periods. It needs R with deSolve, ReacTran and geosphere.
_STEPADNA = """
suppressMessages({library(deSolve); library(ReacTran); library(geosphere)}); a <- commandArgs(TRUE); source(a[1])
topo <- 2 * as.matrix(read.table(a[2])) - 1; topoLat <- 30:75; topoLon <- -10:80
la1 <- 30; la2 <- 75; lo1 <- -10; lo2 <- 80
cat(min(replicate(3, system.time({
  old <- FischerSolver(46, 91, 0.0221, 70, 25, 2.5, 32, 54, -0.5, 0.3, 74, "old")
  FischerSolver(46, 91, 0.0102, 60, 15, 2.5, 32, 54, -2, -1, 17, "new", matrix(old[75, -1], 46))
})[["user.self"]])))
"""


def solves(folder: Path, stepadna: Path | None) -> None:
    reference = np.load(SHARED / "reference/stepadna_tyr_advection.npz")
    grid = Grid(reference["lat"] * 1.0, reference["lon"] * 1.0, reference["land_bridged"])
    table = np.c_[reference["params"] * [2, 1, 1, 1, -1], [[0.5, 2.5]] * 2]
    sets = table * np.linspace(1, 1.01, 8)[:, None, None]
    solver, times = Solver(grid, Periods(), 26_367, [84, 46], np.arange(1000), np.linspace(0, 9000, 1000)), []
    for _ in range(20):
        start = time.process_time()
        solver.solve(grid.numbers[14, 53], sets)
        times.append((time.process_time() - start) / len(sets))
    theirs = np.nan
    if stepadna:
        np.savetxt(folder / "land.txt", grid.land[::-1], "%d")
        (folder / "peer.R").write_text(_STEPADNA)
        theirs = float(
            subprocess.check_output(["Rscript", folder / "peer.R", stepadna / "stepfunctions.R", folder / "land.txt"])
        )
    row = {"paleosweep": 1e3 * min(times), "stepadna": 1e3 * theirs, "ratio": theirs / min(times)}
    show("CPU milliseconds to solve both periods for one set of parameters", pd.DataFrame([row]))


def commands(folder: Path) -> None:
    fit = [*PALEOSWEEP, "spatial", "fit", SHARED / "data/spatial/tyr_data.csv", "--allele-age=26367"]
    runs = {
        "fixed origin, nothing compiled": ["--origin=43,44"],
        "all cells, one worker": ["--workers=1"],
        "all cells, two workers": ["--workers=2"],
    }
    rows = []
    for number, (name, flags) in enumerate(runs.items()):
        cost = measure(*fit, *flags, "--out", folder / f"{number}.zarr", NUMBA_CACHE_DIR=str(folder / "cache"))
        rows.append(
            {
                "run": name,
                **cost._asdict(),
                "loglik": f"{open_store(folder / f'{number}.zarr')['best_loglik'].item():.3f}",
            }
        )
    show("paleosweep spatial fit", pd.DataFrame(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stepadna", type=Path, help="a copy of stepadna, whose R packages are installed")
    with tempfile.TemporaryDirectory() as scratch:
        solves(Path(scratch), parser.parse_args().stepadna)
        commands(Path(scratch))
