"""The spatial model's commands."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ..spatial.options import CODINGS, SCALES, STRAIT_KM, VIEWS, Coding, FitOptions, MapOptions, Periods
from .input_commands import sample_options
from .options import PATH, cluster_options, field_option, numbers, out_option, table_out_option, together


def _number_or_fit(text: Any) -> float | None:
    return None if text == "fit" else float(text)


def _joined(_: click.Context, __: click.Parameter, lists: tuple[tuple, ...]) -> list:
    return [item for items in lists for item in items]


def _numbers_option(defaults: type, name: str, metavar: str, help: str) -> Any:
    default = ",".join(f"{value:g}" for value in getattr(defaults, name))
    return click.option(f"--{name.replace('_', '-')}", type=numbers, default=default, metavar=metavar, help=help)


_HELP = {
    "dominance": "The heterozygote's share of s.",
    "density": "Individuals to a square km. The allele starts as one copy among those of a cell.",
    "error_rate": "Chance that an observed allele is wrong.",
    "overdispersion": "Correlation of the alleles within a group.",
}
_fitted_option = partial(click.option, type=_number_or_fit, default="fit", metavar="X|fit")
_per_period_option = partial(click.option, type=numbers, metavar="X,...")
_setting_options = together(
    _numbers_option(Periods, "splits", "BP,...", "Dates at which the parameters change; 0 for none."),
    field_option(Periods, "generation_time", float, "Years to a generation."),
    _numbers_option(MapOptions, "box", "S,N,W,E", "The map's outermost cells, in degrees."),
    field_option(MapOptions, "resolution", float, "Degrees to a cell."),
    field_option(MapOptions, "mask", PATH, "Your own land: an .npz file or a table of lat, lon and land."),
    click.option(
        "--bridge",
        "bridges",
        type=numbers,
        multiple=True,
        metavar="LAT,LON,LAT,LON",
        help="Add a line of land. May be repeated.",
    ),
    click.option(
        "--default-bridges/--no-default-bridges",
        default=True,
        help=f"The paper's, and straits of up to {STRAIT_KM} km.",
    ),
    field_option(MapOptions, "max_move_km", float, "Move samples this far to reachable land, and drop the rest."),
    field_option(Coding, "default_date", float, "Date BP of the tables that have none: 0 for present-day groups."),
    sample_options,
)


@click.group()
def spatial() -> None:
    """Where an allele arose, and how it spread."""


@spatial.command()
@click.argument("input", nargs=-1, required=True, type=PATH)
@out_option
@click.option(
    "--allele-age",
    type=numbers,
    multiple=True,
    required=True,
    callback=_joined,
    metavar="YEARS,...",
    help="When it arose, BP.",
)
@click.option(
    "--model",
    type=lambda text: text.replace(",", " ").split(),
    multiple=True,
    default=["C"],
    callback=_joined,
    metavar="A,B,C",
    help="A has one sigma, B one for each axis, and C adds advection. Several are compared by AIC.",
)
@click.option("--origin", type=numbers, metavar="LAT,LON", help="Fix the origin.  [default: search every cell]")
@field_option(Coding, "snp", str, "A genotype store's SNP, by ID or CHROM:POS.", metavar="ID")
@field_option(Coding, "derived_allele", str, "Which of that SNP's alleles is the new one.", metavar="ALLELE")
@field_option(Coding, "counted", click.Choice(CODINGS), "The allele that a table's genotype column counts.")
@field_option(Coding, "likelihood_scale", click.Choice(SCALES), "Scale of a table's genotype likelihoods.")
@_fitted_option("--error-rate", help=_HELP["error_rate"])
@_fitted_option("--overdispersion", help=_HELP["overdispersion"])
@_fitted_option("--dominance", default="0.5", help=_HELP["dominance"])
@_fitted_option("--density", default="2.5", help=_HELP["density"])
@_numbers_option(FitOptions, "s_range", "LOW,HIGH", "Bounds on s, which is twice s_per_allele.")
@_numbers_option(FitOptions, "sigma_range", "LOW,HIGH", "Bounds on sigma, in km per root generation.")
@_numbers_option(FitOptions, "v_range", "LOW,HIGH", "Bounds on advection, in km per generation.")
@field_option(FitOptions, "seed", int, "Seed of the search's starting points.")
@_setting_options
@cluster_options
def fit(**options: Any) -> None:
    """Fit an allele's spread to tables of observations, or to one SNP of a genotype store.

    --column also takes genotype; aa, ad and dd; ancestral_reads and derived_reads; and, for groups, count or
    frequency with alleles or individuals.
    """
    from ..spatial import fit
    from .spatial_summary import spatial_summary

    fit(**options)
    click.echo(spatial_summary(options["out"]), err=True)


@spatial.command()
@click.argument("design", nargs=-1, required=True, type=PATH)
@table_out_option
@click.option("--allele-age", type=float, required=True, metavar="YEARS", help="When the allele arose, BP.")
@click.option("--origin", type=numbers, required=True, metavar="LAT,LON", help="Where it arose.")
@_per_period_option("--s", required=True, help="The homozygote's advantage: one value, or one a period, oldest first.")
@_per_period_option("--sigma-x", required=True, help="East-west dispersal, in km per root generation.")
@_per_period_option("--sigma-y", help="North-south dispersal.  [default: as --sigma-x]")
@_per_period_option("--v-east", default="0", help="Advection, in km per generation.")
@_per_period_option("--v-north", default="0", help="Likewise.")
@click.option("--dominance", default=0.5, help=_HELP["dominance"])
@click.option("--density", default=2.5, help=_HELP["density"])
@click.option("--error-rate", default=0.0, help=_HELP["error_rate"])
@click.option("--overdispersion", default=0.0, help=_HELP["overdispersion"])
@click.option("--depth", type=float, help="Give individuals reads at this mean depth, not calls.")
@click.option("--seed", default=0, help="Seed of the sampling.")
@_setting_options
def simulate(out: Path | None, **options: Any) -> None:
    """Simulate observations at the places and dates of the DESIGN tables."""
    from ..spatial import simulate
    from .spatial_summary import describe_placement
    from .writers import write_table

    table = simulate(**options)
    write_table(iter([table]), out)
    click.echo(describe_placement(**table.attrs["samples"]), err=True)


@spatial.command("map")
@click.argument("store", type=PATH)
@click.option("--out", type=PATH, required=True, help="A .png, .pdf or .svg file, or a .gif of the spread.")
@click.option("--view", type=click.Choice(VIEWS), default="all", help="What to draw.")
@click.option("--at", "dates", type=numbers, metavar="BP,...", help="Dates of the spread's panels.  [default: six]")
@click.option("--model", help="Which of the store's models.  [default: the least AIC]")
@click.option("--allele-age", type=float, help="Which of the store's allele ages.  [default: the first]")
def draw_map(**options: Any) -> None:
    """Draw a fit's samples, origin and spread."""
    from ..spatial import draw_map

    draw_map(**options)
