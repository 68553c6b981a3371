"""The commands that follow up a finished scan."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..deploy.compilers import use_jax_here
from ..scan.options import BANDS, REPLICATES, TRANSFORMS, Pruning
from .options import (
    FIGURE_FORMAT,
    PATH,
    column_option,
    field_option,
    figure_option,
    number_or_text,
    seed_option,
    table_out_option,
)

_LOCI_TO_A_FIGURE = 12
_SHOWN = (
    *("id", "effect_allele", "n", "s_mean", "s_mean_low", "s_mean_high", "p", "p_change"),
    *("dominance", "dominance_low", "dominance_high"),
)
_pruning_option = partial(field_option, Pruning)


@click.command()
@click.argument("run", type=PATH)
@click.argument("snps", nargs=-1, required=True, metavar="SNP...")
@click.option("--out", type=PATH, required=True, help="Folder for the tables and the figure.")
@click.option(
    "--bands", type=click.Choice(BANDS), default=BANDS[0], help="The paper's bootstrap gives too narrow a band."
)
@click.option("--replicates", type=int, default=REPLICATES, help="Draws that the bands are made of.")
@click.option(
    "--dominance",
    type=number_or_text,
    metavar="H|fit",
    help="The effect allele's h, from 0 (recessive) to 1 (dominant), in fitnesses 1, 1 + hs, 1 + s.  [default: 0.5]",
)
@click.option(
    "--date-sd",
    type=float,
    metavar="YEARS",
    help="Uncertainty of every ancient date; 0 takes them as exact.  [default: each sample's date_sd]",
)
@click.option("--format", "suffix", type=FIGURE_FORMAT, default="png", help="Of the figure.")
@seed_option
def locus(out: Path, suffix: str, **options: Any) -> None:
    """Estimate s(t) and the frequency with 95% bands, for SNPs given by ID or as CHROM:POS."""
    use_jax_here()
    from ..scan.drawing.figures import locus_figure
    from ..scan.follow_up.loci import locus, locus_tables
    from .text import aligned
    from .writers import write_figure, write_table

    loci = locus(**options)
    out.mkdir(parents=True, exist_ok=True)
    tables = locus_tables(loci)
    for name, table in tables.items():
        write_table(iter([table]), out / f"{name}.tsv")
    for page, first in enumerate(range(0, loci.sizes["id"], _LOCI_TO_A_FIGURE), 1):
        figure = locus_figure(loci.isel(id=slice(first, first + _LOCI_TO_A_FIGURE)))
        write_figure(figure, out / f"locus{f'-{page}' if first else ''}.{suffix}")
    shown = tables["summary"].filter(_SHOWN)
    if loci.attrs["covariates"]:
        click.echo(f"Adjusted for {', '.join(loci.attrs['covariates'])}.", err=True)
    if loci.attrs["uncertain_dates"]:
        click.echo("The bands include the uncertainty of the dates.", err=True)
    click.echo(f"{aligned(shown)}\nWrote summary.tsv, trajectories.tsv and locus.{suffix} in {out}", err=True)


@click.command()
@click.argument("run", type=PATH)
@click.argument("gwas", nargs=-1, required=True, type=PATH)
@table_out_option
@click.option("--snps-out", type=PATH, help="Also write the SNPs that were tested to this table.")
@figure_option
@column_option("The files' header for chrom, pos, id, effect_allele, other_allele, beta, p and so on. May be repeated.")
@_pruning_option("max_p", float, "Use SNPs whose GWAS P-value is smaller.")
@_pruning_option("min_maf", float, "Use SNPs whose minor allele is commoner.")
@_pruning_option("distance", int, "Prune SNPs within this many bases of a stronger one.")
def polygenic(out: Path | None, snps_out: Path | None, figure: Path | None, **options: Any) -> None:
    """Test whether traits' GWAS effect sizes correlate with selection. Each file is a trait."""
    from ..scan.follow_up.traits import trait_snps, trait_tests
    from .writers import check_outputs, write_figure, write_table

    check_outputs([out, snps_out], figure)
    snps = trait_snps(**options)
    tests = trait_tests(snps)
    if snps_out:
        write_table(iter([snps.astype({"trait": "str"})]), snps_out)
    if figure:
        from ..scan.drawing.figures import polygenic_figure

        write_figure(polygenic_figure(tests, snps), figure)
    write_table(iter([tests]), out)


@click.command()
@click.argument("run", type=PATH)
@click.argument("other", type=PATH, metavar="OTHER_SCAN")
@table_out_option
@figure_option
@click.option("--statistic", metavar="HEADER", help="The other scan's column.  [default: one known by its header]")
@click.option("--transform", type=click.Choice(TRANSFORMS), default="auto", help="auto squares Z-scores and logs P.")
@column_option("The other scan's header for chrom, pos, id, start or end. May be repeated.")
def compare(out: Path | None, figure: Path | None, **options: Any) -> None:
    """Average another scan's statistic in our windows. It is a table, or another of our scans."""
    from ..scan import compare
    from .writers import check_outputs, write_figure, write_table

    check_outputs([out], figure)
    compared = compare(**options)
    if figure:
        from ..scan.drawing.figures import comparison_figure

        write_figure(comparison_figure(compared), figure)
    write_table(iter([compared]), out)
