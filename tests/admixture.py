"""A population that three sources mix into, much as in Europe. Each source drifts, and is selected, on its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from paleosweep.scan.covariate_sums import covariate_sums
from paleosweep.scan.simulated_files import MISSING, write_geno
from paleosweep.scan.simulation import spread_over_genome, wright_fisher
from tests.files import sample_ids

FST = (0.08, 0.055, 0.065)


def mean_ancestry(progress):
    """Foragers, farmers from 7500 of 8000 years ago, and steppe herders from 4800."""
    years = 8000 * (1 - progress)
    steppe = np.interp(years, [0, 4300, 4800], [0.4, 0.5, 0])
    farmer = np.interp(years, [4800, 7000, 7500], [0.7, 0.85, 0]) * (1 - steppe)
    return np.c_[1 - farmer - steppe, farmer, steppe]


@dataclass
class Admixed:
    times: np.ndarray  # each sample's generation, from 0 for the oldest and in that order
    ancestry: np.ndarray  # [sample, source]
    missing: float = 0.5

    @classmethod
    def of(cls, samples=3000, generations=276, missing=0.5, seed=0):
        random = np.random.default_rng(seed)
        times = np.sort(np.r_[0, generations - 1, random.integers(generations, size=samples - 2)])
        shares = random.gamma(10 * mean_ancestry(times / times[-1]) + 0.01)
        return cls(times, shares / shares.sum(axis=1, keepdims=True), missing)

    @property
    def generations(self):
        return self.times[-1] - np.unique(self.times)

    def alleles(self, random, snps, s=0.0):
        """Whether each sample is called and has the effect allele, each [SNP, sample], and how far the sources differ.

        `s` broadcasts to [transition, SNP].
        """
        ancestral, ne = random.uniform(0.05, 0.95, snps), np.full(self.times[-1], 10_000)
        starts = np.array([random.beta(ancestral * (1 / f - 1), (1 - ancestral) * (1 / f - 1)) for f in FST])
        paths = (wright_fisher(random, start, s, ne).astype(np.float32)[self.times] for start in starts)
        frequency = sum(share[:, None] * path for share, path in zip(np.float32(self.ancestry.T), paths, strict=True))
        chance = random.random(frequency.shape, np.float32) / np.float32(1 - self.missing)
        mean = starts.mean(axis=0)
        return (chance < 1).T, (chance < frequency).T, starts.var(axis=0) / (mean * (1 - mean))

    def counts(self, called, effect, x=None):
        """Sample sizes and counts [SNP, sampled generation], and the sums of `x`: by default the true proportions."""
        edges = np.r_[np.unique(self.times, return_index=True)[1], len(self.times)]
        x = self.ancestry[:, 1:] if x is None else x
        white = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[0] * np.sqrt(len(x))
        n, d = (np.add.reduceat(y, edges[:-1], axis=1, dtype=np.int32) for y in (called, effect))
        return n, d, covariate_sums(called.T, effect.T, white, edges)

    def write(self, folder, batches):
        """As g.geno and g.tsv, from batches of called and effect alleles, with as many SNPs in all as they have."""
        ids, calls = sample_ids(len(self.times)), [np.where(c, 2 * e.view(np.uint8), MISSING) for c, e in batches]
        sites, starts = spread_over_genome(sum(map(len, calls))), np.cumsum([0, *map(len, calls)])
        write_geno(folder / "g.geno", ids, ((sites.iloc[at : at + len(x)], x) for at, x in zip(starts, calls, strict=False)))
        table = pd.DataFrame(self.ancestry, columns=["forager", "farmer", "steppe"])
        table.assign(id=ids, date_bp=29 * (self.times[-1] - self.times)).to_csv(folder / "g.tsv", sep="\t", index=False)
