"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import atexit
import gc
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..deploy.errors import PaleosweepError
from ..scan.options import Options

PATH = click.Path(path_type=Path)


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


def _options(*options: Callable) -> Callable:
    def apply(command: Callable) -> Callable:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _scan_option(name: str, kind: Any, help: str, **more: Any) -> Callable:
    return click.option(f"--{name.replace('_', '-')}", type=kind, default=getattr(Options, name), help=help, **more)


def _number_or_path(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return Path(text)


_SAMPLES_HELP = "Table with the columns id and date_bp (years before 1950)."
_input_options = _options(
    click.option("--out", type=PATH, required=True, help="Store to create, or to resume."),
    _scan_option("ploidy", click.Choice(["auto", "pseudohaploid", "diploid"]), "auto decides for each sample."),
    click.option("--block-size", type=click.IntRange(1), help="SNPs to a block and checkpoint.  [default: automatic]"),
)
_cluster_options = _options(
    click.option("--workers", type=int, help="Local worker processes.  [default: one for each core allowed]"),
    click.option("--gpus", type=int, default=0, show_default=False, help="Use this many local GPUs instead."),
    click.option("--cluster", type=PATH, help="dask-jobqueue YAML file: run the workers as SLURM, PBS or other jobs."),
    click.option("--jobs", type=int, help="Most jobs at a time, with --cluster.  [default: 10]"),
    click.option("--scheduler", metavar="ADDRESS", help="Join a running Dask cluster."),
    click.option("--performance-report", type=PATH, help="Write Dask's performance report to this HTML file."),
)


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


@main.command()
@click.argument("genotypes", nargs=-1, required=True, type=PATH)
@click.option("--samples", type=PATH, required=True, help=_SAMPLES_HELP)
@_input_options
@_cluster_options
def convert(**options: Any) -> None:
    """Convert VCF, BCF, PLINK .bed or EIGENSTRAT .geno files to a genotype store."""
    from ..genotypes import convert
    from .summary import conversion_summary

    click.echo(conversion_summary(convert(**options), options["out"]), err=True)


@main.command()
@click.argument("input", nargs=-1, required=True, type=PATH)
@click.option("--samples", type=PATH, help=_SAMPLES_HELP)
@_input_options
@_scan_option("ne", _number_or_path, "Diploid population size, or a table of generation and ne.", metavar="N|FILE")
@_scan_option("generation_time", float, "Years to a generation.")
@_scan_option("log10_lambda", float, "Smoothing: larger values keep s(t) nearer a constant.")
@_scan_option("rounds", int, "Estimate s by this many rounds of coordinate ascent (the paper: 3), not jointly.")
@_scan_option("components", int, "Beta components (the paper: 101).")
@_scan_option("min_maf", float, "Skip SNPs whose minor allele is rarer.")
@_scan_option("max_missing", float, "Skip SNPs that are missing in a larger share of samples.")
@_scan_option("permutations", int, "Control scans with the dates shuffled.")
@_scan_option("seed", int, "Seed of the shuffles.")
@_cluster_options
def scan(**options: Any) -> None:
    """Scan a genotype store, genotype files or a count table for selection."""
    from ..scan import scan
    from .summary import scan_summary

    scan(**options)
    click.echo(scan_summary(options["out"]), err=True)


@main.command()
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


@main.command()
@click.argument("store", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(store: Path, as_json: bool) -> None:
    """Show how far a store has got, during or after its run."""
    from ..deploy import status
    from .progress import describe_status

    click.echo(json.dumps(status(store), indent=2) if as_json else describe_status(status(store)))


@main.command()
@click.option("--out", type=PATH, default="paleosweep-demo", help="Folder for the cohort and its scan.")
@_cluster_options
def demo(out: Path, **options: Any) -> None:
    """Simulate a dated cohort with three planted sweeps, scan it and show the hits."""
    from .demo import run_demo

    click.echo(run_demo(out, **options))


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
