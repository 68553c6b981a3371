"""What a worker does for --pcs."""

import numpy as np
from numpy.typing import NDArray

from ...deploy import Block, InputError
from ...genotypes.dosages import LEAST_MAF, Dosages
from ...genotypes.pca import decompose, project
from .genotype_block import GenotypeBlock

# With fewer, components are haplotypes and noise rather than ancestry.
FEWEST_SNPS = 1000


def too_few_snps() -> InputError:
    return InputError(f"--pcs needs over {FEWEST_SNPS:,} common autosomal SNPs, and should have the whole genome's")


def first_block(reader: Dosages, rows: NDArray, count: int) -> Block:
    """Rough components, from a thinned set of SNPs. Any that the data cannot give are 0."""
    if len(dosages := reader.thinned(rows)) < FEWEST_SNPS:
        raise too_few_snps()
    found = decompose(dosages, count)
    # The scores of a sample with few calls are mostly noise, and should not set the loadings.
    scores = np.nan_to_num(found.scores * (found.called / (found.called + 100))[:, None])
    return Block({"first_score": np.pad(scores, ((0, 0), (0, count - scores.shape[1])))})


def project_block(reader: Dosages, rows: NDArray, scores: NDArray) -> Block:
    """The result is how many SNPs were used."""
    total, weight, snps = np.zeros(scores.shape), np.zeros(len(scores)), 0
    for dosages, _ in reader.common(rows):
        own_total, own_weight = project(dosages, scores)
        total, weight, snps = total + own_total, weight + own_weight, snps + len(dosages)
    return Block({"part_total": total, "part_weight": weight}, snps)


def signal_block(source: GenotypeBlock) -> Block:
    """Over the common SNPs, the sums of u u' / v and of w, which are equal if the covariates predict no allele."""
    usable, counts = source.sites().excluded == "", source.counts()
    n, d = counts.totals()
    assert counts.covariates
    _, u, w, v = counts.covariates.take(usable & (np.minimum(d, n - d) > LEAST_MAF * n))
    return Block({}, {"snps": len(v), "uu": ((u.T / v.astype(float)) @ u).tolist(), "w": w.sum(0, float).tolist()})
