"""The commands that read users' files, and the options that say how."""

from typing import Any

import click

from .options import PATH, block_size_option, cluster_options, out_option, together

reading_options = together(
    click.option("--samples", type=PATH, help="Table with the columns id and date_bp (years before 1950)."),
    click.option(
        "--ploidy",
        type=click.Choice(["auto", "pseudohaploid", "diploid"]),
        default="auto",
        help="auto decides for each sample.",
    ),
)


@click.command()
@click.argument("genotypes", nargs=-1, required=True, type=PATH)
@out_option
@reading_options
@block_size_option
@cluster_options
def convert(**options: Any) -> None:
    """Convert VCF, BCF, PLINK .bed or EIGENSTRAT .geno files to a genotype store."""
    from ..genotypes import convert
    from .input_summary import conversion_summary

    if options["samples"] is None:
        raise click.UsageError("Missing option '--samples'.")
    click.echo(conversion_summary(convert(**options), options["out"]), err=True)


COMMANDS = [convert]
