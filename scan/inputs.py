"""A scan's input, as the driver sees it: genotypes, stored or still to convert, or a count table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..deploy import Cluster, InputError, fingerprint
from ..genotypes import ploidy
from ..genotypes.conversion import Conversion
from ..genotypes.formats import SUFFIXES, is_genotype_file
from ..genotypes.reading import Reading
from ..genotypes.samples import Samples, match_samples
from ..genotypes.store import GenotypeStore
from .count_table import CountTable
from .counts import CountBlock, GenotypeBlock
from .options import Options
from .timeline import sampled_generations, to_generations


class Blocks(NamedTuple):
    snps: int
    block: Callable[[slice], CountBlock]
    samples: dict[str, Any]  # for the summary: JSON keywords of `describe_samples`, or none for counts
    date_bp: NDArray | None = None  # of each sample that is used


class Input(NamedTuple):
    fingerprint: str
    generations: NDArray  # the sampled ones, oldest first
    open: Callable[[Cluster, Path], Blocks]  # given the run's folder


def _genotype_input(
    digest: str, samples: Samples, reading: Reading, options: Options, store: Callable[[Cluster, Path], GenotypeStore]
) -> Input:
    own = to_generations(samples.date_bp, options.generation_time)
    generations = sampled_generations(own, lambda i: f"sample {samples.ids[i]} (date_bp {samples.date_bp[i]:.0f})")

    def open_blocks(cluster: Cluster, folder: Path) -> Blocks:
        data = store(cluster, folder)
        ids = data.read("sample_id").tolist()
        used, column = samples.columns(ids), np.full(len(ids), -1, np.int32)
        column[used] = np.searchsorted(-generations, -own)
        diploid = data.read("sample_ploidy") == 2
        if reading.ploidy != "auto":
            diploid[:] = reading.ploidy == "diploid"
        elif samples.labelled_ploidy.any():
            heterozygous, rare = (data.read(f"sample_{name}")[used] for name in ("heterozygous", "rare_homozygous"))
            labels = np.where(samples.labelled_ploidy, samples.labelled_ploidy, 1 + diploid[used])
            diploid[used] = ploidy.decide(heterozygous, rare, labels, "auto") == 2
        diploids = int(diploid[used].sum())
        described = {"pseudohaploid": len(used) - diploids, "diploid": diploids, "dropped": samples.dropped}
        shotgun = np.array([name.endswith((".SG", ".DG")) for name in ids])
        return Blocks(
            data.variants, lambda rows: GenotypeBlock(data, rows, diploid, column, shotgun), described, samples.date_bp
        )

    return Input(digest, generations, open_blocks)


def _from_store(path: Path, table: Path | None, reading: Reading, options: Options) -> Input:
    store = GenotypeStore(path)
    attrs, ids = store.attrs(), store.read("sample_id")
    if table:
        samples = match_samples(table, ids.tolist())
    else:
        samples = Samples(ids, store.read("sample_date_bp"), np.zeros(len(ids), np.int8), attrs["dropped_samples"])
    digest = fingerprint(attrs["input_fingerprint"], str(attrs["options"]), samples.describe())
    return _genotype_input(digest, samples, reading, options, lambda *_: store)


def _from_counts(path: Path, options: Options) -> Input:
    table = CountTable(path, options.generation_time)
    return Input(fingerprint(path), table.generations, lambda *_: Blocks(table.snps, table.block, {}))


def read_input(paths: list[Path], reading: Reading | Path | None, options: Options) -> Input:
    """Check the input as far as can be done quickly."""
    if not isinstance(reading, Reading):
        reading = Reading(reading, ploidy=getattr(options, "ploidy", "auto"))
    samples = Path(reading.samples) if reading.samples else None
    if all(map(is_genotype_file, paths)):
        if samples is None:
            raise InputError(f"{paths[0]} needs --samples, a table with the columns id and date_bp")
        conversion = Conversion(paths, samples, reading.ploidy)
        return _genotype_input(
            conversion.fingerprint,
            conversion.samples,
            reading,
            options,
            lambda cluster, folder: conversion.run(cluster, folder / "genotypes.zarr"),
        )
    if len(paths) > 1:
        raise InputError(f"only genotype files ({SUFFIXES}) can be given several at a time")
    if paths[0].is_dir():
        return _from_store(paths[0], samples, reading, options)
    if samples is not None or reading.ploidy != "auto":
        raise InputError(f"{paths[0]} is not a {SUFFIXES} file, and a count table takes no --samples or --ploidy")
    return _from_counts(paths[0], options)
