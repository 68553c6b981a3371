"""How often the 95% bands of `locus` hold the truth, on the British design.

python -m benchmarks.bands [SIMULATIONS]
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.common import show
from benchmarks.designs import british, model_for
from paleosweep.scan.follow_up.fitted import Fitted
from paleosweep.scan.follow_up.following import follow_up
from paleosweep.scan.options import BANDS
from paleosweep.scan.simulating.simulation import Scenario
from paleosweep.scan.simulating.tuning import passing_counts


def coverage(scenario: Scenario, bands: str, simulations: int) -> dict[str, float]:
    n, d, frequency = passing_counts(scenario, np.random.default_rng(0), simulations, min_maf=0.1)
    snps, _ = Fitted.of(model := model_for(scenario.design), n, d)
    found = follow_up(model, snps, range(simulations), bands)
    truths = {"s_mean": scenario.s.mean(), "s": np.r_[np.nan, scenario.s], "freq": frequency}
    held = {name: (found[f"{name}_low"] <= x) & (x <= found[f"{name}_high"]) for name, x in truths.items()}
    by_generation = held["freq"].mean("id")
    return {
        "mean s": held["s_mean"].mean().item(),
        "s(t)": held["s"][:, 1:].mean().item(),
        "frequency": by_generation.mean().item(),
        "its worst generation": by_generation.min().item(),
        "its best": by_generation.max().item(),
    }


def main(simulations: int = 400) -> None:
    design = british()
    histories = {"0": 0, "0.01": 0.01, "0.04": 0.04, "0.04, then 0": (0.04, 0)}
    rows = [
        {"bands": bands, "s": name, **coverage(Scenario.of(design, s), bands, simulations)}
        for bands in BANDS
        for name, s in histories.items()
    ]
    show(f"Share of {simulations} simulations whose band holds the truth", pd.DataFrame(rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
