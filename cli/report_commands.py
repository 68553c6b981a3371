"""The commands that end in a report."""

from pathlib import Path
from typing import Any

import click

from ..deploy.compilers import use_jax_here
from .export_command import region_options
from .options import FIGURE_FORMAT, PATH, cluster_options, given_options


@click.command()
@click.argument("store", type=PATH)
@click.option("--out", type=PATH, required=True, help="The .html file to write.")
@click.option("--figures", type=PATH, help="Also save each figure in this folder.")
@click.option("--format", type=FIGURE_FORMAT, default="pdf", help="Of those figures.")
@region_options
def report(**options: Any) -> None:
    """Write a scan or a spatial fit as one HTML page that opens offline."""
    use_jax_here()
    from .reporting import report

    click.echo(f"Wrote {report(**given_options(options))}", err=True)


@click.command()
@click.option("--out", type=PATH, default="paleosweep-demo", help="Folder for the data, the stores and the reports.")
@cluster_options
def demo(out: Path, **options: Any) -> None:
    """Simulate data with planted sweeps and a spreading allele, fit both and write their reports."""
    use_jax_here()
    from .demo import run_demo

    click.echo(run_demo(out, **options))
