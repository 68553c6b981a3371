"""The commands that read users' files, and the options that say how."""

from typing import Any

import click

from ..genotypes.reading import CHROMOSOMES, ERAS, FIELDS, PLOIDIES, READ_ERROR, RULES
from .options import PATH, block_size_option, cluster_options, column_option, out_option, together

_samples_option = click.option(
    "--samples", type=PATH, help="Sample table: AADR .anno, Poseidon .janno, or text or xlsx with IDs and dates."
)
_ploidy_option = click.option(
    "--ploidy", type=click.Choice(PLOIDIES), default="auto", help="auto decides for each sample."
)
_table_options = together(
    column_option("The sample table's header for id, date, lat, lon, group and so on. May be repeated."),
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
_site_options = together(
    click.option(
        "--region",
        "regions",
        multiple=True,
        metavar="REGION",
        help="Only CHROM, CHROM:START-END or a BED file's regions. May be repeated.",
    ),
    click.option(
        "--exclude-region", "exclude_regions", multiple=True, metavar="REGION", help="Not this region. May be repeated."
    ),
    click.option("--snps", type=PATH, help="Only the SNPs that this file lists, by ID or CHROM:POS."),
    click.option("--transversions", is_flag=True, help="Only transversions, which damage does not mimic."),
    click.option("--autosomes", type=int, help="How many the species has, if X and the rest are numbered after them."),
)
_field_options = together(
    click.option(
        "--field",
        type=click.Choice(FIELDS, case_sensitive=False),
        metavar=f"[{'|'.join(FIELDS)}]",
        default="auto",
        help="What to read from a VCF. auto takes likelihoods unless the calls are nearly all certain.",
    ),
    click.option("--read-error", type=float, default=READ_ERROR, help="Chance that a read in AD has the wrong allele."),
)
sample_options = together(_samples_option, _table_options, _allow_option, _ploidy_option)
# `inspect` has a --pcs of its own.
inspected_options = together(
    sample_options,
    _field_options,
    _site_options,
    click.option("--chromosomes", type=click.Choice(CHROMOSOMES), default="autosomes", help="On X, males are haploid."),
    click.option(
        "--generations-forward",
        metavar="TIMES",
        help="For sync and diplo-locus files: each column's generation (0,15,37), or some columns' (1=0,5=15).",
    ),
    click.option("--generations-ago", metavar="TIMES", help="The same, counting back from the present."),
    click.option(
        "--covariates",
        multiple=True,
        metavar="COL,...",
        help="Adjust for these columns of the sample table: admixture proportions, PCs or labels.",
    ),
)
reading_options = together(
    inspected_options,
    click.option("--pcs", type=int, default=0, help="Find this many PCs, and adjust for the ancestry in them."),
)


@click.command()
@click.argument("genotypes", nargs=-1, required=True, type=PATH)
@out_option
@_samples_option
@_table_options
@_ploidy_option
@_field_options
@_site_options
@block_size_option
@cluster_options
def convert(**options: Any) -> None:
    """Convert VCF, BCF, .bed, .geno, beagle, VCF Zarr or Poseidon to a genotype store."""
    from ..genotypes import convert
    from .input_summary import conversion_summary

    click.echo(conversion_summary(convert(**options), options["out"]), err=True)
