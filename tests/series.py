"""Simulated count series, on a full grid of generations from the oldest to the present."""

import numpy as np

from paleosweep.scan import fit
from paleosweep.scan.kernel.directions import find_directions
from paleosweep.scan.simulating.simulation import wright_fisher


def regular_design(generations, alleles, samplings=20):
    sizes = np.zeros(generations, int)
    times = np.unique(np.linspace(0, generations - 1, min(samplings, alleles)).round().astype(int))
    sizes[times] = alleles // len(times)
    return sizes


def simulate(design, snps, *, s=0.0, initial=None, ne=10_000, min_maf=0.0, seed=0):
    """Sample sizes and counts [SNP, generation] of polymorphic SNPs. `s` may be a function of (random, SNPs)."""
    random, kept = np.random.default_rng(seed), []
    while sum(map(len, kept)) < snps:
        batch = min(max(snps, 1000), 50_000)
        start = random.uniform(0.02, 0.98, batch) if initial is None else np.full(batch, initial)
        selection = s(random, batch) if callable(s) else s
        counts = random.binomial(
            design, wright_fisher(random, start, selection, np.broadcast_to(ne, len(design) - 1)).T
        )
        minor = np.minimum(counts.sum(axis=1), design.sum() - counts.sum(axis=1))
        kept.append(counts[(minor > 0) & (minor >= min_maf * design.sum())].astype(np.int32))
    return np.tile(design.astype(np.int32), (snps, 1)), np.concatenate(kept)[:snps]


def either_way(largest):
    """Constant selection of any strength up to `largest`, and either sign."""
    return lambda random, snps: random.uniform(-largest, largest, snps)


def fit_grid(n, d, **options):
    sampled = np.flatnonzero(n.any(axis=0))
    return fit(n[:, sampled], d[:, sampled], sampled[-1] - sampled, **options)


def directions_for(n, ne=10_000, log10_lambda=4.5):
    sampled = np.flatnonzero(n.any(axis=0))
    sizes = np.broadcast_to(ne, sampled[-1] - sampled[0])
    return find_directions(n[:, sampled].mean(axis=0), sampled[-1] - sampled, sizes, log10_lambda)
