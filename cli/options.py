"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path)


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
