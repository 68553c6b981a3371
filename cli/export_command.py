"""The commands that write a store's tables."""

from pathlib import Path
from typing import Any

import click

from ..deploy.errors import InputError
from ..scan.options import FAMILY_WISE_RATE, MERGE_DISTANCE, TABLES
from ..spatial.options import TABLE_NAMES as SPATIAL_TABLES
from .options import PATH, given_options, table_out_option, together

region_options = together(
    click.option("--genes", type=PATH, help="Name regions' genes from this BED, GTF, GFF3 or PLINK glist file."),
    click.option("--alpha", type=float, default=FAMILY_WISE_RATE, help="Family-wise error rate of regions."),
    click.option(
        "--merge-distance", type=int, default=MERGE_DISTANCE, help="Hits this many bases apart are one region."
    ),
)
_table_options = together(
    table_out_option,
    click.option("--permutation", type=int, default=0, help="This shuffled scan, from 1; 0 is the real one."),
    region_options,
)


def _write(store: Path, table: str, out: Path | None, **options: Any) -> None:
    from .writers import write_table

    given = given_options(options)
    if table not in SPATIAL_TABLES:
        from ..scan.tables import export_pieces

        return write_table(export_pieces(store, table, **given), out, bare=table.startswith("bmws"))
    if given:
        raise InputError(f"the {table} table takes no option but --out")
    from ..spatial import export

    write_table(iter([export(store, table)]), out)


@click.command()
@click.argument("store", type=PATH)
@click.argument("table", type=click.Choice([*TABLES, *SPATIAL_TABLES]))
@click.option("--snp", "snps", multiple=True, metavar="ID", help="Only this SNP. May be repeated.")
@_table_options
def export(**options: Any) -> None:
    """Write one of a finished store's tables."""
    _write(**options)


@click.command()
@click.argument("store", type=PATH, metavar="RUN")
@_table_options
def regions(**options: Any) -> None:
    """List a scan's significant regions, with lead SNPs, genes and signs of artefacts."""
    _write(table="regions", **options)
