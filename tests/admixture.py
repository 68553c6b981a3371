"""Cohorts that break the plain model: three sources mixing much as in Europe, and samples with wrong dates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from paleosweep.scan.reading.covariate_sums import CovariateSums, covariate_sums
from paleosweep.scan.simulating.files import MISSING, write_geno
from paleosweep.scan.simulating.simulation import spread_over_genome, wright_fisher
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
    """Each source drifts, and is selected, on its own."""

    times: np.ndarray  # each sample's generation, from 0 for the oldest and in that order
    ancestry: np.ndarray  # [sample, source]
    missing: float = 0.5
    ne: int = 5000  # of each source, with which their mixture drifts about as much as one population of 10,000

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
        ancestral, ne = random.uniform(0.05, 0.95, snps), np.full(self.times[-1], self.ne)
        starts = np.array([random.beta(ancestral * (1 / f - 1), (1 - ancestral) * (1 / f - 1)) for f in FST])
        paths = (wright_fisher(random, start, s, ne).astype(np.float32)[self.times] for start in starts)
        frequency = sum(share[:, None] * path for share, path in zip(np.float32(self.ancestry.T), paths, strict=True))
        chance = random.random(frequency.shape, np.float32) / np.float32(1 - self.missing)
        mean = starts.mean(axis=0)
        return (chance < 1).T, (chance < frequency).T, starts.var(axis=0) / (mean * (1 - mean))

    def covariates(self):
        """The true proportions, and then eight of no meaning."""
        noise = np.random.default_rng(0).normal(size=(8, len(self.times)))
        named = {"farmer": self.ancestry[:, 1], "steppe": self.ancestry[:, 2]}
        return pd.DataFrame(named | {f"noise{number}": x for number, x in enumerate(noise)})

    def counts(self, called, effect, covariates=2):
        """Sample sizes and counts [SNP, sampled generation], and the sums of the first covariates."""
        edges = np.r_[np.unique(self.times, return_index=True)[1], len(self.times)]
        x = self.covariates().to_numpy()[:, :covariates]
        white = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[0] * np.sqrt(len(x))
        n, d = (np.add.reduceat(y, edges[:-1], axis=1, dtype=np.int32) for y in (called, effect))
        return n, d, CovariateSums(*map(np.ascontiguousarray, covariate_sums(called.T, effect.T, white, edges)))

    def write_samples(self, folder):
        table = self.covariates().assign(id=sample_ids(len(self.times)), date_bp=29 * (self.times[-1] - self.times))
        table.to_csv(folder / "g.tsv", sep="\t", index=False)

    def write(self, folder, snps, batches):
        """As g.geno and g.tsv, from equal batches of called and effect alleles."""
        sites = spread_over_genome(snps)
        calls = (np.where(called, 2 * effect.view(np.uint8), MISSING) for called, effect in batches)
        blocks = ((sites.iloc[number * len(x) : (number + 1) * len(x)], x) for number, x in enumerate(calls))
        write_geno(folder / "g.geno", sample_ids(len(self.times)), blocks)
        self.write_samples(folder)


def write_misdated(folder, generations, snps, s, date_sd):
    """As g.geno and g.tsv: one population under constant selection, whose ancient samples' dates are in error."""
    random, ids = np.random.default_rng(0), sample_ids(len(generations))
    paths = wright_fisher(random, random.uniform(0.05, 0.3, snps), s, np.full(generations.max(), 10_000))
    calls = 2 * (random.random((snps, len(ids))) < paths[generations.max() - generations].T)
    write_geno(folder / "g.geno", ids, iter([(spread_over_genome(snps), calls)]))
    errors = np.where(generations > 0, date_sd, 0)
    dates = np.where(generations > 0, np.maximum(random.normal(29 * (generations + 0.5), errors), 1), 0)
    pd.DataFrame({"id": ids, "date_bp": dates, "date_sd": errors}).to_csv(folder / "g.tsv", sep="\t", index=False)
