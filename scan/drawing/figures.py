"""Whole figures, made of the plots."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from . import plots

if TYPE_CHECKING:
    from xarray import Dataset

_LOCI_ACROSS = 4


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=150, layout="constrained")


def plain_axes(figure: Figure) -> Figure:
    for axis in figure.axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure


def locus_figure(loci: "Dataset") -> Figure:
    """s(t) above the frequency, for each SNP of `locus`."""
    rows, columns = -(-loci.sizes["id"] // _LOCI_ACROSS), min(loci.sizes["id"], _LOCI_ACROSS)
    figure = new_figure(max(3.3 * columns, 5), 5 * rows + 0.4)
    grid = figure.add_gridspec(2 * rows, columns)
    for number in range(loci.sizes["id"]):
        snp, (row, column) = loci.isel(id=number), divmod(number, _LOCI_ACROSS)
        upper, lower = (figure.add_subplot(grid[2 * row + step, column]) for step in (0, 1))
        plots.selection(upper, snp)
        plots.frequency(lower, snp)
        mean = "mean s {:.3f} ({:.3f} to {:.3f})".format(*(snp[f"s_mean{end}"].item() for end in ("", "_low", "_high")))
        upper.set_title(f"{plots.plain(snp['id'].item())[:36]}\n{mean}", fontsize="medium")
        upper.set(xlabel="")
    figure.legend(
        *lower.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, fontsize="small"
    )
    return plain_axes(figure)


def tuning_figure(tuned: "Dataset") -> Figure:
    """Each scenario's fits at the recommended smoothing, above error, bias and power at each."""
    figure = new_figure(11, 6.5)
    grid = figure.add_gridspec(2)
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    best = tuned.sel(log10_lambda=tuned.attrs["recommended"])
    for number, axis in enumerate(np.ravel(upper.subplots(1, tuned.sizes["scenario"], sharey=True))):
        plots.recovery(axis, scenario := best.isel(scenario=number))
        axis.set_title(f"{plots.plain(scenario['scenario'].item())}, log₁₀ λ = {tuned.attrs['recommended']:g}")
    for axis, measure in zip(lower.subplots(1, 3), ("rmse", "bias", "power"), strict=True):
        plots.tuning(axis, tuned, measure)
    for half in (upper, lower):
        half.legend(*half.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return plain_axes(figure)


def polygenic_figure(tests: pd.DataFrame, snps: pd.DataFrame) -> Figure:
    """Every trait, beside the SNPs of the one with the smallest P."""
    figure, best = new_figure(10, 4.2), tests.sort_values(["p", "p_correlation"])["trait"].iloc[0]
    left, right = figure.subplots(1, 2)
    plots.traits(left, tests)
    plots.effects(right, snps[snps["trait"] == best])
    right.set_title(plots.plain(best))
    return plain_axes(figure)


def comparison_figure(compared: pd.DataFrame) -> Figure:
    figure = new_figure(6.5, 4.2)
    plots.comparison(figure.subplots(), compared)
    return plain_axes(figure)
