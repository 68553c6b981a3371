"""The scan and its calibration."""

from functools import partial
from typing import Any

import click

from ..scan.options import BACKGROUNDS, Options
from . import follow_up_commands, simulation_commands
from .export_command import regions
from .input_commands import reading_options
from .options import PATH, block_size_option, cluster_options, field_option, out_option, together

_scan_option = partial(field_option, Options)


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


model_options = together(
    _scan_option(
        "ne",
        _number_or_text,
        "Diploid population size, a table of generation and ne, or the size that the genome implies.",
        metavar="N|FILE|estimate",
    ),
    _scan_option("generation_time", float, "Years to a generation."),
    _scan_option("log10_lambda", float, "Smoothing: larger values keep s(t) nearer a constant."),
    _scan_option("rounds", int, "Estimate s by this many rounds of coordinate ascent (the paper: 3), not jointly."),
    _scan_option("components", int, "Beta components (the paper: 101)."),
    _scan_option("min_maf", float, "Skip SNPs whose minor allele is rarer."),
    _scan_option("max_missing", float, "Skip SNPs that are missing in a larger share of samples."),
    _scan_option("permutations", int, "Control scans with the dates shuffled."),
    _scan_option("seed", int, "Seed of the shuffles."),
)


@click.command()
@click.argument("input", nargs=-1, required=True, type=PATH)
@out_option
@reading_options
@block_size_option
@model_options
@cluster_options
def scan(**options: Any) -> None:
    """Scan a genotype store, genotype files or a count table for selection."""
    from ..scan import scan
    from .scan_summary import scan_summary

    scan(**options)
    click.echo(scan_summary(options["out"]), err=True)


@click.command()
@click.argument("run", type=PATH)
@click.option(
    "--background",
    type=click.Choice(BACKGROUNDS),
    default="auto",
    help="Learn the null from the scan's own SNPs, or use the model's. auto learns it if the scan is wide enough.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="REGION",
    help="Keep CHROM, CHROM:START-END or a BED file's regions out of the background.",
)
@cluster_options
def calibrate(**options: Any) -> None:
    """Compute a scan's P-values again, without refitting."""
    from ..scan import calibrate
    from .scan_summary import scan_summary

    calibrate(**options)
    click.echo(scan_summary(options["run"]), err=True)


COMMANDS = [scan, calibrate, regions, *follow_up_commands.COMMANDS, *simulation_commands.COMMANDS]
