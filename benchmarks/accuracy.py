"""Accuracy of the filter and the fitter.

python -m benchmarks.accuracy [filter] [reference] [settings]
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.common import SHARED, show
from paleosweep.scan.simulating.simulation import wright_fisher
from tests import reference
from tests.filtering import loglik
from tests.oracles import PlainFit, wright_fisher_loglik
from tests.series import either_way, fit_grid, regular_design, simulate


def filter_error() -> None:
    """Against the exact Wright-Fisher HMM: 100 generations, 40 alleles in every tenth, and the scan's prior."""
    random, design, rows = np.random.default_rng(0), regular_design(101, 440, 11), []
    for ne, s, first in ((n, s, f) for n in (100, 500) for s in (-0.05, 0, 0.02, 0.1) for f in (0.03, 0.1, 0.5, 0.9)):
        a, b = 1 + 100 * first, 101 - 100 * first
        for path in wright_fisher(random, random.beta(a, b, 10), s, np.full(100, ne)).T:
            d = random.binomial(design, path)
            exact = wright_fisher_loglik(design, d, np.full(100, s), np.full(100, 2 * ne), a, b)
            on, off = (abs(loglik(design, d, s, 2 * ne, a, b, spikes) - exact) for spikes in (True, False))
            rows.append((ne, {0: "lost", 1: "fixed"}.get(path[-1], "segregating"), on, off))
    table = pd.DataFrame(rows, columns=["N", "fate", "spikes", "no spikes"]).groupby(["N", "fate"])
    show("Error in log-likelihood", table.agg(["size", "median", "max"]).reset_index())


def against_reference() -> None:
    (n, d), (theirs, truth), rows = reference.counts(SHARED), reference.fits(SHARED), []
    design, lct = reference.britain_lct(SHARED)
    grid, errors = np.arange(101), []
    for row in pd.read_csv(SHARED / "reference/bmws_loglik.tsv", sep="\t").itertuples():
        snp = int(row.id.removeprefix("snp"))
        errors.append(loglik(n[snp], d[snp], row.s, 20_000, 1 + grid, 101 - grid, spikes=False) - row.loglik)
    print(f"\nLargest difference from bmws's log-likelihood: {np.abs(errors).max():.4f}")
    constant = simulate(design, 1000, s=0.04, initial=0.1)
    for options in ({}, {"rounds": 3}, {"rounds": 3, "components": 101}):
        s, lct_s = fit_grid(n, d, **options).s, fit_grid(design[None], lct[None], **options).s[0]
        distance = np.percentile(reference.rms(s - theirs), [50, 90])
        error = reference.rms(s - truth).mean() / reference.rms(theirs - truth).mean()
        bias = np.abs(fit_grid(*constant, **options).s.mean(axis=0) - 0.04).max()
        rows.append((str(options), *distance, error, bias, lct_s.mean(), lct_s[0], lct_s[-1]))
    columns = ["options", "median distance", "90%", "error ratio", "worst bias", "LCT mean", "oldest", "youngest"]
    show("Against bmws's fits", pd.DataFrame(rows, columns=columns))


def across_settings(compared: int = 20) -> None:
    """Against L-BFGS-B in float64, as one setting at a time leaves the British design, and then several."""
    british, rows = reference.britain_lct(SHARED)[0], []
    settings = [{}, *({"log10_lambda": x} for x in (1, 2, 3, 6)), *({"ne": x} for x in (100, 1000, 10**6))]
    settings += [{"generations": x} for x in (5, 2000)] + [{"alleles": x} for x in (10, 100_000)]
    settings += [
        {"ne": 100, "alleles": 100_000, "log10_lambda": 1},
        {"ne": 10**6, "alleles": 100_000, "log10_lambda": 1},
    ]
    settings += [{"generations": 2000, "ne": 100}, {"generations": 2000, "log10_lambda": 1}]
    for setting in settings:
        ne, smoothing = setting.get("ne", 10_000), setting.get("log10_lambda", 4.5)
        regular = regular_design(setting.get("generations", 155), setting.get("alleles", 500))
        design = regular if {"generations", "alleles"} & set(setting) else british
        n, d = simulate(design, 256, s=either_way(min(0.05, 20 / len(design))), ne=ne)
        fits, gaps = fit_grid(n, d, ne=ne, log10_lambda=smoothing), []
        for snp in np.flatnonzero(fits.converged)[: compared if len(design) < 1000 else compared // 4]:
            plain = PlainFit(n[snp], d[snp], ne, smoothing)
            short = plain.lr - plain.lr_at(fits.s[snp], fits.initial_frequency[snp])
            gaps.append((short, abs(plain.lr - fits.lr[snp]), reference.rms(plain.s - fits.s[snp])))
        rows.append((str(setting), (~fits.converged).sum(), *np.max(gaps, axis=0), np.median(gaps, axis=0)[2]))
    columns = ["setting", "unconverged of 256", "lr shortfall", "lr difference", "s distance", "median s distance"]
    show("Against a float64 optimiser (worst SNP)", pd.DataFrame(rows, columns=columns))


PARTS = {"filter": filter_error, "reference": against_reference, "settings": across_settings}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
