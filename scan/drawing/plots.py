"""Plots of a scan's findings, each drawn on a matplotlib axis."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

if TYPE_CHECKING:
    from xarray import Dataset

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
_SERIES, _MARKERS, GREY = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY), "os^Dv<", "#555555"
_S_LABEL, _LAMBDA_LABEL, P_LABEL = "s (per generation)", "Smoothing, log₁₀ λ", "-log₁₀ P"
_TIME_BINS = 15
_MOST_LABELS = 8


def plain(text: object) -> str:
    """Users' names, which matplotlib would read as mathematics between dollar signs."""
    return str(text).replace("$", r"\$")


def _years(axis: Axes, snp: "Dataset") -> None:
    axis.set(xlabel="Years before 1950", xlim=snp["date_bp"].to_numpy()[[0, -1]])
    axis.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))


def _band(axis: Axes, snp: "Dataset", name: str, label: str) -> None:
    low, high = snp[f"{name}_low"], snp[f"{name}_high"]
    axis.fill_between(snp["date_bp"], low, high, color=BLUE, alpha=0.2, linewidth=0, label="95% band")
    axis.plot(snp["date_bp"], snp[name], color=BLUE, label=label)
    _years(axis, snp)


def selection(axis: Axes, snp: "Dataset") -> None:
    """s(t) of one SNP of `locus`."""
    axis.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
    _band(axis, snp, "s", "Estimate")
    axis.set(ylabel=_S_LABEL)


def frequency(axis: Axes, snp: "Dataset") -> None:
    """The frequency of one SNP of `locus`, with its samples pooled in time."""
    _band(axis, snp, "freq", "Estimate")
    n, dates = snp["sample_size"].to_numpy(), snp["date_bp"].to_numpy()
    alleles, effect, age = (np.histogram(dates, _TIME_BINS, weights=x)[0] for x in (n, snp["count"].data, n * dates))
    seen = alleles > 0
    points = age[seen] / alleles[seen], effect[seen] / alleles[seen], 4 + 70 * alleles[seen] / alleles.max()
    axis.scatter(
        *points, color=VERMILION, alpha=0.8, linewidth=0, clip_on=False, zorder=3, label="Samples (area: alleles)"
    )
    allele = plain(snp["effect_allele"].item())[:10] if "effect_allele" in snp else ""
    axis.set(ylabel=f"Frequency of {allele or 'the effect allele'}", ylim=(0, 1))


def tuning(axis: Axes, tuned: "Dataset", measure: str) -> None:
    """One of `tune`'s power, bias, sd and rmse, for each scenario."""
    for number, scenario in enumerate(tuned["scenario"].to_numpy()):
        colour, marker = _SERIES[number % len(_SERIES)], _MARKERS[number % len(_MARKERS)]
        axis.plot(tuned["log10_lambda"], tuned[measure][number], color=colour, marker=marker, label=plain(scenario))
    axis.axvline(tuned.attrs["recommended"], color=GREY, linestyle="--", linewidth=0.8, label="Recommended")
    labels = {"power": f"Power at P < {tuned.attrs['alpha']:g}", "bias": "RMS bias", "sd": "SD", "rmse": "RMS error"}
    axis.set(xlabel=_LAMBDA_LABEL, ylabel=labels[measure] + ("" if measure == "power" else f" of {_S_LABEL}"))
    axis.set_ylim(bottom=0)


def recovery(axis: Axes, fitted: "Dataset") -> None:
    """The truth and the spread of its estimates, for one scenario and log10_lambda of `tune`."""
    generations = fitted["generation"]
    axis.fill_between(
        generations, fitted["s_low"], fitted["s_high"], color=BLUE, alpha=0.2, linewidth=0, label="95% of fits"
    )
    axis.plot(generations, fitted["s_fitted"], color=BLUE, label="Mean fit")
    axis.plot(generations, fitted["s_true"], color="black", linestyle="--", linewidth=1, label="Truth")
    axis.set(xlabel="Generations before the present", ylabel=_S_LABEL, xlim=(generations[0] + 1, generations[-1]))


def _label(axis: Axes, text: object, x: float, y: float) -> None:
    side = 1 if x < np.mean(axis.get_xlim()) else -1
    align = "left" if side > 0 else "right"
    axis.annotate(plain(text), (x, y), (5 * side, 2), textcoords="offset points", ha=align, fontsize="small")


def traits(axis: Axes, tests: pd.DataFrame) -> None:
    """Each trait of `polygenic`, with the strongest named."""
    tests = tests.dropna(subset="p").sort_values("p")
    strength, level = -np.log10(np.maximum(tests["p"], 1e-300)), -np.log10(0.05 / max(len(tests), 1))
    axis.axhline(level, color=GREY, linestyle="--", linewidth=0.8, label="P = 0.05 over all traits")
    axis.scatter(tests["r"], strength, color=np.where(strength > level, VERMILION, BLUE).tolist())
    reach = 1.2 * np.max(tests["r"].abs().to_numpy(), initial=0.1)
    axis.set(
        xlabel="Correlation of effect size and mean s", ylabel=f"{P_LABEL} (block jackknife)", xlim=(-reach, reach)
    )
    axis.set_ylim(bottom=0)
    for number, (trait, r, height) in enumerate(zip(tests["trait"], tests["r"], strength, strict=True)):
        if number < _MOST_LABELS and (number == 0 or height > level):
            _label(axis, trait, r, height)
    axis.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize="small")


def effects(axis: Axes, snps: pd.DataFrame) -> None:
    """One trait's rows of `trait_snps`."""
    axis.axhline(0, color=GREY, linewidth=0.8, linestyle=":")
    axis.scatter(snps["beta"], snps["s_mean"], s=12, color=BLUE, alpha=0.6, linewidth=0)
    if snps["beta"].nunique() > 2:
        ends = snps["beta"].agg(["min", "max"])
        axis.plot(ends, np.polyval(np.polyfit(snps["beta"], snps["s_mean"], 1), ends), color=VERMILION)
    axis.set(xlabel="GWAS effect size (per allele)", ylabel=f"Mean {_S_LABEL}")


def comparison(axis: Axes, compared: pd.DataFrame) -> None:
    """Where our significant windows lie in the distribution of `compare`'s means. Each run of them is marked once."""
    means = compared["other_mean"].dropna()
    axis.hist(means, 60, color=BLUE, log=True, label="All windows")
    runs = ((compared["chrom"] != compared["chrom"].shift()) | ~compared["significant"]).cumsum()
    hits = compared[compared["significant"]].dropna(subset="other_mean")
    best = hits.sort_values(["p", "s_rms"], ascending=[True, False]).groupby(runs).head(1)
    across = axis.get_xaxis_transform()
    axis.vlines(
        best["other_mean"], 0, 1, transform=across, color=VERMILION, linewidth=1, label="Our significant windows"
    )
    for number, hit in enumerate(best.head(_MOST_LABELS).itertuples()):
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
        height = 0.95 - 0.07 * number
        axis.text(hit.other_mean, height, plain(hit.lead_id), transform=across, ha="right", fontsize="small", bbox=box)
    axis.set(xlabel=f"Mean {plain(compared.attrs.get('statistic', 'statistic'))} in a window", ylabel="Windows")
    axis.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
