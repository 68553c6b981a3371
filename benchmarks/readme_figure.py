"""Draw the README's figure from the demo.

python -m benchmarks.readme_figure DEMO_FOLDER
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from paleosweep import scan, spatial
from paleosweep.deploy import open_store

if __name__ == "__main__":
    demo, figure = Path(sys.argv[1]), Figure((11, 5.2), layout="constrained")
    top, left, middle, right = figure.subplot_mosaic("AAA;BCD", width_ratios=[1, 1, 1.3]).values()
    sweep = scan.locus(demo / "run.zarr", "sweep_recent").isel(id=0)
    scan.genome_plots.manhattan(top, scan.Overview(demo / "run.zarr"))
    scan.plots.selection(left, sweep)
    scan.plots.frequency(middle, sweep)
    colours = spatial.plot_origins(right, spatial.select(open_store(demo / "spread.zarr")))
    figure.colorbar(colours, label="Log-likelihood below the best", shrink=0.9)
    for axis, title in ((left, "sweep_recent"), (middle, "sweep_recent"), (right, "Where another allele arose")):
        axis.set_title(title, fontsize="medium")
    figure.savefig(Path(__file__).parents[1] / "docs/demo.png", dpi=90)
