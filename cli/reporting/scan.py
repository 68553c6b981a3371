"""The report of a scan."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray
from matplotlib.figure import Figure

from ...scan.drawing import genome_plots, plots
from ...scan.drawing.figures import new_figure, plain_axes
from ...scan.hits import FLAGS
from ...scan.overview import Overview
from ...scan.reading.filters import OK, REASONS
from ...spatial.plots import plot_places
from ..scan_summary import describe_calibration, scan_warnings
from .page import Page

_DETAILED, _DETAILED_WITHOUT_HITS = 20, 3
_LISTED, _LISTED_WITHOUT_HITS = 2000, 10
# With fewer SNPs, a plot of the genome shows nothing that the table does not.
_LEAST_FOR_GENOME = 20
_SNP_COLUMNS = ("id", "chrom", "pos", "effect_allele", "n", "s_mean", "p", "q", "p_change")


def _samples(scan: Overview) -> Figure:
    placed = None if scan.samples is None else scan.samples.dropna()
    figure = new_figure(10, 3.6)
    if placed is None or placed.empty:
        genome_plots.sample_dates(figure.subplots(), scan)
        return plain_axes(figure)
    left, right = figure.subplots(1, 2)
    genome_plots.sample_dates(left, scan)
    left.spines[["top", "right"]].set_visible(False)
    colours = plot_places(right, *(placed[name].to_numpy() for name in ("lat", "lon", "date_bp")))
    figure.colorbar(colours, label="Years before 1950", shrink=0.85)
    return figure


def _manhattan(scan: Overview) -> Figure:
    panels = 1 if scan.shuffled is None else 2
    figure = new_figure(10, 1.6 + 1.8 * panels)
    axes = figure.subplots(panels, sharex=True, squeeze=False, height_ratios=[2, 1][:panels])[:, 0]
    for number, axis in enumerate(axes):
        genome_plots.manhattan(axis, scan, shuffled=bool(number))
        axis.label_outer()
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False, fontsize="small"
    )
    return plain_axes(figure)


def _qq(scan: Overview) -> Figure:
    figure = new_figure(5, 4)
    genome_plots.qq(figure.subplots(), scan)
    return plain_axes(figure)


def _locus(scan: Overview, row: int, snp: xarray.Dataset) -> Figure:
    figure, placed = new_figure(10, 3), snp["pos"].item() >= 0
    *around, middle, last = figure.subplots(1, 2 + placed)
    for axis in around:
        genome_plots.zoom(axis, scan, row)
    plots.selection(middle, snp)
    plots.frequency(last, snp)
    entries = {
        label: handle for axis in figure.axes for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=6, frameon=False, fontsize="small")
    return plain_axes(figure)


def _details(page: Page, scan: Overview, rows: pd.Index, loci: xarray.Dataset) -> list[dict[str, Any]]:
    details = []
    for rank, row in enumerate(rows, 1):
        snp = loci.isel(id=rank - 1)
        values = {str(name): snp[name].item() for name in snp.variables if not snp[name].ndim}
        region = scan.regions.loc[row].to_dict() if row in scan.regions.index else None
        details.append(
            values | {"rank": rank, "region": region, "image": page.image(f"locus-{rank:02}", _locus(scan, row, snp))}
        )
    return details


def scan_report(page: Page, store: Path, **merging: Any) -> None:
    scan = Overview(store, **merging)
    run, genome = scan.run, len(scan.snps) >= _LEAST_FOR_GENOME
    listed = scan.strongest(_LISTED if len(scan.regions) else _LISTED_WITHOUT_HITS)
    regions = scan.regions.loc[listed] if len(scan.regions) else scan.regions
    raised = set(",".join(regions["flags"]).split(","))
    detailed = listed[: _DETAILED if len(regions) else _DETAILED_WITHOUT_HITS]
    loci = scan.loci(detailed)
    page.write(
        "scan.html",
        name=store.absolute().name,
        attrs=run.attrs,
        options=run.attrs["options"],
        summary=run.summary,
        fitted=run.summary["status"][OK],
        unfitted={REASONS[status]: count for status, count in run.summary["status"].items() if count and status != OK},
        dates=scan.alleles.index if scan.samples is None else np.sort(scan.samples["date_bp"])[::-1],
        ne=run.read("ne"),
        warnings=scan_warnings(run),
        calibration=describe_calibration(run),
        thresholds=scan.regions.attrs,
        region_count=len(scan.regions),
        unflagged=int((scan.regions["flags"] == "").sum()),
        regions=regions.to_dict("records"),
        flags={flag: meaning for flag, meaning in FLAGS.items() if flag in raised},
        snps=[] if len(regions) else run.snps(listed.to_numpy(), _SNP_COLUMNS).to_dict("records"),
        samples_image=page.image("samples", _samples(scan)),
        manhattan_image=genome and page.image("manhattan", _manhattan(scan)),
        qq_image=genome and page.image("qq", _qq(scan)),
        details=_details(page, scan, detailed, loci),
        followed=loci.attrs,
    )
