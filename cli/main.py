"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import atexit
import gc
import json
import os
from pathlib import Path
from typing import Any

import click

from ..deploy.errors import PaleosweepError
from .export_command import export, regions
from .follow_up_commands import compare, locus, polygenic
from .input_commands import convert
from .inspect_command import inspect
from .options import PATH
from .report_commands import demo, report
from .scan_commands import calibrate, scan
from .simulation_commands import simulate, tune
from .spatial_commands import spatial


class _Commands(click.Group):
    """Turns what a user can put right into one line and a non-zero exit."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except PaleosweepError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None
        except KeyboardInterrupt:
            click.echo("Interrupted. Run the same command to resume.", err=True)
            context.exit(130)


@click.group(cls=_Commands, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.version_option(package_name="paleosweep")
def main() -> None:
    """Find time-varying natural selection in ancient DNA."""
    # The driver does no linear algebra, and login nodes limit threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching the imported libraries for garbage, as they load and again at exit, is a third of start-up.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from .progress import show_progress

    click.get_current_context().with_resource(show_progress())


for command in (convert, inspect, scan, calibrate, export, regions, locus, polygenic, compare):
    main.add_command(command)
for command in (simulate, tune, spatial, report, demo):
    main.add_command(command)


@main.command()
@click.argument("store", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(store: Path, as_json: bool) -> None:
    """Show how far a store has got, during or after its run."""
    from ..deploy import status
    from .progress import describe_status

    click.echo(json.dumps(status(store), indent=2) if as_json else describe_status(status(store)))


@main.group()
def cluster() -> None:
    """Job-queue configs."""


@cluster.command()
@click.argument("config", type=PATH)
@click.option("--dry-run", is_flag=True, help="Stop after printing the job script.")
@click.option("--out", type=PATH, default=".", help="Folder that your stores will be in.")
def check(config: Path, dry_run: bool, out: Path) -> None:
    """Validate a config, print its job script and try one job."""
    from ..deploy import check_cluster, job_script

    click.echo(job_script(config))
    if not dry_run:
        found = check_cluster(config, out)
        message = "OK: a job on {host} ({device}) connected, has paleosweep {version}, and can write to {out}"
        click.echo(message.format(**found, out=out.absolute()))
