"""An inspection as text, and as files."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from rich.filesize import decimal

from ..deploy import InputError
from ..deploy.files import check_folder_of
from ..genotypes.pca import OUTLIER_SDS
from ..scan.inspection import USED, Inspection
from ..scan.reading.filters import OK, REASONS
from .text import aligned
from .writers import write_figure, write_table

_FILES = ("samples.tsv", "snps.tsv.gz", "outliers.txt", "overview.png")
_MARK = ".paleosweep-inspection"
_PERIODS, _LISTED = 12, 10
_FEW_SNPS = 5000


def _counted(counts: dict[str, int]) -> list[str]:
    return [f"{count:>12,}  {what}" for what, count in counts.items() if count]


def _over_time(found: Inspection, used: pd.DataFrame) -> pd.DataFrame:
    """Samples and alleles in periods of a round number of years."""
    dates = found.generations["date_bp"] if used.empty else used["date_bp"].clip(lower=0)
    steps = np.outer(10.0 ** np.arange(-4, 8), [1, 2, 5]).ravel()
    step = steps[np.searchsorted(steps, np.ptp(dates) / _PERIODS)]
    if used.empty:
        table = found.generations.groupby(dates // step).agg(alleles=("alleles", "sum"))
    else:
        periods = used.assign(diploid=used["ploidy"] == 2).groupby(dates // step)
        table = periods.agg(samples=("id", "size"), diploid=("diploid", "sum"), missing=("missing", "mean"))
    table.insert(0, "years BP", [f"{step * period:,.10g}-{step * (period + 1):,.10g}" for period in table.index])
    return table[::-1]


def _samples(found: Inspection, used: pd.DataFrame) -> list[str]:
    ploidies = {"used, pseudohaploid": (used["ploidy"] == 1).sum(), "used, diploid": (used["ploidy"] == 2).sum()}
    low, middle, high = used["missing"].quantile([0, 0.5, 1])
    return [
        f"Samples: {len(used) + sum(found.dropped_samples.values()):,}",
        *_counted(ploidies | {f"left out: {reason}": count for reason, count in found.dropped_samples.items()}),
        f"Missing calls: {used['missing'].mean():.1%}; by sample, {low:.1%} to {high:.1%} with median {middle:.1%}",
    ]


def _pca(found: Inspection, used: pd.DataFrame, out: Path | None) -> list[str]:
    scores = used.filter(regex=r"^pc\d+$")
    with np.errstate(all="ignore"):
        with_date = ", ".join(f"{name} {r:.2f}" for name, r in scores.iloc[:, :4].corrwith(used["date_bp"]).items())
    lines = [f"PCA of {found.pca_snps:,} SNPs. Correlation with date: {with_date or 'no component'}"]
    if found.pca_snps < _FEW_SNPS:
        lines.append("With so few SNPs, the components may show local haplotypes and not ancestry.")
    lines.append(f"Outliers beyond {OUTLIER_SDS} standard deviations: {len(found.outliers):,}")
    if found.outliers:
        furthest = used[used["outlier"]].nlargest(_LISTED, "distance")[
            ["id", "date_bp", "group", "missing", "distance"]
        ]
        listing = shlex.quote(str(out / "outliers.txt")) if out else "DIR/outliers.txt, after inspect --out DIR"
        lines += [aligned(furthest.astype({"date_bp": int})), f"To leave them out, scan with --remove {listing}"]
    return lines


def _duration(seconds: float) -> str:
    unit, size = ("hours", 3600) if seconds > 7200 else ("minutes", 60) if seconds > 120 else ("seconds", 1)
    return f"{seconds / size:,.0f} CPU {unit}"


def describe_inspection(found: Inspection, out: Path | None) -> str:
    used, statuses = found.samples[found.samples["status"] == USED], found.snps["status"].value_counts()
    meanings = {OK: "would be fitted", **REASONS}
    snps = {f"{status}: {meaning}": statuses.get(status, 0) for status, meaning in meanings.items()}
    lines = [] if used.empty else _samples(found, used)
    lines += ["Over time:", aligned(_over_time(found, used)), f"SNPs: {len(found.snps) + found.snps_not_chosen:,}"]
    lines += _counted(snps | {"not chosen by --region, --exclude-region or --snps": found.snps_not_chosen})
    lines += _pca(found, used, out) if found.pca_snps else []
    if OK in statuses:
        lines.append(f"A scan would take about {_duration(found.cpu_seconds)} and {decimal(int(found.disk_bytes))}")
    else:
        lines.append("A scan would stop, as no SNP is left to fit")
    lines.append(f"Written to {out}" if out else "--out DIR lists every sample and SNP, and draws the PCA")
    return "\n".join(lines)


def check_folder(out: Path) -> None:
    """A user's own samples.tsv must not be written over."""
    check_folder_of(out)
    if out.is_file() or (not (out / _MARK).exists() and any((out / name).exists() for name in _FILES)):
        raise InputError(f"{out} holds files that inspect did not write; choose another --out")


def write_inspection(found: Inspection, out: Path) -> None:
    from ..scan.drawing.inspection_plot import plot_inspection

    out.mkdir(exist_ok=True)
    (out / _MARK).touch()
    samples, snps, outliers, figure = (out / name for name in _FILES)
    write_table(iter([found.samples]), samples)
    write_table(iter([found.snps]), snps)
    outliers.write_text("".join(f"{name}\n" for name in found.outliers))
    write_figure(plot_inspection(found), figure)
