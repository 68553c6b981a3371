"""A scan's input, as the driver sees it: genotypes, stored or still to convert, or a file of counts."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...deploy import Cluster, InputError, fingerprint
from ...genotypes.cohort import Cohort, Genotypes, holds_genotypes
from ...genotypes.covariates import Covariates, read_covariates, whiten
from ...genotypes.formats import SUFFIXES
from ...genotypes.reading import COVARIATE_KEYWORDS, FIELD_KEYWORDS, SAMPLE_KEYWORDS, Reading
from ...genotypes.site_choice import SiteChoice
from ..options import Options
from ..timeline import sampled_generations, to_generations
from .count_files import read_counts
from .counts import CountBlock
from .genotype_block import GenotypeBlock, Members
from .pcs import find_axes


class Blocks(NamedTuple):
    snps: int
    block: Callable[[slice], CountBlock]
    samples: dict[str, Any]  # for the summary: JSON keywords of `describe_samples`, or none for counts
    cohort: Cohort | None = None
    not_chosen: int = 0  # variants that regions or a list leave out
    covariates: Covariates | None = None
    fractional: bool = False  # whether the counts come from likelihoods


class Input(NamedTuple):
    fingerprint: str
    generations: NDArray  # the sampled ones, oldest first
    open: Callable[[Cluster, Path], Blocks]  # given the run's folder


def _from_genotypes(genotypes: Genotypes, reading: Reading, generation_time: float) -> Input:
    ids, dates = genotypes.candidates.ids, genotypes.candidates.date_bp
    generations = sampled_generations(
        to_generations(dates, generation_time), lambda i: f"sample {ids[i]} (date_bp {dates[i]:.0f})"
    )
    # A mistake in them should not wait for the conversion.
    whiten(read_covariates(genotypes.candidates, reading.covariates), dates)

    def open_blocks(cluster: Cluster, folder: Path) -> Blocks:
        cohort = genotypes.open(cluster, folder)
        date_bp = cohort.samples.date_bp
        place = np.searchsorted(-generations, -to_generations(date_bp, generation_time)).astype(np.int32)
        members = Members(cohort.columns, place, generations, cohort.diploid, cohort.sex, cohort.shotgun)
        columns, notes = read_covariates(cohort.samples, reading.covariates), []
        if reading.pcs:
            given = members._replace(covariates=whiten(columns, date_bp).values)
            identity = fingerprint(genotypes.fingerprint, str([reading.recorded(), generation_time]))
            axes = find_axes(cluster, folder / "pcs.zarr", identity, cohort, given, reading.pcs)
            columns, notes = columns | axes.columns, [axes.describe()]
        covariates = whiten(columns, date_bp) if columns else None
        if covariates:
            members = members._replace(covariates=covariates.values)
            notes.append(covariates.describe())
        chosen, choice = cohort.rows(), replace(cohort.sites, regions={}, excluded_regions={}, snps=None)

        def block(rows: slice) -> GenotypeBlock:
            return GenotypeBlock(cohort.store, chosen[rows], members, choice)

        return Blocks(
            len(chosen),
            block,
            cohort.describe(*notes),
            cohort,
            not_chosen=cohort.store.variants - len(chosen),
            covariates=covariates,
            fractional=cohort.store.has_likelihoods,
        )

    return Input(genotypes.fingerprint, generations, open_blocks)


def _from_counts(path: Path, reading: Reading, generation_time: float) -> Input:
    reading.refuse(
        (*SAMPLE_KEYWORDS, *FIELD_KEYWORDS, *COVARIATE_KEYWORDS),
        f"is for genotypes ({SUFFIXES}), and {path.name} is read as counts",
    )
    choice = SiteChoice.of(reading)
    table = read_counts(path, reading, choice, generation_time)
    blocks = Blocks(table.snps, table.block, {}, not_chosen=table.not_chosen)
    return Input(fingerprint(path, *choice.describe()), table.generations, lambda *_: blocks)


def read_input(paths: list[Path], reading: Reading, options: Options) -> Input:
    """Check the input as far as can be done quickly."""
    if holds_genotypes(paths):
        return _from_genotypes(Genotypes(paths, reading), reading, options.generation_time)
    if len(paths) > 1:
        raise InputError(f"only genotype files ({SUFFIXES}) can be given several at a time")
    return _from_counts(paths[0], reading, options.generation_time)
