"""Plots of a whole scan, each drawn on a matplotlib axis."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray
from scipy.stats import beta

from ..overview import Overview
from .plots import BLUE, GREY, ORANGE, P_LABEL, SKY, VERMILION, plain

# More than any figure has pixels, so that no point that could be seen is left out.
_PIXELS = 2000, 500
_LABELLED, _TICKS, _CROWDED = 10, 30, 10_000
_FLANK = 500_000


def _visible(x: NDArray, y: NDArray) -> NDArray:
    """One of the points in each pixel."""
    cells = [(v - v.min()) * ((n - 1) / max(np.ptp(v), 1e-9)) for v, n in zip((x, y), _PIXELS, strict=True)]
    last = np.full(_PIXELS, -1)
    last[cells[0].astype(int), cells[1].astype(int)] = np.arange(len(x))
    return np.sort(last[last >= 0])


def _threshold(axis: Axes, scan: Overview) -> float:
    level = -np.log10(scan.regions.attrs["snp_threshold"])
    axis.axhline(level, color=GREY, linestyle="--", linewidth=0.8, label="Threshold for one SNP")
    return level


def _along_genome(scan: Overview, snps: pd.DataFrame) -> tuple[NDArray, pd.Series]:
    """Each SNP's place on the x axis, and each chromosome's middle. SNPs with no position are in their file's order."""
    if (scan.snps["pos"] < 0).any():
        return snps.index.to_numpy(), pd.Series([], dtype=float)
    spans = scan.snps.groupby("chrom", sort=False, observed=True)["pos"].agg(["min", "max"])
    lengths = (spans["max"] - spans["min"] + 1).clip(lower=(spans["max"] - spans["min"]).sum() / 200)
    ends = (lengths + lengths.sum() / 200).cumsum()
    offsets = (ends - lengths - spans["min"]).reindex(snps["chrom"].cat.categories).to_numpy()
    return snps["pos"].to_numpy() + offsets[snps["chrom"].cat.codes], ends - lengths / 2


