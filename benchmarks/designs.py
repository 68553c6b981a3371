"""The sampling designs and genomes that the statistical benchmarks simulate on."""

from pathlib import Path

import msprime
import numpy as np
import pandas as pd

from benchmarks.common import SHARED
from paleosweep.scan import Options
from paleosweep.scan.kernel.directions import find_directions
from paleosweep.scan.options import DEFAULT_NE
from paleosweep.scan.simulating.design import Design, choose_design
from paleosweep.scan.simulating.files import MISSING, Calls, write_geno
from paleosweep.scan.store import Model
from tests.files import sample_ids, write_samples


def british() -> Design:
    return choose_design(SHARED / "data/counts/Britain_LCT.txt")


def model_for(design: Design) -> Model:
    """That of a scan with default settings."""
    ne, options = np.full(len(design.transitions), float(DEFAULT_NE)), Options()
    directions = find_directions(design.sample_size.mean(axis=0), design.generations, ne, options.log10_lambda)
    return Model(design.generations, ne, options, directions)


def coalescent_calls(
    random: np.random.Generator, samples: list, chrom: int, length: int, demography: msprime.Demography
) -> tuple[pd.DataFrame, np.ndarray]:
    """A SNP every few kb, as on the 1240k array, called in 30% to 100% of the samples."""
    seeds = random.integers(1, 2**31, 2)
    trees = msprime.sim_ancestry(
        samples, demography=demography, sequence_length=length, recombination_rate=1e-8, random_seed=seeds[0]
    )
    trees = msprime.sim_mutations(trees, rate=2e-9, model="binary", random_seed=seeds[1])
    pos, calls = trees.sites_position.astype(int) + 1, 2 * trees.genotype_matrix().astype(np.uint8)
    absent = random.random(calls.shape) < random.uniform(0, 0.7, (len(calls), 1))
    sites = pd.DataFrame({"id": [f"{chrom}_{x}" for x in pos], "chrom": chrom, "pos": pos})
    return sites, np.where(absent, MISSING, calls)


def _coalescent_genome(generations: np.ndarray, seed: int, chromosomes: int) -> Calls:
    random, demography = np.random.default_rng(seed), msprime.Demography.isolated_model([10_000])
    samples = [msprime.SampleSet(1, time=time, ploidy=1) for time in generations]
    return (coalescent_calls(random, samples, chrom, 6_000_000, demography) for chrom in range(1, chromosomes + 1))


def write_british_samples(folder: Path, copies: int = 1) -> np.ndarray:
    design = british()
    generations = np.repeat(design.generations, copies * design.sample_size[0])
    write_samples(folder / "g.samples.tsv", design.generation_time * generations)
    return generations


def write_coalescent_genome(folder: Path, seed: int, chromosomes: int = 20) -> None:
    """As g.geno and g.samples.tsv: neutral, linked SNPs on the British design."""
    generations = write_british_samples(folder)
    write_geno(folder / "g.geno", sample_ids(len(generations)), _coalescent_genome(generations, seed, chromosomes))
