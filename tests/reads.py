"""Reads from diploid genotypes [SNP, sample], and the text that callers make of them."""

import numpy as np

_MOST_READS = 12


def sequence(random, genotypes, depth=1.0, error=0.01):
    """Reference and alternate reads."""
    reads = np.minimum(random.poisson(depth, genotypes.shape), _MOST_READS)
    alternate = random.binomial(reads, error + (1 - 2 * error) * genotypes / 2)
    return reads - alternate, alternate


def likelihoods(reference, alternate, error=0.01):
    """With the genotype last, and the best at 1."""
    chance = np.array([error, 0.5, 1 - error])
    values = chance ** alternate[..., None] * (1 - chance) ** reference[..., None]
    return values / values.max(axis=-1, keepdims=True)


def cells(field, reference, alternate, prior=0.3):
    """A VCF's text for each call. GT is the likeliest genotype, and GP has a Hardy-Weinberg prior."""
    depths = np.indices((_MOST_READS + 1, _MOST_READS + 1)).reshape(2, -1)
    linear = likelihoods(*depths)
    joint = linear * [(1 - prior) ** 2, 2 * prior * (1 - prior), prior**2]
    values = {
        "AD": depths.T,
        "PL": np.rint(-10 * np.log10(linear)).astype(int),
        "GL": np.log10(linear).round(4),
        "GP": (joint / joint.sum(axis=1, keepdims=True)).round(6),
        "GT": np.array(["0/0", "0/1", "1/1", "./."])[np.where(depths.any(axis=0), linear.argmax(axis=1), 3), None],
    }
    text = [":".join(",".join(map(str, values[name][row])) for name in field.split(":")) for row in range(len(linear))]
    return np.array(text, object)[reference * (_MOST_READS + 1) + alternate]
