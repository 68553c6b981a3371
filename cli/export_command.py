"""The command that writes a store's tables."""

from pathlib import Path
from typing import Any

import click

from .options import PATH


@click.command()
@click.argument("store", type=PATH)
@click.argument("table", type=click.Choice(["snps", "trajectories", "windows"]))
@click.option("--out", type=PATH, help="A .tsv, .csv (either with .gz), .parquet or .xlsx file.  [default: stdout]")
@click.option("--snp", "snps", multiple=True, metavar="ID", help="Only this SNP. May be repeated.")
@click.option("--permutation", type=int, default=0, help="This shuffled scan, from 1; 0 is the real one.")
def export(store: Path, table: str, out: Path | None, **options: Any) -> None:
    """Write one of a finished scan's tables."""
    from ..scan.tables import export_pieces
    from .writers import write_table

    write_table(export_pieces(store, table, **options), out)
