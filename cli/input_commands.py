"""The commands that read users' files, and the options that say how."""

from typing import Any

import click

from ..genotypes.reading import ERAS, PLOIDIES, RULES
from .options import PATH, block_size_option, cluster_options, out_option, together


def _headers(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("give NAME=HEADER, such as date='Mean age'")
    return {name.strip().lower(): header for name, _, header in (pair.partition("=") for pair in pairs)} or None


_samples_option = click.option(
    "--samples", type=PATH, help="Sample table: AADR .anno, Poseidon .janno, or text or xlsx with IDs and dates."
)
_ploidy_option = click.option(
    "--ploidy", type=click.Choice(PLOIDIES), default="auto", help="auto decides for each sample."
)
_table_options = together(
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_headers,
        metavar="NAME=HEADER",
        help="The sample table's header for id, date, lat, lon, group and so on. May be repeated.",
    ),
    click.option(
        "--dates", type=click.Choice(ERAS, case_sensitive=False), help="Scale of the dates, if no header says."
    ),
    click.option("--where", metavar="EXPR", help="Only samples like \"country == 'Spain' and date_bp <= 4500\"."),
    click.option("--keep", type=PATH, help="Only the samples that this file lists."),
    click.option("--remove", type=PATH, help="None of the samples that this file lists."),
)
_allow_option = click.option(
    "--allow",
    multiple=True,
    metavar="RULE,...",
    help=f"Use samples that are left out by default: {', '.join(RULES)} or all.",
)
sample_options = together(_samples_option, _table_options, _allow_option, _ploidy_option)
reading_options = together(_samples_option, _ploidy_option)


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
