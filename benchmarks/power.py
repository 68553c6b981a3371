"""Power at a false-positive rate of 0.1% on the British design, beside RMS s and diplo-locus.

python -m benchmarks.power [--diplo-locus PYTHON]
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from benchmarks.common import show
from benchmarks.designs import british, model_for
from paleosweep.scan.blocks import fit_counts
from paleosweep.scan.calibration.learning import Null
from tests.series import simulate

RATE = 1e-3
# diplo-locus is too slow for them all, so it is compared on the first few.
SNPS = {"neutral": (300_000, 20_000), "constant": (4000, 1000), "cosine": (4000, 1000), "switched on": (4000, 1000)}


def selection(kind: str, transitions: int):
    """|s| from 0.01 to 0.06, of either sign."""
    progress = np.linspace(0, 1, transitions)[:, None]

    def draw(random: np.random.Generator, snps: int) -> np.ndarray:
        shapes = {
            "neutral": 0,
            "constant": 1,
            "cosine": np.cos(np.pi * progress),
            "switched on": progress > random.uniform(0.2, 0.8, snps),
        }
        return shapes[kind] * random.uniform(0.01, 0.06, snps) * random.choice([-1, 1], snps)

    return draw


def diplo_locus_lr(python: str, n: np.ndarray, d: np.ndarray, times: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        counts, saved = Path(scratch) / "counts.npz", Path(scratch) / "logliks.npy"
        np.savez(counts, n=n, d=d, times=times)
        subprocess.check_output([python, Path(__file__).with_name("diplo_locus_peer.py"), counts, saved])
        logliks = np.maximum(np.load(saved), -1e6)
    between = CubicSpline(np.arange(len(logliks)), logliks)(np.arange(0, len(logliks) - 1, 0.1))
    return 2 * (between.max(axis=0) - logliks[len(logliks) // 2])


def power(statistics: pd.DataFrame) -> pd.DataFrame:
    """Each statistic's threshold is set on the neutral SNPs."""
    found = statistics.drop("neutral") > statistics.loc["neutral"].quantile(1 - RATE)
    table = found.groupby(level=0).mean()
    table.loc["changing"], table.loc["all"] = found.drop("constant").mean(), found.mean()
    return table.assign(**{"p over RMS s": table["p"] / table["RMS s"]}).reset_index(names="selection")


def main(peer: str | None) -> None:
    design = british()
    model, times, null = model_for(design), design.generations[0] - design.generations, None
    sizes, statistics = np.bincount(times, design.sample_size[0]).astype(int), {}
    for seed, (kind, (snps, compared)) in enumerate(SNPS.items()):
        n, d = (x[:, times] for x in simulate(sizes, snps, s=selection(kind, times[-1]), min_maf=0.1, seed=seed))
        fits = fit_counts(model, n, d)
        scored = fits._asdict() | {"log_p_model": fits.log_p}
        null = null or Null.of_background(scored, model.directions)
        statistics[kind] = pd.DataFrame({"p": -null.log_p(scored)[0], "RMS s": np.sqrt((fits.s**2).mean(axis=1))})
        if peer:
            statistics[kind]["diplo-locus"] = pd.Series(diplo_locus_lr(peer, n[:compared], d[:compared], times))
    whole = pd.concat(statistics).droplevel(1)
    show("Power", power(whole[["p", "RMS s"]]))
    if peer:
        show("Power on the SNPs that diplo-locus fitted", power(whole.dropna()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diplo-locus", help="a Python that can import diplo_locus")
    main(parser.parse_args().diplo_locus)
