"""Samples on the map: the land that the allele can reach, and each sample's cell."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import label

from ..deploy.errors import InputError
from .grid import Grid
from .land import build_grid
from .likelihood import Kind, Observations
from .observations import Found
from .options import MapOptions


class Placed(NamedTuple):
    grid: Grid  # only the landmass that holds most of the samples
    rows: pd.DataFrame  # with their `cell` and `moved_km`
    dropped: Counter[str]

    @property
    def observations(self) -> Observations:
        columns = (self.rows[name].to_numpy() for name in Observations._fields[:-1])
        return Observations._make([*columns, self.rows[["aa", "ad", "dd"]].to_numpy()])

    def describe(self) -> dict[str, Any]:
        kind, n, moved = (self.rows[name] for name in ("kind", "n", "moved_km"))
        kinds = {
            "pseudohaploid": (kind == Kind.CALL) & (n == 1),
            "diploid": (kind == Kind.CALL) & (n == 2),
            "with genotype likelihoods": kind == Kind.LIKELIHOODS,
            "with reads": kind == Kind.READS,
            "groups": kind == Kind.GROUP,
        }
        return {
            "used": {name: int(rows.sum()) for name, rows in kinds.items() if rows.any()},
            "moved": int((moved > 0).sum()),
            "farthest_move_km": float(moved.max()),
            "dropped": dict(self.dropped),
        }


def _listed(dropped: Counter[str]) -> str:
    return "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())


def place(found: Found, options: MapOptions) -> Placed:
    grid, rows, dropped = build_grid(options), found.rows, Counter(found.dropped)

    def keep(wanted: Any, reason: str, advice: str = "") -> pd.DataFrame:
        dropped.update({reason: int((~wanted).sum())})
        if not wanted.any():
            raise InputError(f"no sample is left: {_listed(+dropped)}{advice}")
        return rows[wanted]

    rows = keep(rows[["lat", "lon"]].notna().all(axis=1), "without a place")
    lat, lon = rows["lat"].to_numpy(), rows["lon"].to_numpy()
    box = "--box is {:g} to {:g} N, {:g} to {:g} E".format(*options.box)
    covered = grid.covers(lat, lon)
    if covered.mean() < 0.5 and grid.covers(lon, lat).mean() > 0.9:
        raise InputError(
            f"{(~covered).sum():,} of {len(lat):,} samples are off the map ({box}), "
            "but would be on it with latitude and longitude swapped"
        )
    rows = keep(covered, "off the map", f" ({box}); are latitude and longitude swapped?")
    lat, lon = rows["lat"].to_numpy(), rows["lon"].to_numpy()
    landmass = label(grid.land)[0]
    largest = np.bincount(landmass[grid.land][grid.nearest_land(lat, lon)[0]]).argmax()
    grid = Grid(grid.lat, grid.lon, landmass == largest)
    cell, km = grid.nearest_land(lat, lon)
    rows = rows.assign(cell=cell, moved_km=km.round(6), date_bp=rows["date_bp"].clip(lower=0))
    rows = keep(rows["moved_km"] <= options.max_move_km, f"over {options.max_move_km:g} km from reachable land")
    return Placed(grid, rows.reset_index(drop=True), +dropped)


def origin_cell(grid: Grid, origin: Any, options: MapOptions) -> int:
    """The cell of an origin, which is moved ashore as a sample would be."""
    lat, lon = np.array(origin, float)[:, None]
    (cell,), (km,) = grid.nearest_land(lat, lon)
    if not grid.covers(lat, lon).all():
        raise InputError(f"--origin {lat[0]:g},{lon[0]:g} (latitude, then longitude) is off the map")
    if km > options.max_move_km:
        raise InputError(
            f"--origin {lat[0]:g},{lon[0]:g} is at sea or on an island, {km:.0f} km from the samples' landmass; "
            "its nearest cell is {:g},{:g}".format(*grid.centres[cell])
        )
    return int(cell)
