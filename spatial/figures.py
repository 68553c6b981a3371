"""A fit's maps as whole figures and as an animation."""

from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure, FigureBase
from numpy.typing import NDArray

from ..deploy.errors import InputError
from ..deploy.files import FIGURE_SUFFIXES, output_suffix, whole_or_not_at_all
from ..deploy.keywords import check_choice, check_number, several
from .options import VIEWS
from .plots import date_label, frequency_at, plot_frequency, plot_origins, plot_samples
from .tables import open_fit

if TYPE_CHECKING:
    from xarray import Dataset

_SUFFIXES = (*FIGURE_SUFFIXES, ".gif")
_PANEL_INCHES, _PANELS, _MOST_PANELS = 3.5, 6, 48
_FREQUENCY = "Frequency of the derived allele"


def select(fits: "Dataset", model: str | None = None, allele_age: float | None = None) -> "Dataset":
    """One fit of a store: by default at its first allele age, and the model with the least AIC."""
    ages, models = fits["allele_age"].to_numpy().tolist(), fits["model"].to_numpy().tolist()
    if allele_age not in (None, *ages) or (model and model.upper() not in models):
        raise InputError(
            f"the store has model {', '.join(models)} at allele age {', '.join(f'{age:g}' for age in ages)}"
        )
    fits = fits.sel(allele_age=allele_age or ages[0])
    return fits.isel(model=models.index(model.upper()) if model else int(fits["aic"].argmin("model"))).load()


def _panel_dates(fit: "Dataset") -> NDArray:
    """From when the allele first reaches 1% somewhere, as it cannot be seen before."""
    dates, highest = fit["date_bp"].to_numpy(), fit["frequency"].max(["lat", "lon"]).to_numpy()
    first = min(int(np.argmax(highest >= min(0.01, highest.max() / 10))), len(dates) - _PANELS)
    return dates[np.linspace(first, len(dates) - 1, _PANELS).round().astype(int)]


def _samples(figure: FigureBase, fit: "Dataset") -> None:
    dates = fit["sample_date_bp"].to_numpy()
    split = float(f"{np.median(dates[dates > 0]):.2g}") if (dates > 0).any() else 1
    spans = {
        f"Samples before {split:,g} BP": (np.inf, np.nextafter(split, np.inf)),
        f"Ancient samples since {split:,g} BP": (split, np.nextafter(0, 1)),
        "Present-day samples": (0, 0),
    }
    spans = {title: span for title, span in spans.items() if ((dates <= span[0]) & (dates >= span[1])).any()}
    axes = figure.subplots(1, len(spans), sharey=True, squeeze=False)[0]
    for axis, (title, span) in zip(axes, spans.items(), strict=True):
        colours = plot_samples(axis, fit, *span)
        axis.set_title(title)
    figure.colorbar(colours, ax=axes, label="Share of derived alleles", shrink=0.8)


def _origins(figure: FigureBase, fit: "Dataset") -> None:
    axis = figure.subplots()
    axis.set_title(f"Origin under model {fit['model'].item()}, {date_label(float(fit['allele_age']))}")
    colours, bar = plot_origins(axis, fit), axis.inset_axes((1.03, 0.1, 0.025, 0.8))
    figure.colorbar(colours, cax=bar, label="Log-likelihood below the best", extend="max")


def _spread(figure: FigureBase, fit: "Dataset", dates: Sequence[float]) -> None:
    columns = min(len(dates), 3)
    axes = figure.subplots(-(-len(dates) // columns), columns, sharex=True, sharey=True, squeeze=False).ravel()
    for axis, date in zip(axes, dates, strict=False):
        colours = plot_frequency(axis, fit, date)
    for axis in axes[len(dates) :]:
        axis.set_axis_off()
    figure.colorbar(colours, ax=axes, label=_FREQUENCY, shrink=0.8, aspect=30)


def _panel_height(fit: "Dataset") -> float:
    shape = fit.sizes["lat"] / fit.sizes["lon"] / np.cos(np.radians(float(fit["lat"].mean())))
    return _PANEL_INCHES * float(np.clip(shape, 0.4, 1.5))


def frames(fit: "Dataset", most: int = 1000) -> Iterator[tuple[float, Figure]]:
    """One figure, drawn again for each of at most this many dates from the allele's origin to the present."""
    figure = Figure((1.9 * _PANEL_INCHES, 1.6 * _panel_height(fit) + 0.3), layout="constrained")
    axis, dates = figure.subplots(), fit["date_bp"].where(fit["date_bp"] <= fit["allele_age"], drop=True).to_numpy()
    mesh = plot_frequency(axis, fit, 0)
    figure.colorbar(mesh, ax=axis, label=_FREQUENCY, shrink=0.8)
    for date in dates[:: -max(1, -(-len(dates) // most))][::-1]:
        mesh.set_array(frequency_at(fit, date))
        axis.set_title(date_label(date))
        yield date, figure
        # The first frame's layout stays. With any engine, even "none", saving draws the figure twice.
        figure.set_layout_engine(None)


def _animate(fit: "Dataset", path: Path) -> Figure:
    writer, pictures = PillowWriter(fps=6), frames(fit)
    _, figure = next(pictures)
    with writer.saving(figure, path, 90):
        writer.grab_frame()
        for _ in pictures:
            writer.grab_frame()
    return figure


def fit_figure(fit: "Dataset", view: str = "all", dates: Sequence[float] | None = None) -> Figure:
    dates = _panel_dates(fit).tolist() if dates is None else several(dates)
    for date in dates or [np.nan]:
        check_number("at", date, 0, float(fit["date_bp"].max()))
    if len(dates) > _MOST_PANELS:
        raise InputError(f"--at takes at most {_MOST_PANELS} dates")
    rows = {"samples": 1.0, "origin": 1.7, "spread": -(-len(dates) // 3)}
    rows = rows if view == "all" else {view: rows[view]}
    width = {"origin": 2.3, "spread": min(len(dates), 3) + 0.3}.get(view, 3.3)
    size = width * _PANEL_INCHES, sum(rows.values()) * (_panel_height(fit) + 0.5)
    figure = Figure(size, dpi=150, layout="constrained")
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=list(rows.values())).ravel()
    for name, part in zip(rows, parts, strict=True):
        {"samples": _samples, "origin": _origins, "spread": partial(_spread, dates=dates)}[name](part, fit)  # type: ignore[operator]
    return figure


def draw_map(
    store: str | PathLike,
    *,
    out: str | PathLike | None = None,
    view: str = "all",
    dates: Sequence[float] | None = None,
    model: str | None = None,
    allele_age: float | None = None,
) -> Figure:
    """Draw the samples, the origin, the spread at these dates, or all three. A .gif is the spread, animated."""
    check_choice("view", view, VIEWS)
    animated = out is not None and output_suffix(Path(out), _SUFFIXES) == ".gif"
    if animated and (dates is not None or view in ("samples", "origin")):
        raise InputError("a .gif shows the spread at every date, and takes no --view or --at")
    fit = select(open_fit(store), model, allele_age)
    if out is None:
        return fit_figure(fit, view, dates)
    with whole_or_not_at_all(Path(out), _SUFFIXES) as unfinished:
        if animated:
            return _animate(fit, unfinished)
        (figure := fit_figure(fit, view, dates)).savefig(unfinished)
        return figure
