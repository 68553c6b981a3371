"""What a finished scan says about its store."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from ..scan.calibration.learning import LEAST_DRIFT_RATIO
from ..scan.options import ADVISED_PCS, S_LIMIT
from ..scan.places import BACKGROUND
from ..scan.reading.filters import OK, REASONS
from ..scan.run import Run
from .input_summary import describe_samples
from .text import aligned

_HIT_COLUMNS = ("chrom", "pos", "id", "effect_allele", "n", "s_mean", "lr", "p", "p_change")
_SHUFFLES_SHOWN = 5


def _counts(run: Run) -> list[str]:
    summary, generations = run.summary, run.read("sampled_generation")
    lines = [describe_samples(**run.attrs["samples"])] if run.attrs["samples"] else []
    lines.append(
        f"Generations: {generations[0]:,} to {generations[-1]:,} before the present, {len(generations):,} sampled"
    )
    lines.append(f"SNPs: {sum(summary['status'].values()):,}")
    always = (OK, "low_maf", "high_missing", "monomorphic_ancient")
    for status, count in summary["status"].items():
        if count or status in always:
            lines.append(f"{count:>12,}  {status}: {REASONS.get(status, 'fitted')}")
    if summary["at_bound"]:
        lines.append(f"{summary['at_bound']:,} fits reach |s| = {S_LIMIT} (at_bound)")
    return lines


def _background(summary: dict[str, Any]) -> list[str]:
    if not summary.get("background_snps"):
        return [
            f"No background is used (it takes {BACKGROUND}), so P-values are the model's: "
            "they assume one population of the given size."
        ]
    assumed, implied = summary["assumed_ne"], float(f"{summary['implied_ne']:.2g}")
    size = f"N = {implied:,.0f}" if summary["implied_ne"] < assumed / LEAST_DRIFT_RATIO else "no drift that can be seen"
    return [
        f"P-values are calibrated against a background of {summary['background_snps']:,} SNPs.",
        f"The background implies {size}; the fit used N = {assumed:,.0f}.",
        f"Inflation with real dates: {summary['inflation']:.2f} before calibration (1 if the model is right)",
    ]


def _shuffle(run: Run) -> str:
    summary, said = run.summary, []
    if "inflation" in summary:
        said.append(f"inflation {summary['inflation']:.2f} (up to 1 is expected)")
    if summary["best_rows"]:
        said.append(f"the smallest P is {run.read('p', np.array(summary['best_rows'][:1]))[0]:.3g}")
    return f"With dates shuffled (permutation {run.arrays.permutation}): {'; '.join(said) or 'no SNP is fitted'}"


def describe_calibration(run: Run) -> list[str]:
    shuffles = range(1, min(run.options.permutations, _SHUFFLES_SHOWN) + 1)
    return [*_background(run.summary), *(_shuffle(Run(run.arrays.path, number, thorough=False)) for number in shuffles)]


def _remedy_for_structure(run: Run, command: str | None) -> str:
    if not run.attrs["samples"]:
        return f"Counts cannot be adjusted: scan the genotypes with --pcs {ADVISED_PCS}, or more uniform samples."
    if int(run.attrs["options"].get("pcs") or 0) >= ADVISED_PCS:
        return "The PCs do not capture it: give ancestry proportions as --covariates, or scan more uniform samples."
    how = f"run this instead:\n  {command}" if command else f"scan again with --pcs {ADVISED_PCS}."
    return f"To adjust for ancestry, give its proportions as --covariates or {how}"


def scan_warnings(run: Run, command: str | None = None) -> list[str]:
    """Plain statements of why the scan may not be trusted. `command` is the one that adjusts it for ancestry."""
    summary, warnings = run.summary, []
    problems = summary.get("problems", ())
    if run.is_structured:
        warnings.append(
            f"Population structure makes this scan untrustworthy: frequencies share a pattern in time with "
            f"{summary['structure']:.1f} times the variance that drift at any N explains. Calibration corrects the "
            "average rate of false hits, but not for the SNPs that differ most between ancestries, and s(t) is biased. "
            + _remedy_for_structure(run, command)
        )
    elif "ne" in problems and summary["implied_ne"] < summary["assumed_ne"]:
        warnings.append(
            "N is wrong: frequencies drift more than it allows, through a smaller population or gradual migration. "
            "P-values are corrected, but p_model and the bands of `locus` are untrustworthy. "
            "Scan again with --ne estimate, or if most of these SNPs are selected, `calibrate --background none`."
        )
    elif "ne" in problems:
        warnings.append(
            "N is wrong: frequencies drift less than it expects. P-values are corrected, but p_model is too large "
            "and the bands of `locus` are too wide. Scan again with --ne estimate."
        )
    if any("inflation" in shuffled.get("problems", ()) for shuffled in run.attrs["shuffled"]):
        warnings.append(
            "The scan is inflated even with dates shuffled, so it is untrustworthy: the samples are not independent "
            "draws from one population. Look for structure, relatives, repeated individuals or a wrong --ploidy."
        )
    return warnings


def scan_summary(path: Path, command: str | None = None) -> str:
    run = Run(path, thorough=False)
    hits, store = run.snps(np.array(run.summary["best_rows"]), _HIT_COLUMNS), shlex.quote(str(path))
    lines = [
        *_counts(run),
        "Smallest P-values:",
        aligned(hits.assign(n=hits["n"].round().astype(int))),
        *describe_calibration(run),
    ]
    lines += [f"WARNING: {warning}" for warning in scan_warnings(run, command)]
    lines.append(f"Next: paleosweep report {store} --out report.html, or paleosweep export {store} regions|snps")
    return "\n".join(lines)
