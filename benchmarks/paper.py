"""The simulations of Mathieson and Terhorst (2022): their Figure 3 and Figures S1 to S4.

python -m benchmarks.paper [--replicates 1000] [--out FOLDER]

The paper does not say when its bottleneck falls or which sampling schemes it tried, so those are our own.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray
from matplotlib.figure import Figure

from benchmarks.common import show
from benchmarks.designs import british
from paleosweep.scan import tune
from paleosweep.scan.drawing import plots

# Each is s, given the generations since the oldest and their number, and the initial frequency.
TRAJECTORIES = {
    "constant": (lambda t, span: np.full(span, 0.01), 0.1),
    "sinusoidal": (lambda t, span: 0.02 * np.cos(np.pi * t / (span - 1)), 0.1),
    "alternating": (lambda t, span: np.where(t // 20 % 2, -0.02, 0.02), 0.5),
}
LAMBDAS = np.arange(1, 6.1, 0.5)
SIZES = {"growth": np.geomspace(1e4, 1e5, 100), "bottleneck": np.repeat([1e4, 1e3, 1e4], [45, 10, 45])}
MEASURES = ["bias", "sd", "rmse"]


def fitted(name: str, replicates: int, span: int = 100, **options: object) -> xarray.Dataset:
    s, initial = TRAJECTORIES[name]
    options = {"log10_lambda": LAMBDAS, "replicates": replicates, "min_maf": 0} | options
    return tune(s=s(np.arange(span), span), initial_freq=initial, **options).isel(scenario=0)


def draw(settings: dict[str, dict[str, xarray.Dataset]], path: Path) -> None:
    """For each setting, the fits at the best lambda above the errors at each."""
    figure = Figure(figsize=(11, 5.5 * len(settings)), layout="constrained")
    for (setting, results), part in zip(settings.items(), np.ravel(figure.subfigures(len(settings))), strict=True):
        part.suptitle(setting)
        for (name, found), (upper, lower) in zip(results.items(), part.subplots(2, 3).T, strict=True):
            plots.recovery(upper, found.sel(log10_lambda=found.attrs["recommended"]))
            upper.set_title(f"{name}, log₁₀ λ = {found.attrs['recommended']:g}")
            for measure, colour in zip(MEASURES, (plots.VERMILION, plots.GREEN, plots.BLUE), strict=True):
                lower.plot(found["log10_lambda"], found[measure], color=colour, label=measure)
            lower.set(xlabel="log₁₀ λ", ylabel="s (per generation)")
        for axis in part.axes[::3]:
            axis.legend(frameon=False)
    figure.savefig(path)


def sampling(replicates: int, path: Path) -> None:
    rows = []
    for name, every, size in ((x, y, z) for x in TRAJECTORIES for y in (1, 5, 10, 20, 50) for z in (10, 100, 1000)):
        found = fitted(name, replicates, sample_every=every, sample_size=size)
        rows.append((name, size, every, found["rmse"].min().item()))
    table = pd.DataFrame(rows, columns=["s", "alleles", "every", "rmse"]).pivot(index=["s", "alleles"], columns="every")
    show(
        "S4: RMS error at the best lambda, by alleles in a sample and generations between samples",
        table["rmse"].reset_index(),
    )
    figure = Figure(figsize=(11, 3.5), layout="constrained")
    for name, axis in zip(TRAJECTORIES, figure.subplots(1, 3), strict=True):
        errors = table["rmse"].loc[name].T
        axis.set_prop_cycle(color=[plots.VERMILION, plots.GREEN, plots.BLUE])
        axis.plot(errors, marker="o", label=[f"{size} alleles" for size in errors])
        axis.set(title=name, xlabel="Generations between samples", ylabel="RMS error of s", ylim=(0, None))
    figure.axes[0].legend(frameon=False)
    figure.savefig(path)


def main(replicates: int, out: Path) -> None:
    start, design, run = time.perf_counter(), british(), partial(fitted, replicates=replicates)
    figures = {
        "3": {"British design": {"design": design, "span": len(design.transitions)}},
        "S1": {"100 alleles every 10 generations": {}},
        "S2": {name: {"ne": ne} for name, ne in SIZES.items()},
        "S3": {f"{name}, fitted with N = 10,000": {"ne": ne, "assumed_ne": 1e4} for name, ne in SIZES.items()},
    }
    out.mkdir(parents=True, exist_ok=True)
    results, rows = {}, []
    for figure, settings in figures.items():
        results[figure] = {
            setting: {x: run(x, **options) for x in TRAJECTORIES} for setting, options in settings.items()
        }
        draw(results[figure], out / f"figure_{figure}.png")
        for setting, name in ((setting, name) for setting in settings for name in TRAJECTORIES):
            found = results[figure][setting][name]
            best = found.sel(log10_lambda=found.attrs["recommended"])
            rows.append((figure, setting, name, *(best[x].item() for x in ("log10_lambda", *MEASURES))))
    show("Error at the best lambda", pd.DataFrame(rows, columns=["figure", "setting", "s", "log10 lambda", *MEASURES]))
    sampling(replicates, out / "figure_S4.png")
    print(f"\n{replicates:,} replicates in {time.perf_counter() - start:.0f} s. The figures are in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--out", type=Path, default=Path("build/paper"))
    main(**vars(parser.parse_args()))
