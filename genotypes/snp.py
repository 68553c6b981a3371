"""One SNP of a cohort, sample by sample."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy.errors import InputError
from .chromosomes import bare, kinds, two_copies
from .cohort import Cohort
from .likelihoods import from_stored, linear
from .store import GenotypeStore


class Snp(NamedTuple):
    chrom: str
    pos: int
    id: str
    other_allele: str
    effect_allele: str
    samples: pd.DataFrame  # id, date_bp, lat, lon, ploidy, n (alleles called) and count (of the effect allele)
    likelihoods: NDArray  # [sample, number of effect alleles]; NaN where the call is all there is


def _find(store: GenotypeStore, name: str) -> int:
    rows, (chrom, _, pos) = np.flatnonzero(store.read("variant_id") == name), name.rpartition(":")
    if not len(rows) and pos.isdecimal():
        on_chrom = np.array([bare(contig) == bare(chrom) for contig in store.read("contig_id")])
        rows = np.flatnonzero(on_chrom[store.read("variant_contig")] & (store.read("variant_position") == int(pos)))
    if len(rows) != 1:
        raise InputError(f"the genotypes have {len(rows) or 'no'} variants named {name}; give an ID or CHROM:POS")
    return int(rows[0])


def read_snp(cohort: Cohort, name: str) -> Snp:
    """The SNP with this ID or CHROM:POS. A pseudohaploid sample gives one allele, and none for a stray heterozygote."""
    store, table = cohort.store, cohort.samples.table
    rows = range(row := _find(store, name), row + 1)
    store.verify(rows)
    contig, pos, id, alleles = (store.take(f"variant_{x}", rows)[0] for x in ("contig", "position", "id", "allele"))
    if any(alleles[2:]):
        raise InputError(f"{name} has more than two alleles")
    contigs, calls = store.read("contig_id"), store.take("call_genotype", rows)[0, cohort.columns]
    diploid = cohort.diploid & two_copies(kinds(contigs, cohort.sites.autosomes)[contig], cohort.sex)
    other, effect = ((calls == allele).sum(axis=1) for allele in (0, 1))
    other, effect = np.where(diploid, [other, effect], [other > 0, effect > 0] & ((other == 0) | (effect == 0)))
    place = {x: table.numbers(x, optional=True) if x in table else np.nan for x in ("date_bp", "lat", "lon")}
    samples = {"id": cohort.samples.ids, **place, "ploidy": 1 + diploid, "n": other + effect, "count": effect}
    likelihoods = np.full((len(calls), 3), np.nan)
    if store.has_likelihoods:
        likelihoods[:] = linear(from_stored(store.take("call_GL", rows)[0, cohort.columns]), diploid).T
    return Snp(contigs[contig], int(pos), id, alleles[0], alleles[1], pd.DataFrame(samples), likelihoods)
