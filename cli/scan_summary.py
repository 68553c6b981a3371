"""What a finished scan says about its store."""

import shlex
from pathlib import Path

import numpy as np

from ..scan.filters import OK, REASONS
from ..scan.options import S_LIMIT
from ..scan.tables import Run
from .input_summary import describe_samples
from .text import aligned


def scan_summary(path: Path) -> str:
    run = Run(path, thorough=False)
    summary, generations = run.attrs["summary"], run.read("sampled_generation")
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
    hits = run.snps(np.array(summary["best_rows"]))[["chrom", "pos", "id", "effect_allele", "n", "s_mean", "lr", "p"]]
    lines += ["Smallest P-values (the model's: they assume one population of the given size):", aligned(hits)]
    for number, shuffled in enumerate(run.attrs["shuffled"][:5], 1):
        if shuffled["best_rows"]:
            smallest = Run(path, number, thorough=False).read("p", np.array(shuffled["best_rows"][:1]))[0]
            lines.append(f"With dates shuffled (permutation {number}), the smallest P is {smallest:.3g}")
    lines.append(f"Tables: paleosweep export {shlex.quote(str(path))} snps|trajectories|windows")
    return "\n".join(lines)
