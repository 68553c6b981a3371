"""The scan, and the commands that follow it up."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..scan.options import Options
from .input_commands import reading_options
from .options import PATH, block_size_option, cluster_options, field_option, out_option

_scan_option = partial(field_option, Options)


def _number_or_path(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return Path(text)


@click.command()
@click.argument("input", nargs=-1, required=True, type=PATH)
@out_option
@reading_options
@block_size_option
@_scan_option("ne", _number_or_path, "Diploid population size, or a table of generation and ne.", metavar="N|FILE")
@_scan_option("generation_time", float, "Years to a generation.")
@_scan_option("log10_lambda", float, "Smoothing: larger values keep s(t) nearer a constant.")
@_scan_option("rounds", int, "Estimate s by this many rounds of coordinate ascent (the paper: 3), not jointly.")
@_scan_option("components", int, "Beta components (the paper: 101).")
@_scan_option("min_maf", float, "Skip SNPs whose minor allele is rarer.")
@_scan_option("max_missing", float, "Skip SNPs that are missing in a larger share of samples.")
@_scan_option("permutations", int, "Control scans with the dates shuffled.")
@_scan_option("seed", int, "Seed of the shuffles.")
@cluster_options
def scan(**options: Any) -> None:
    """Scan a genotype store, genotype files or a count table for selection."""
    from ..scan import scan
    from .scan_summary import scan_summary

    scan(**options)
    click.echo(scan_summary(options["out"]), err=True)


COMMANDS = [scan]
