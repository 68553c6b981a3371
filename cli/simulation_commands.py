"""The commands that simulate."""

import shlex
from pathlib import Path
from typing import Any

import click

from ..deploy.compilers import use_jax_here
from ..scan.options import DEFAULT_NE, POWER_ALPHA, REPLICATES, Options
from .options import PATH, field_option, figure_option, numbers, seed_option, table_out_option, together


def _history(text: str) -> tuple[float, ...] | Path:
    try:
        return numbers(text)
    except ValueError:
        return Path(text)


_THROUGH_TIME = "one value, values for equal epochs from the oldest, or a table of generation and"
_population_options = together(
    click.option(
        "--ne", type=_history, default=str(DEFAULT_NE), metavar="N,...|FILE", help=f"Diploid size: {_THROUGH_TIME} ne."
    ),
    click.option("--dominance", type=float, default=0.5, help="h in the fitnesses 1, 1 + hs and 1 + s."),
    click.option("--initial-freq", type=float, help="The oldest frequency.  [default: uniform from 0.02 to 0.98]"),
    click.option(
        "--design", type=PATH, help="Sample as this scan, sample table, count table or table of date_bp and n."
    ),
    click.option("--generations", type=int, help="Without --design: the oldest sample's age.  [default: 100]"),
    click.option("--sample-every", type=int, help="Without --design: generations between samples.  [default: 10]"),
    click.option("--sample-size", type=int, help="Without --design: alleles in each sample.  [default: 100]"),
    click.option("--missing", type=float, default=0, help="Share of the design's calls to drop at random."),
    field_option(Options, "generation_time", float, "Years to a generation."),
    seed_option,
)


@click.command()
@click.option(
    "--out", type=PATH, required=True, help="Counts (.tsv, .csv, either with .gz) or genotypes (.vcf, .geno)."
)
@click.option("--snps", type=int, default=1000, help="Unlinked SNPs to simulate.")
@click.option("--s", type=_history, default="0", metavar="S,...|FILE", help=f"Selection: {_THROUGH_TIME} s.")
@click.option("--selected", type=int, help="How many SNPs are under --s; the rest are neutral.  [default: all]")
@_population_options
def simulate(**options: Any) -> None:
    """Simulate Wright-Fisher populations, and sample them into a file that `scan` reads."""
    from ..scan import simulate

    files = simulate(**options).attrs["files"]
    words = [options["out"], *(word for name in files if name.endswith(".samples.tsv") for word in ("--samples", name))]
    if options["generation_time"] != Options.generation_time:
        words += ["--generation-time", options["generation_time"]]
    click.echo(
        f"Wrote {', '.join(files)}\nNext: paleosweep scan {shlex.join(map(str, words))} --out RUN.zarr", err=True
    )


@click.command()
@click.option("--s", multiple=True, metavar="S,...|FILE", help=f"A scenario: {_THROUGH_TIME} s. May be repeated.")
@click.option("--strength", type=float, help="Without --s: RMS s of three usual scenarios.  [default: 3/generations]")
@click.option("--log10-lambda", type=numbers, metavar="X,...", help="Values to try.  [default: 1 to 7, by halves]")
@click.option("--replicates", type=int, default=REPLICATES, help="SNPs to each scenario.")
@click.option("--alpha", type=float, default=POWER_ALPHA, help="The P-value at which power is measured.")
@click.option(
    "--assumed-ne", type=_history, metavar="N,...|FILE", help="The size that the fit assumes.  [default: --ne]"
)
@field_option(Options, "min_maf", float, "Skip SNPs whose minor allele is rarer.")
@_population_options
@table_out_option
@figure_option
def tune(s: tuple[str, ...], out: Path | None, figure: Path | None, **options: Any) -> None:
    """Measure power, bias and error on your design as the smoothing varies, and recommend --log10-lambda."""
    use_jax_here()
    from ..scan import tune
    from .writers import check_outputs, write_figure, write_table

    check_outputs([out], figure)
    given = {name: value for name, value in options.items() if value is not None}
    tuned = tune(s={text: _history(text) for text in s} or None, **given)
    if figure:
        from ..scan.drawing.figures import tuning_figure

        write_figure(tuning_figure(tuned), figure)
    write_table(iter([tuned[["power", "bias", "sd", "rmse"]].to_dataframe().reset_index()]), out)
    best, tried = tuned.attrs["recommended"], tuned["log10_lambda"].to_numpy()
    power = tuned["power"].mean("scenario")
    lines = [
        f"Recommended: --log10-lambda {best:g}, which has the least error in s(t) over these scenarios.",
        f"Its mean power is {power.sel(log10_lambda=best):.2f}; the best is {power.max():.2f}, at {power.idxmax():g}.",
    ]
    if len(tried) > 1 and best in tried[[0, -1]]:
        lines.append("It is at the end of the values tried, so one beyond it may be better.")
    click.echo("\n".join(lines), err=True)
