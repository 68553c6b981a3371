import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import shortest_path

from paleosweep.deploy import InputError
from paleosweep.spatial.land import build_grid
from paleosweep.spatial.options import MapOptions
from tests.spread import exchange

PLACES = {
    "Paris": (48.9, 2.4),
    "London": (51.5, -0.1),
    "Dublin": (53.3, -7),
    "Sardinia": (40, 9),
    "Sicily": (37.5, 14.2),
    "Madrid": (40.4, -3.7),
    "Fez": (34, -5),
    "Cyprus": (35, 33),
    "Hamburg": (53.5, 10),
    "Scania": (56, 14),
}


def cells_between(grid, a, b):
    (start, end), _ = grid.nearest_land(*np.array([PLACES.get(a, a), PLACES.get(b, b)], float).T)
    return shortest_path(exchange(grid, 1, 1, 0, 0) > 0, unweighted=True, indices=start)[end]


@pytest.mark.parametrize("resolution", [0.5, 1])
def test_narrow_straits_are_bridged_and_wide_ones_are_not(resolution):
    grid = build_grid(MapOptions(box=(30, 66, -10, 40), resolution=resolution))
    assert all(
        np.isfinite(cells_between(grid, "Paris", island)) for island in ("London", "Dublin", "Sardinia", "Sicily")
    )
    # These are joined anyway, but by a long way round.
    assert cells_between(grid, "Madrid", "Fez") < 14 / resolution
    assert cells_between(grid, "Hamburg", "Scania") < 10 / resolution
    assert np.isinf(cells_between(grid, "Paris", "Cyprus"))
    assert cells_between(grid, "Sicily", (36, 10)) > 30 / resolution


def test_bridges_can_be_the_users_own():
    box = (30, 60, -10, 40)
    assert np.isinf(cells_between(build_grid(MapOptions(box, default_bridges=False)), "Paris", "London"))
    grid = build_grid(MapOptions(box, bridges=[(35, 33, 38, 31)]))
    assert np.isfinite(cells_between(grid, "Paris", "Cyprus"))


def test_an_isthmus_survives_coarse_cells():
    grid = build_grid(MapOptions(box=(-10, 30, -110, -60), resolution=2, default_bridges=False))
    assert np.isfinite(cells_between(grid, (20, -100), (2, -72)))


def test_a_map_can_cross_the_date_line():
    grid = build_grid(MapOptions(box=(55, 72, 160, -140)))
    cell, km = grid.nearest_land(np.array([65.0, 65, 66, 57]), np.array([-150.0, 210, 170, -178]))
    assert grid.centres[cell[:3]].tolist() == [[65, 210], [65, 210], [66, 170]]
    assert km[:3].max() < 1e-6 < 200 < km[3]


@pytest.mark.parametrize("name", ["mask.npz", "mask.csv"])
def test_a_users_mask_is_used_as_it_is(tmp_path, name):
    lat, lon = np.arange(50, 39, -1), np.arange(-5, 6)
    land = np.random.default_rng(0).random((11, 11)) < 0.6
    np.savez(tmp_path / "mask.npz", lat=lat, lon=lon, land=land)
    pd.DataFrame({"Lat": lat.repeat(11), "Lon": np.tile(lon, 11), "Land": 1 * land.ravel()}).to_csv(
        tmp_path / "mask.csv"
    )
    grid = build_grid(MapOptions(box=(40, 52, -5, 5), mask=tmp_path / name))
    np.testing.assert_array_equal(grid.land, np.pad(land[::-1], ((0, 2), (0, 0))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 0.02}, "cells; the limit is"),
        ({"resolution": 0.2}, "land cells; the limit is"),
        ({"box": (75, 30, -10, 80)}, "south, north, west and east"),
        ({"box": (30, 75, -10)}, "takes 4 numbers"),
        ({"box": (-10, 10, -140, -120)}, "no land"),
        ({"box": (60, 88, 0, 50), "resolution": 7}, "pole"),
        ({"bridges": [(0, 0, 40, 10)]}, "off the map"),
    ],
)
def test_impossible_maps_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        build_grid(MapOptions(**options))
