"""The scan and its calibration."""

import shlex
from functools import partial
from typing import Any

import click

from ..scan.options import ADVISED_PCS, BACKGROUNDS, Options
from .input_commands import reading_options
from .options import (
    PATH,
    block_size_option,
    cluster_options,
    field_option,
    given_options,
    number_or_text,
    out_option,
    together,
)

_scan_option = partial(field_option, Options)


def adjusted_command(options: dict[str, Any]) -> str:
    """This scan's command line, with PCs and another store."""
    out, words = options["out"], ["paleosweep", "scan", *options["input"]]
    given: dict[str, Any] = given_options(options) | {
        "pcs": ADVISED_PCS,
        "out": out.parent / f"{out.stem}-pcs{out.suffix}",
    }
    for option in scan.params[1:]:
        if (value := given.get(str(option.name))) is not None:
            values = map("=".join, value.items()) if isinstance(value, dict) else value if option.multiple else [value]
            words += [word for x in values for word in ([option.opts[0]] if x is True else [option.opts[0], x])]
    return shlex.join(map(str, words))


model_options = together(
    _scan_option(
        "ne",
        number_or_text,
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
    click.echo(scan_summary(options["out"], adjusted_command(options)), err=True)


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
