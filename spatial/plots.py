"""Maps, each drawn on a matplotlib axis. `fit` is a store with one model and allele age selected."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from .grid import degrees
from .land import etopo5
from .likelihood import Kind

if TYPE_CHECKING:
    from xarray import Dataset

# Colour-blind readers can tell these apart. The square root shows an allele while it is still rare.
_FREQUENCY_COLOURS: dict[str, Any] = {"cmap": "viridis", "norm": PowerNorm(0.5, 0, 1)}
_SEA, _LAND, _COAST, _ORIGIN = "#ffffff", "#e4e4e4", "#555555", "#d55e00"
_COAST_POINTS = 600


@lru_cache(4)
def _coasts(south: float, north: float, west: float, east: float) -> list[NDArray]:
    spacing = max(1 / 12, max(north - south, east - west) / _COAST_POINTS)
    lat, lon = np.arange(south, north + spacing, spacing), np.arange(west, east + spacing, spacing)
    return list(contour_generator(lon, lat, etopo5().at(lat, lon).astype(float)).lines(0.5))  # type: ignore[arg-type]


def _frame(axis: Axes, south: float, north: float, west: float, east: float) -> None:
    axis.add_collection(LineCollection(_coasts(south, north, west, east), colors=_COAST, linewidths=0.4, zorder=2))
    axis.set(ylim=(south, north), xlim=(west, east), aspect=1 / np.cos(np.radians((south + north) / 2)))
    for side, letters in ((axis.xaxis, "EW"), (axis.yaxis, "NS")):
        side.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        side.set_major_formatter(FuncFormatter(lambda value, _, letters=letters: degrees(value, letters)))


def _base(axis: Axes, fit: "Dataset") -> None:
    lat, lon, land = (fit[name].to_numpy() for name in ("lat", "lon", "land"))
    half = (lat[1] - lat[0]) / 2
    axis.pcolormesh(lon, lat, land, cmap=ListedColormap([_SEA, _LAND]), vmin=0, vmax=1, rasterized=True)
    _frame(axis, lat[0] - half, lat[-1] + half, lon[0] - half, lon[-1] + half)


def plot_places(axis: Axes, lat: NDArray, lon: NDArray, date_bp: NDArray) -> ScalarMappable:
    """Any samples, coloured by date, on the part of the world that holds them."""
    lon = min(((lon + 180) % 360 - 180, lon % 360), key=np.ptp)
    margin = max(2, np.ptp(lat) / 10, np.ptp(lon) / 20)
    _frame(axis, max(lat.min() - margin, -85), min(lat.max() + margin, 85), lon.min() - margin, lon.max() + margin)
    order = np.argsort(date_bp)
    return axis.scatter(
        lon[order], lat[order], 12, date_bp[order], cmap="viridis", linewidths=0, zorder=3, rasterized=True
    )


def _mark_origin(axis: Axes, fit: "Dataset") -> None:
    place = float(fit["origin_lon"]), float(fit["origin_lat"])
    axis.plot(*place, "*", color=_ORIGIN, markeredgecolor="white", markersize=13, zorder=5, label="Best origin")


def _scatter_samples(axis: Axes, fit: "Dataset", oldest: float, youngest: float, area: float) -> ScalarMappable:
    """Samples pooled by place, with an area that grows with their alleles."""
    names = ("lat", "lon", "date_bp", "kind", "n", "count", "aa", "ad", "dd")
    rows = (
        fit[[f"sample_{name}" for name in names]]
        .to_dataframe()
        .rename(columns=lambda name: name.removeprefix("sample_"))
    )
    rows = rows[rows["date_bp"].between(youngest, oldest)]
    share = (rows["count"] / rows["n"]).fillna((rows["ad"] / 2 + rows["dd"]) / (rows["aa"] + rows["ad"] + rows["dd"]))
    alleles = rows["n"].where(rows["kind"] <= Kind.GROUP, 1)
    pooled = (
        rows.assign(alleles=alleles, derived=alleles * share)
        .groupby(["lat", "lon"], as_index=False)[["alleles", "derived"]]
        .sum()
    )
    pooled = pooled.assign(share=pooled["derived"] / pooled["alleles"]).sort_values("share")
    size = area * pooled["alleles"].clip(upper=200) ** 0.4
    return axis.scatter(
        pooled["lon"],
        pooled["lat"],
        size,
        pooled["share"],
        edgecolors="white",
        linewidths=0.3,
        zorder=3,
        **_FREQUENCY_COLOURS,
    )


def plot_samples(axis: Axes, fit: "Dataset", oldest: float = np.inf, youngest: float = 0) -> ScalarMappable:
    """The samples between two dates, coloured by their share of the derived allele."""
    _base(axis, fit)
    return _scatter_samples(axis, fit, oldest, youngest, 14)


def plot_origins(axis: Axes, fit: "Dataset") -> ScalarMappable:
    """Each origin's log-likelihood below the best, and the outline of the 95% region."""
    _base(axis, fit)
    lat, lon, inside = (fit[name].to_numpy() for name in ("lat", "lon", "in_region"))
    deficit = float(fit["best_loglik"]) - fit["loglik"].to_numpy()
    most = max(np.nanquantile(deficit, 0.6), 3 * deficit[inside].max(), 10)
    mesh = axis.pcolormesh(lon, lat, deficit, cmap="cividis_r", norm=PowerNorm(0.5, 0, most), rasterized=True)
    size, padded = lat[1] - lat[0], np.pad(inside, 1)
    corner = np.array([lon[0], lat[0]]) - size / 2
    across = [[(j, i), (j + 1, i)] for i, j in np.argwhere(np.diff(padded, axis=0)[:, 1:-1])]
    along = [[(j, i), (j, i + 1)] for i, j in np.argwhere(np.diff(padded, axis=1)[1:-1])]
    outline = list(corner + size * np.array(across + along))
    axis.add_collection(LineCollection(outline, colors=_ORIGIN, linewidths=1.4, zorder=4, label="95% region"))
    _mark_origin(axis, fit)
    axis.legend(loc="upper left", fontsize="small")
    return mesh


def frequency_at(fit: "Dataset", date_bp: float) -> NDArray:
    return fit["frequency"].sel(date_bp=date_bp, method="nearest").to_numpy()


def plot_frequency(axis: Axes, fit: "Dataset", date_bp: float) -> QuadMesh:
    """The fitted frequency at the stored date nearest to this one."""
    _base(axis, fit)
    _mark_origin(axis, fit)
    axis.set_title(date_label(float(fit["date_bp"].sel(date_bp=date_bp, method="nearest"))))
    return axis.pcolormesh(fit["lon"], fit["lat"], frequency_at(fit, date_bp), rasterized=True, **_FREQUENCY_COLOURS)


def date_label(date_bp: float) -> str:
    return f"{date_bp:,.10g} years BP" if date_bp else "Present"
