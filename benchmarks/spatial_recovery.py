"""Whether the spatial fit recovers what was simulated.

python -m benchmarks.spatial_recovery [coverage] [drift] [--workers N]
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from benchmarks.common import SHARED, show
from benchmarks.parts import run_parts
from paleosweep.deploy import Cluster
from paleosweep.spatial import fit, simulate
from paleosweep.spatial.grid import KM_PER_DEGREE, Grid, unit_vectors
from paleosweep.spatial.land import build_grid
from paleosweep.spatial.options import MapOptions

TYR, AGE = SHARED / "data/spatial/tyr_data.csv", 26_367


def coverage(folder: Path, cluster: Cluster) -> None:
    """Random origins and parameters, sampled at TYR's places and dates, on two-degree cells."""
    grid, rows = build_grid(MapOptions(resolution=2)), []
    origins = grid.centres[(grid.centres[:, 0] < 62) & (grid.centres[:, 1] < 60)]
    for number in range(60):
        random, model = np.random.default_rng(number), "BC"[number % 2]
        truth = {"origin": random.choice(origins), "s": [random.uniform(0.042, 0.056), random.uniform(0.005, 0.04)]}
        truth |= {name: random.uniform(30, 90, 2) for name in ("sigma_x", "sigma_y")}
        truth |= {name: random.uniform(-1.5, 1.5, 2) for name in ("v_east", "v_north") if model == "C"}
        simulate(TYR, allele_age=AGE, resolution=2, error_rate=0.002, seed=number, **truth).to_csv(folder / "data.csv")
        options = {"allele_age": AGE, "model": model, "resolution": 2, "cluster": cluster}
        found = fit(folder / "data.csv", out=folder / f"{number}.zarr", **options).squeeze()
        lat, lon = truth.pop("origin")
        row = {"model": model, "origin": found["in_region"].sel(lat=lat, lon=lon).item()}
        for name, values in truth.items():
            held = (found["low"].sel(parameter=name) <= values) & (found["high"].sel(parameter=name) >= values)
            row |= (
                {"s before": held[0].item(), "s after": held[1].item()} if name == "s" else {name: held.mean().item()}
            )
        rows.append(row | {"share of map": (found["in_region"].sum() / found["land"].sum()).item()})
    table = pd.DataFrame(rows)
    shares = pd.concat([table, table.assign(model="both")]).groupby("model").mean().reset_index()
    show(f"Share of {len(table)} simulations whose 95% region or interval holds the truth", shares)


def individuals(grid: Grid, s: float, generations: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Places, and genotypes [generation, place], of 20,000 people among whom a new allele took hold.

    As in the paper, a child is born 25 km or so from its mother, and its father lives within 250 km.
    """
    area = np.cos(np.radians(grid.centres[:, 0]))
    places = random.choice(grid.centres, 20_000, p=area / area.sum()) + random.uniform(-0.5, 0.5, (20_000, 2))
    km = np.degrees(unit_vectors(*places.T)) * KM_PER_DEGREE
    distance, near = KDTree(km).query(km, 1200, distance_upper_bound=250)
    mothers = np.array(
        [random.choice(n, 64, p=w / w.sum()) for n, w in zip(near, np.exp(-(distance**2) / 1250), strict=True)]
    )
    within = np.isfinite(distance).sum(axis=1)

    def gametes(genotypes, candidates):
        parent, waiting = np.empty(len(places), int), np.arange(len(places))
        while len(waiting):
            parent[waiting] = candidates(waiting)
            waiting = waiting[random.random(len(waiting)) * (1 + s) > 1 + s / 2 * genotypes[parent[waiting]]]
        return (2 * random.random(len(places)) < genotypes[parent]).astype(np.int8)

    history = []
    while len(history) <= generations:
        if not history or not history[-1].any():
            history = [(np.arange(len(places)) == np.linalg.norm(places - [49, 15], axis=1).argmin()).astype(np.int8)]
        maternal = gametes(history[-1], lambda child: mothers[child, random.integers(64, size=len(child))])
        history.append(maternal + gametes(history[-1], lambda child: near[child, random.integers(within[child])]))
    return places, np.array(history[::-1])


def drift(folder: Path, cluster: Cluster) -> None:
    """The paper's individual-based experiment: s_per_allele 0.03 from 15,000 BP, and 1,040 pseudohaploid samples."""
    box, s, age, rows = (37, 59, -9, 39), 0.06, 15_000, []
    grid = build_grid(MapOptions(box))
    density = 20_000 / (np.cos(np.radians(grid.centres[:, 0])).sum() * KM_PER_DEGREE**2)
    for number in range(8):
        random = np.random.default_rng(number)
        places, genotypes = individuals(grid, s, age // 29, random)
        dates, who = np.exp(random.uniform(np.log(29), np.log(age), 1040)).round(), random.integers(20_000, size=1040)
        calls = 2 * random.binomial(1, genotypes[(dates // 29).astype(int), who] / 2)
        table = {"date_bp": dates, "lat": places[who, 0], "lon": places[who, 1], "genotype": calls}
        pd.DataFrame(table).to_csv(folder / "data.csv")
        for name, assumed in {"true": density, "default": 2.5, "fit": None}.items():
            options = {"allele_age": age, "box": box, "resolution": 2, "splits": (), "density": assumed}
            found = fit(folder / "data.csv", out=folder / f"{name}-{number}.zarr", cluster=cluster, **options).squeeze()
            values = [found[column].sel(parameter="s_per_allele").item() for column in ("estimate", "low", "high")]
            inside = found["in_region"].sel(lat=49, lon=15).item()
            rows.append(
                (
                    name,
                    number,
                    *values,
                    values[0] / (s / 2) - 1,
                    found["origin_lat"].item(),
                    found["origin_lon"].item(),
                    inside,
                )
            )
    columns = ["density", "seed", "s_per_allele", "low", "high", "error", "lat", "lon", "in region"]
    show("Individual-based simulations from 49N 15E", pd.DataFrame(sorted(rows), columns=columns))


if __name__ == "__main__":
    run_parts(__doc__, coverage, drift)
