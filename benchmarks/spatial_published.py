"""The spatial model on the paper's data, and its solver beside the fields of the paper's program, stepadna.

python -m benchmarks.spatial_published [solver] [tyr] [lct] [aadr] [--workers N]
"""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, show
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster
from paleosweep.spatial import fit
from paleosweep.spatial.grid import Grid
from paleosweep.spatial.options import Periods
from paleosweep.spatial.solver import frequency_field

DATA = SHARED / "data/spatial"


def leaky_solution(theirs, start: int, dt: float = 0.05) -> np.ndarray:
    """The present-day field from explicit steps with stepadna's map: a sea cell is closed only to the north and
    west, advection is upwind and ignores coasts, the box has one cell too many each way, and the sea and the
    bridges are emptied between the periods."""
    sea = ~theirs["land_bridged"][::-1]
    height = 111.319 * 45 / 46
    width = 111.319 * 90 / 91 * np.cos(np.radians(75 - 45 / 46 * (np.arange(46) + 0.5)))[:, None]
    open_north, open_west = np.pad(~sea, ((0, 1), (0, 0))), np.pad(~sea, ((0, 0), (0, 1)))
    p, (row, column) = np.zeros(sea.shape), theirs["origin_lat_lon"] * [-1, 1] + [75, 10]
    p[row, column] = 1 / (5 * height * width[row, 0])

    def change(p, r, sigma_x, sigma_y, v_east, v_south):
        total = r * p * (1 - p)
        for axis, sigma, v, size, opened in (
            (0, sigma_y, v_south, height, open_north),
            (1, sigma_x, v_east, width, open_west),
        ):
            padded = np.pad(p, [(1, 1) if side == axis else (0, 0) for side in (0, 1)], "edge")
            flux = (
                v * np.delete(padded, -1 if v > 0 else 0, axis)
                - opened * sigma**2 / 2 * np.diff(padded, axis=axis) / size
            )
            total -= np.diff(flux, axis=axis) / size
        return total

    for generations, parameters in zip((start - 170, 170), theirs["params"], strict=True):
        p = p * theirs["land"][::-1]
        for _ in range(round(generations / dt)):
            p = p + dt * change(p + dt / 2 * change(p, *parameters), *parameters)
    return p[::-1]


def solver(*_: object) -> None:
    rows = []
    for path in sorted((SHARED / "reference").glob("stepadna_*.npz")):
        theirs = np.load(path)
        grid, start = (
            Grid(theirs["lat"] * 1.0, theirs["lon"] * 1.0, theirs["land_bridged"]),
            10 * round(theirs["age_years"] / 290),
        )
        (origin,), _ = grid.nearest_land(*theirs["origin_lat_lon"][:, None])
        table = np.c_[theirs["params"] * [2, 1, 1, 1, -1], [[0.5, 2.5]] * 2]
        ours = frequency_field(grid, Periods((170,), 1), start, [4096, 2048], origin, table, np.zeros(1))[0]
        tight, land = theirs["p_tight"][-1], grid.land
        rows.append(
            {
                "case": path.stem.removeprefix("stepadna_"),
                "mean distance": np.abs(ours - tight[land]).mean(),
                "largest": np.abs(ours - tight[land]).max(),
                "total, ours over theirs": ours.sum() / tight[land].sum(),
                "theirs at sea": tight[~land].sum() / tight.sum(),
                "largest with their faults": np.abs(leaky_solution(theirs, start) - tight).max(),
                "their default over tight": theirs["p_default"][1].sum() / theirs["p_tight"][1].sum(),
            }
        )
    show("Present-day frequency on land, against stepadna's p_tight", pd.DataFrame(rows))


def _report(title: str, runs: dict[str, dict], folder: Path, cluster: Cluster) -> None:
    rows = []
    for number, (name, options) in enumerate(runs.items()):
        found = fit(out=folder / f"{number}.zarr", cluster=cluster, **options).squeeze().load()
        s, inside = found.sel(parameter="s_per_allele"), found["in_region"].where(found["in_region"], drop=True)
        row = {"run": name, "loglik": f"{found['best_loglik']:.2f}"}
        for period, when in enumerate(("before", "after")):
            row[when] = "{:.4f} ({:.4f}-{:.4f})".format(*(s[column][period] for column in ("estimate", "low", "high")))
        row["origin"] = f"{found['origin_lat']:g}N {found['origin_lon']:g}E"
        row["region"] = "{:g} cells, {:g}-{:g}N {:g}-{:g}E".format(
            inside.sum(), *inside["lat"][[0, -1]], *inside["lon"][[0, -1]]
        )
        row["error rate"] = found["estimate"].sel(parameter="error_rate")[0].item()
        rows.append(row | {"widening": found.attrs["checks"][0][0]["widening"]})
    show(title, pd.DataFrame(rows))


def tyr(folder: Path, cluster: Cluster) -> None:
    options = {"input": DATA / "tyr_data.csv", "allele_age": 26_367, "error_rate": 1e-5}
    runs = {"seed 0": options, "seed 1": options | {"seed": 1}, "error rate fitted": options | {"error_rate": None}}
    _report("TYR: s_per_allele before and after 5000 BP", runs, folder, cluster)


def lct(folder: Path, cluster: Cluster) -> None:
    columns = {"genotype": "rs4988235", "frequency": "T_frequency", "individuals": "N"}
    options = {"input": [DATA / "lct_ancient.xlsx", DATA / "lct_present.txt"], "columns": columns}
    options |= {"counted": "ancestral", "default_date": 0}
    runs = {f"age {age}": options | {"allele_age": age} for age in (7441, 20_106)}
    _report("LCT, the paper's data", runs, folder, cluster)


def aadr(folder: Path, cluster: Cluster) -> None:
    options = {"input": DATA / "aadr_v62_lct.csv", "columns": {"genotype": "rs4988235"}, "counted": "ancestral"}
    runs = {
        "all calls": options | {"allele_age": 7441},
        "none derived before 6000 BP, seed 1": options
        | {"allele_age": 7441, "seed": 1, "where": "date_bp < 6000 or rs4988235 == 2"},
    }
    _report("LCT, AADR v62", runs, folder, cluster)


if __name__ == "__main__":
    run_parts(__doc__, solver, tyr, lct, aadr)
