"""The command that says what a scan would use."""

from pathlib import Path
from typing import Any

import click

from .input_commands import inspected_options
from .options import PATH, cluster_options
from .scan_commands import model_options


@click.command()
@click.argument("input", nargs=-1, required=True, type=PATH)
@click.option("--out", type=PATH, help="Folder for the tables of samples and SNPs, the outliers and a figure.")
@inspected_options
@click.option("--pcs", type=int, default=10, help="Principal components to search for outliers. 0 skips the PCA.")
@model_options
@cluster_options
def inspect(out: Path | None, **options: Any) -> None:
    """Show what a scan would use and cost, and a PCA of its samples."""
    from ..scan.inspection import inspect
    from .inspection_report import check_folder, describe_inspection, write_inspection

    if out:
        check_folder(out)
    found = inspect(**options, scratch=out.parent if out else ".")
    if out:
        write_inspection(found, out)
    click.echo(describe_inspection(found, out))
