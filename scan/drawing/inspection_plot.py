"""An inspection's figure: the data through time, and the samples' principal components against their dates."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..inspection import USED, Inspection
from .figures import new_figure

_YEARS = "Years before 1950"
_NAMED_OUTLIERS = 10


def _scatter(axes: Axes, samples: pd.DataFrame, x: str, y: str) -> None:
    points = axes.scatter(samples[x], samples[y], s=8, c=samples["date_bp"], linewidths=0)
    outliers = samples[samples["outlier"]]
    axes.scatter(outliers[x], outliers[y], s=40, facecolors="none", edgecolors="crimson")
    for _, sample in outliers.nlargest(_NAMED_OUTLIERS, "distance").iterrows():
        place = sample[x], sample[y]
        axes.annotate(sample["id"], place, (4, 4), textcoords="offset points", fontsize=6, parse_math=False)
    labels = {"date_bp": _YEARS, "missing": "Share of calls missing", "rare_excess": "Excess of rarer alleles"}
    axes.set(xlabel=labels.get(x, x.upper()), ylabel=labels.get(y, y.upper()))
    if x == "date_bp":
        axes.invert_xaxis()
    else:
        axes.figure.colorbar(points, label=_YEARS)


def plot_inspection(found: Inspection) -> Figure:
    used = found.samples[found.samples["status"] == USED]
    pairs = [("date_bp", y) for y in ("missing", "rare_excess", "pc1", "pc2")] + [("pc1", "pc2")]
    pairs = [pair for pair in pairs if set(pair) <= set(used.columns)]
    rows, columns = 1 + len(pairs) // 3, min(1 + len(pairs), 3)
    figure = new_figure(4.5 * columns, 3.6 * rows)
    first, *others = (figure.add_subplot(rows, columns, number + 1) for number in range(1 + len(pairs)))
    first.vlines(found.generations["date_bp"], 0, found.generations["alleles"])
    first.set(xlabel=_YEARS, ylabel="Alleles per fitted SNP in a generation", ylim=0)
    first.invert_xaxis()
    for axes, pair in zip(others, pairs, strict=True):
        _scatter(axes, used, *pair)
    return figure
