"""Which cells of the map are land: a fine mask, its straits bridged, made coarse without cutting any route."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .grid import KM_PER_DEGREE, Grid
from .options import MOST_GRID_CELLS, MOST_LAND_CELLS, STRAIT_KM, MapOptions

# The paper's, as south, north, west and east edges: the English Channel, and Corsica to Italy.
_PAPER_BRIDGES = ((48.5, 52.5, -6.5, 1.5), (40.5, 42.5, 8.5, 11.5))
_POINTS_PER_DEGREE = 12


class Mask(NamedTuple):
    """Land at the nodes of a regular grid."""

    lat: NDArray
    lon: NDArray
    land: NDArray

    def at(self, lat: NDArray, lon: NDArray) -> NDArray:
        """Land [lat, lon] at the nearest nodes. Beyond the mask is sea."""
        lat_step, lon_step = (np.ptp(axis) / (len(axis) - 1) for axis in (self.lat, self.lon))
        row = np.floor((lat - self.lat[0]) / lat_step + 0.5).astype(int).clip(-1, len(self.lat))
        column = ((lon - self.lon[0] + lon_step / 2) % 360 / lon_step).astype(int).clip(0, len(self.lon))
        return np.pad(self.land, ((0, 1), (0, 1)))[np.ix_(row, column)]


def etopo5() -> Mask:
    with files(__package__).joinpath("etopo5_land.npz").open("rb") as file, np.load(file) as packed:
        return Mask(packed["lat"], packed["lon"], np.unpackbits(packed["land_bits"], axis=1).view(bool))


def read_mask(path: Path) -> Mask:
    """An .npz file of `lat`, `lon` and `land`, or a table with those columns."""
    if path.suffix.lower() == ".npz":
        try:
            with np.load(path) as arrays:
                lat, lon, land = (arrays[name].astype(float) for name in ("lat", "lon", "land"))
            lat, lon, land = (
                values.ravel() for values in (*np.meshgrid(lat, lon, indexing="ij"), land.reshape(lat.size, lon.size))
            )
        except (KeyError, ValueError, TypeError, EOFError, BadZipFile):
            raise InputError(f"{path} must hold the arrays lat, lon and land [lat, lon]") from None
    else:
        from ..genotypes.tables import read_table

        table = read_table(path, [["lat"], ["lon"], ["land"]])
        lat, lon, land = map(table.numbers, ("lat", "lon", "land"))
    (lats, row), (lons, column) = (np.unique(axis, return_inverse=True) for axis in (lat, lon))
    even = all(len(axis) > 1 and np.ptp(np.diff(axis)) < 0.05 * np.diff(axis).min() for axis in (lats, lons))
    if not (even and len(lats) * len(lons) == len(land) and np.isin(land, (0, 1)).all()):
        raise InputError(f"{path} must give land as 0 or 1 at every point of an evenly spaced grid")
    nodes = np.zeros((len(lats), len(lons)), bool)
    nodes[row, column] = land
    return Mask(lats, lons, nodes)


def _axes(options: MapOptions) -> tuple[NDArray, NDArray]:
    (south, north, west, east), size = options.box, options.resolution
    spans = north - south, min((east - west) % 360 or abs(east - west), 360 - size)
    rows, columns = (int(span / size + 1e-6) + 1 for span in spans)
    if min(rows, columns) < 2:
        raise InputError("--box is south, north, west and east, and must span at least two cells each way")
    if max(-south, south + (rows - 1) * size) + size / 2 > 90:
        raise InputError("the cells of this --box and --resolution would pass a pole")
    if rows * columns > MOST_GRID_CELLS:
        raise InputError(f"this --box and --resolution make {rows * columns:,} cells; the limit is {MOST_GRID_CELLS:,}")
    return np.round(south + size * np.arange(rows, dtype=float), 9), np.round(
        west + size * np.arange(columns, dtype=float), 9
    )


def _gaps(land: NDArray) -> NDArray:
    """At each point, the number of points of sea between the land on either side along its row."""
    place, far = np.arange(land.shape[1], dtype=np.int32), 2**20
    before = np.maximum.accumulate(np.where(land, place, -far), axis=1)
    after = np.minimum.accumulate(np.where(land, place, far)[:, ::-1], axis=1)[:, ::-1]
    return after - before - 1


def _bridge_by_default(fine: NDArray, lat: NDArray, lon: NDArray) -> NDArray:
    spacing = (lat[1] - lat[0]) * KM_PER_DEGREE
    east_west = _gaps(fine) <= STRAIT_KM / (spacing * np.cos(np.radians(lat)))[:, None]
    bridged = east_west | (STRAIT_KM / spacing >= _gaps(fine.T).T)
    for south, north, west, east in _PAPER_BRIDGES:
        bridged[np.ix_((south < lat) & (lat < north), (lon - west) % 360 < east - west)] = True
    return bridged


def _coarsen(fine: NDArray, points: int) -> NDArray:
    """Cells that are mostly land, and those others without which a strait or an isthmus would be cut."""
    blocks = fine.reshape(len(fine) // points, points, -1, points)
    share = blocks.mean(axis=(1, 3))
    linked: dict[tuple[int, int], set[tuple[int, int]]] = {(i, j): set() for i, j in np.argwhere(share).tolist()}
    north = (blocks[:-1, -1] & blocks[1:, 0]).any(axis=2)
    east = (blocks[:, :, :-1, -1] & blocks[:, :, 1:, 0]).any(axis=1)
    for faces, up, right in ((north, 1, 0), (east, 0, 1)):
        for i, j in np.argwhere(faces).tolist():
            linked[i, j].add((i + up, j + right))
            linked[i + up, j + right].add((i, j))

    def has_detour(cell: tuple[int, int]) -> bool:
        reached = set(sorted(linked[cell])[:1])
        for _ in range(4):
            reached |= {other for near in reached for other in linked[near]} - {cell}
        return linked[cell] <= reached

    minor = sorted((cell for cell in linked if share[cell] < 0.5), key=share.__getitem__)
    # Losing one cell can leave another as a dead end.
    while spare := [cell for cell in minor if cell in linked and has_detour(cell)]:
        for cell in filter(has_detour, spare):
            for other in linked.pop(cell):
                linked[other].remove(cell)
    return np.array([[(i, j) in linked for j in range(share.shape[1])] for i in range(len(share))])


def _add_bridge(grid: Grid, bridge: Sequence[float]) -> None:
    lat, lon = np.array(bridge[::2]), grid.unwrap(np.array(bridge[1::2]))
    if not grid.covers(lat, lon).all():
        raise InputError(f"--bridge {','.join(f'{value:g}' for value in bridge)} has an end off the map")
    row, column = grid.place_of(*(np.linspace(start, end, sum(grid.land.shape)) for start, end in (lat, lon)))
    # The corner cell too, as nothing crosses a diagonal.
    grid.land[row, column] = grid.land[row[1:], column[:-1]] = True


def build_grid(options: MapOptions) -> Grid:
    """All of the map's land, connected or not."""
    lat, lon = _axes(options)
    points = int(np.ceil(options.resolution * _POINTS_PER_DEGREE))
    # A hair to the north-east, so that no point lies midway between two nodes of the mask.
    offsets = ((np.arange(points) + 0.501) / points - 0.5) * options.resolution
    fine_lat, fine_lon = ((axis[:, None] + offsets).ravel() for axis in (lat, lon))
    fine = (read_mask(Path(options.mask)) if options.mask else etopo5()).at(fine_lat, fine_lon)
    if options.default_bridges and not options.mask:
        fine = _bridge_by_default(fine, fine_lat, fine_lon)
    grid = Grid(lat, lon, _coarsen(fine, points))
    for bridge in options.bridges:
        _add_bridge(grid, bridge)
    if not (cells := grid.land.sum()):
        raise InputError("the map has no land; --box is south, north, west and east")
    if cells > MOST_LAND_CELLS:
        raise InputError(f"this --box and --resolution make {cells:,} land cells; the limit is {MOST_LAND_CELLS:,}")
    return grid
