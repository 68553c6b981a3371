"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ..deploy.files import FIGURE_FORMATS

PATH = click.Path(path_type=Path)
FIGURE_FORMAT = click.Choice(FIGURE_FORMATS)


def numbers(text: Any) -> tuple[float, ...]:
    return tuple(map(float, text.split(",") if isinstance(text, str) else text))


def number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed, so that one which does not apply can be refused."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in options.items() if source(name) is not ParameterSource.DEFAULT}


def _headers_by_name(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("give NAME=HEADER, such as date='Mean age'")
    return {name.strip().lower(): header for name, _, header in (pair.partition("=") for pair in pairs)} or None


def column_option(help: str) -> Callable:
    return click.option(
        "--column", "columns", multiple=True, callback=_headers_by_name, metavar="NAME=HEADER", help=help
    )


def together(*options: Callable) -> Callable:
    def apply(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def field_option(defaults: type, name: str, kind: Any, help: str, **more: Any) -> Callable:
    """An option for a field of a dataclass, whose default it shares."""
    return click.option(f"--{name.replace('_', '-')}", type=kind, default=getattr(defaults, name), help=help, **more)


out_option = click.option("--out", type=PATH, required=True, help="Store to create, or to resume.")
table_out_option = click.option(
    "--out", type=PATH, help="A .tsv, .csv (either with .gz), .parquet or .xlsx file.  [default: stdout]"
)
figure_option = click.option("--figure", type=PATH, help="Also draw it in this .png, .pdf or .svg file.")
seed_option = click.option("--seed", type=int, default=0, help="Seed of the random numbers.")
block_size_option = click.option(
    "--block-size", type=click.IntRange(1), help="SNPs to a block and checkpoint.  [default: automatic]"
)
cluster_options = together(
    click.option("--workers", type=int, help="Local worker processes.  [default: one for each core allowed]"),
    click.option("--gpus", type=int, default=0, show_default=False, help="Use this many local GPUs instead."),
    click.option("--cluster", type=PATH, help="dask-jobqueue YAML file: run the workers as SLURM, PBS or other jobs."),
    click.option("--jobs", type=int, help="Most jobs at a time, with --cluster.  [default: 10]"),
    click.option("--scheduler", metavar="ADDRESS", help="Join a running Dask cluster."),
    click.option("--performance-report", type=PATH, help="Write Dask's performance report to this HTML file."),
)
