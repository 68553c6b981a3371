"""Sample simulated populations into files that `scan` reads."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from ...deploy.errors import InputError
from ...deploy.files import SEPARATORS, output_suffix
from ...genotypes.eigenstrat import write_packed
from ...genotypes.text import plain_path
from ..timeline import to_generations
from .design import Design

OTHER, EFFECT = "A", "G"
MISSING = 3
_MOST_INDIVIDUALS = 200_000

# Given how many cells a SNP needs, yields some SNPs' id, chrom and pos, and their frequencies [SNP, generation].
Pieces = Callable[[int], Iterator[tuple[pd.DataFrame, NDArray]]]
# Sites, and each sample's effect alleles of two, or MISSING.
Calls = Iterator[tuple[pd.DataFrame, NDArray]]


def _write_counts(path: Path, design: Design, random: np.random.Generator, pieces: Pieces, separator: str) -> None:
    names = ["id", "chrom", "pos", "other_allele", "effect_allele", "generation", "n", "count"]
    options = pa.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with pa.output_stream(path) as file:
        file.write(f"{separator.join(names)}\n".encode())
        for sites, frequencies in pieces(4 * len(design.generations)):
            n, count = design.sample(random, frequencies)
            # A SNP with no calls keeps one row.
            snp, column = np.nonzero(n | (np.arange(n.shape[1]) == 0))
            rows = sites.assign(other_allele=OTHER, effect_allele=EFFECT).iloc[snp]
            rows = rows.assign(generation=design.generations[column], n=n[snp, column], count=count[snp, column])
            pa.csv.write_csv(pa.Table.from_pandas(rows[names], preserve_index=False), file, options)


def write_geno(path: Path, ids: Sequence[str], blocks: Calls) -> None:
    def packed(sites: pd.DataFrame, calls: NDArray) -> tuple[list[tuple], NDArray]:
        rows = zip(*(sites[name].tolist() for name in ("id", "chrom", "pos")), strict=True)
        return [(*row, OTHER, EFFECT) for row in rows], np.array([2, 1, 0, MISSING], np.uint8)[calls]

    write_packed(path, ids, (packed(*block) for block in blocks))


def _write_vcf(path: Path, ids: Sequence[str], blocks: Calls) -> None:
    header = ["##fileformat=VCFv4.2", *(f"##contig=<ID={number}>" for number in range(1, 23))]
    header.append('##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">')
    header.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]))
    text = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    with path.open("wb") as file:
        file.write("\n".join([*header, ""]).encode())
        for sites, calls in blocks:
            for site, row in zip(sites.itertuples(), text[calls], strict=True):
                start = f"{site.chrom}\t{site.pos}\t{site.id}\t{OTHER}\t{EFFECT}\t.\t.\t.\tGT"
                file.write(start.encode() + row.tobytes() + b"\n")


def _individuals(design: Design) -> pd.DataFrame:
    """The design's own, or a pseudohaploid one for each allele that a generation has at most."""
    if design.individuals is not None:
        return design.individuals
    most = design.sample_size.max(axis=0)
    if most.sum() > _MOST_INDIVIDUALS:
        raise InputError(f"genotypes of {most.sum():,} samples are too many to write; give --out a .tsv for counts")
    dates = np.repeat(design.generations * design.generation_time, most)
    return pd.DataFrame({"id": [f"S{number}" for number in range(1, len(dates) + 1)], "date_bp": dates, "ploidy": 1})


def _write_genotypes(path: Path, design: Design, random: np.random.Generator, pieces: Pieces, write: Callable) -> None:
    samples = _individuals(design)
    generations = to_generations(samples["date_bp"].to_numpy(), design.generation_time)
    column, diploid = np.searchsorted(-design.generations, -generations), samples["ploidy"].to_numpy() == 2
    call_rates = design.sample_size / np.maximum(design.sample_size.max(axis=0), 1) * (1 - design.missing)

    def blocks() -> Calls:
        for sites, frequencies in pieces(len(samples)):
            own = frequencies.astype(np.float32)[:, design.generations[0] - generations]
            first, second, called = random.random((3, *own.shape), np.float32)
            calls = (first < own).astype(np.uint8) + (np.where(diploid, second, first) < own)
            rates = call_rates[random.integers(len(call_rates), size=len(own))][:, column]
            yield sites, np.where(called < rates, calls, MISSING)

    write(path, samples["id"].tolist(), blocks())
    samples.to_csv(companion(path, "samples"), sep="\t", index=False, float_format="%.12g")


_WRITERS: dict[str, Callable] = {
    **{suffix: partial(_write_counts, separator=separator) for suffix, separator in SEPARATORS.items()},
    ".vcf": partial(_write_genotypes, write=_write_vcf),
    ".geno": partial(_write_genotypes, write=write_geno),
}


def companion(path: Path, name: str) -> Path:
    """Where the table of "samples" or "truth" goes."""
    return path.with_name(f"{plain_path(path).stem}.{name}.tsv")


def write_simulation(
    path: Path, design: Design, random: np.random.Generator, pieces: Pieces, truth: Callable[[], pd.DataFrame]
) -> list[Path]:
    """Write the format that the suffix names, and then the truth. The files appear only once all are whole."""
    suffix = output_suffix(path, _WRITERS)
    with tempfile.TemporaryDirectory(prefix=".paleosweep-", dir=path.parent) as scratch:
        unfinished = Path(scratch) / path.name
        _WRITERS[suffix](unfinished, design, random, pieces)
        truth().to_csv(companion(unfinished, "truth"), sep="\t", index=False, float_format="%.6g")
        made = {file: path.with_name(file.name) for file in sorted(Path(scratch).iterdir())}
        if not companion(path, "truth").exists() and (taken := list(filter(Path.exists, made.values()))):
            raise InputError(f"{taken[0]} exists and is not from a simulation; choose another --out")
        return [file.replace(target) for file, target in made.items()]