def manhattan(axis: Axes, scan: Overview, shuffled: bool = False) -> None:
    """Every fitted SNP's P-value, of the real scan or of the one with shuffled dates."""
    snps = scan.shuffled if shuffled else scan.snps
    if snps is None:
        raise ValueError("this scan has no shuffled control")
    (x, middles), y = _along_genome(scan, snps), snps["neg_log10_p"].to_numpy()
    known = np.flatnonzero(np.isfinite(x + y))
    shown = known[_visible(x[known], y[known])] if len(known) else known
    odd = middles.index.get_indexer(snps["chrom"].iloc[shown]) % 2 == 1 if len(middles) else shown < 0
    size = 3 if len(snps) > _CROWDED else 5
    for rows, colour in zip((shown[~odd], shown[odd]), (GREY, "#aaaaaa") if shuffled else (BLUE, SKY), strict=True):
        axis.plot(x[rows], y[rows], ".", color=colour, markersize=size, markeredgewidth=0, rasterized=True)
    top = max(_threshold(axis, scan), np.max(y[shown], initial=0))
    axis.set(ylabel=P_LABEL + ("\ndates shuffled" if shuffled else ""), ylim=(0, 1.12 * top), xmargin=0.01)
    axis.set_xlabel("Chromosome" if len(middles) else "SNP, in the order of the input")
    if len(middles):
        ticks = middles.iloc[:: -(-len(middles) // _TICKS)]
        axis.set_xticks(ticks, [plain(name)[:12] for name in ticks.index], fontsize="x-small")
    if not shuffled and len(scan.regions):
        leads = snps.index.get_indexer(scan.regions.index)
        axis.plot(x[leads], y[leads], "D", color=VERMILION, markersize=3.5, label="A region's lead SNP")
        _name_leads(axis, scan, pd.Series(x[leads], scan.regions.index))


def _name_leads(axis: Axes, scan: Overview, x: pd.Series) -> None:
    """The strongest, unless one would be written over another."""
    names = scan.regions.get("nearest_gene", scan.regions["lead_id"]).replace("", pd.NA).fillna(scan.regions["lead_id"])
    (left, right), top, taken = axis.get_xlim(), axis.get_ylim()[1], list[tuple[float, float]]()
    for row in scan.strongest(_LABELLED):
        across, y = (x[row] - left) / (right - left), scan.snps.at[row, "neg_log10_p"]
        if all(abs(across - other) > 0.13 or abs(y - height) > 0.06 * top for other, height in taken):
            taken.append((across, y))
            side = "left" if across < 0.05 else "right" if across > 0.95 else "center"
            text = plain(names[row][:20])
            axis.annotate(text, (x[row], y), (0, 4), textcoords="offset points", ha=side, fontsize="x-small")


def qq(axis: Axes, scan: Overview) -> None:
    """The real and the shuffled P-values against those expected with no selection."""
    count = len(scan.snps)
    ranks = np.unique(np.geomspace(1, count, 200).round())
    low, high = (-np.log10(beta.ppf(level, ranks, count + 1 - ranks)) for level in (0.975, 0.025))
    expected = -np.log10((ranks - 0.5) / count)
    axis.fill_between(expected, low, high, color="#dddddd", linewidth=0, label="95% of unlinked neutral SNPs")
    axis.plot([0, expected[0]], [0, expected[0]], color=GREY, linewidth=0.8)
    for snps, style, label in ((scan.shuffled, "x", "Dates shuffled"), (scan.snps, ".", "Real dates")):
        if snps is not None and len(snps):
            y = np.sort(snps["neg_log10_p"].dropna().to_numpy())[::-1]
            shown = np.unique(np.geomspace(1, len(y), 1500).round().astype(int))
            colour = BLUE if snps is scan.snps else ORANGE
            axis.plot(-np.log10((shown - 0.5) / len(y)), y[shown - 1], style, color=colour, markersize=3.5, label=label)
    axis.set(xlabel=f"Expected {P_LABEL}", ylabel=f"Observed {P_LABEL}", xlim=0, ylim=0)
    axis.legend(frameon=False, fontsize="small", loc="upper left")


def zoom(axis: Axes, scan: Overview, row: int) -> None:
    """The SNPs around the one in this row of the store, with its region if it leads one."""
    chrom, pos, strength = scan.snps.loc[row, ["chrom", "pos", "neg_log10_p"]]
    start, end = scan.regions.loc[row, ["start", "end"]] if row in scan.regions.index else (pos, pos)
    near = scan.snps[(scan.snps["chrom"] == chrom) & scan.snps["pos"].between(start - _FLANK, end + _FLANK)]
    if end > start:
        axis.axvspan(start / 1e6, end / 1e6, color="#eeeeee", linewidth=0, label="Region")
    near = near.iloc[_visible(near["pos"].to_numpy(), near["neg_log10_p"].fillna(0).to_numpy())]
    axis.plot(near["pos"] / 1e6, near["neg_log10_p"], ".", color=BLUE, markersize=4, rasterized=True)
    axis.plot(pos / 1e6, strength, "D", color=VERMILION, markersize=5, label="Lead SNP")
    _threshold(axis, scan)
    axis.set(xlabel=f"Chromosome {plain(chrom)[:20]} (Mb)", ylabel=P_LABEL, ylim=0)
    axis.set_xlim(max(start - _FLANK, 0) / 1e6, (end + _FLANK) / 1e6)
    axis.xaxis.set_major_locator(MaxNLocator(4))
    axis.ticklabel_format(useOffset=False)


def sample_dates(axis: Axes, scan: Overview) -> None:
    """The samples through time or, for a scan of counts, the alleles."""
    if scan.samples is None:
        axis.hist(scan.alleles.index, 40, weights=scan.alleles, color=BLUE)
        axis.set_ylabel("Alleles at a fitted SNP (mean)")
    else:
        dates = [scan.samples.loc[scan.samples["ploidy"] == ploidy, "date_bp"] for ploidy in (1, 2)]
        axis.hist(dates, 40, stacked=True, color=[BLUE, ORANGE], label=["Pseudohaploid", "Diploid"])
        axis.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
        axis.set_ylabel("Samples")
    axis.set_xlabel("Years before 1950")
    axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axis.invert_xaxis()
