"""What a scan would use, and what it would cost, without fitting."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..deploy import Cluster, Output, block_tasks, claim, open_cluster, run_stage
from ..deploy.chunks import read_rows
from ..deploy.keywords import check_number, take
from ..genotypes.cohort import Cohort
from ..genotypes.dosages import Dosages
from ..genotypes.formats import Paths, existing_paths
from ..genotypes.pca import OUTLIER_SDS, Components, decompose
from ..genotypes.reading import Reading
from .blocks import WORKER_MODULES
from .inspection_blocks import SNP_COLUMNS, tally_block, time_fits
from .options import DEFAULT_NE, Options
from .pilot import choose_model
from .reading.filters import OK
from .reading.inputs import Blocks, read_input

USED = "used"
_BLOCK_SIZE = 2**15
_TIMED_SNPS = 1024
# Measured by benchmarks/inputs.py: the bytes of a finished scan, and its time beyond counting and fitting.
_BYTES_PER_SNP, _BYTES_PER_RESULT, _BYTES_PER_GENERATION, _BYTES_PER_SAMPLING = 15, 90, 2.1, 0.7
_BYTES_PER_FRACTIONS = 6
_OVERHEAD, _START_UP_SECONDS = 1.3, 8


@dataclass(frozen=True)
class Inspection:
    samples: pd.DataFrame  # with a `status` of "used" or the reason why not; empty for a file of counts
    snps: pd.DataFrame  # with a `status` of "ok" or the reason why not
    generations: pd.DataFrame  # the mean number of alleles in each, over the SNPs that would be fitted
    dropped_samples: dict[str, int]  # by reason, with those that a store never held
    snps_not_chosen: int  # by regions or a list, and so not in `snps`
    pca_snps: int
    cpu_seconds: float
    disk_bytes: float

    @property
    def outliers(self) -> list[str]:
        return self.samples["id"][self.samples["outlier"]].tolist()


def _sample_frame(cohort: Cohort | None, missing: NDArray, components: Components | None) -> pd.DataFrame:
    if cohort is None:
        return pd.DataFrame({"id": pd.Series(dtype="str"), "status": USED, "outlier": False})
    samples = cohort.samples
    used = pd.DataFrame({"id": samples.ids, "status": USED, "date_bp": samples.date_bp})
    used = used.assign(group=samples.table.labels("group"), ploidy=pd.array(1 + cohort.diploid), missing=missing)
    distance = components.distances() if components else np.full(len(used), np.nan)
    used = used.assign(outlier=distance > OUTLIER_SDS, distance=distance)
    if components:
        scores = {f"pc{number}": values for number, values in enumerate(components.scores.T, 1)}
        used = used.assign(rare_excess=components.rare_excess, **scores)
    others = [
        pd.DataFrame({"id": ids, "status": why, "outlier": False}) for why, ids in samples.left_out.items() if ids
    ]
    return pd.concat([used, *others], ignore_index=True).fillna({"group": ""})


def _components(cohort: Cohort, count: int, rows: NDArray) -> Components | None:
    reader = Dosages(cohort.store, cohort.columns, cohort.sites)
    dosages = reader.thinned(reader.autosomal(rows))
    return decompose(dosages, count) if len(dosages) else None


def _fit_seconds(
    cluster: Cluster, output: Output, blocks: Blocks, generations: NDArray, options: Options, ok: NDArray
) -> float:
    """CPU seconds to fit the `ok` SNPs once, from timing some in the middle of the input. N hardly matters to it."""
    rows = np.flatnonzero(ok)
    if not len(rows):
        return 0
    timed = rows[max(len(rows) - _TIMED_SNPS, 0) // 2 :][:_TIMED_SNPS]
    timed = timed[timed < timed[0] + _BLOCK_SIZE]
    ne = np.full(generations[0] - generations[-1], float(DEFAULT_NE))
    model = choose_model(cluster, output, blocks, generations, ne, replace(options, ne=DEFAULT_NE))
    timing = partial(time_fits, model, blocks.block(slice(timed[0], timed[-1] + 1)), timed - timed[0])
    return len(rows) * run_stage(cluster, output, "time", block_tasks([timing]))[0]


def _disk_bytes(blocks: Blocks, fitted: int, generations: NDArray, options: Options) -> float:
    covariates = len(blocks.covariates.names) if blocks.covariates else 0
    every = _BYTES_PER_SNP + (_BYTES_PER_FRACTIONS if blocks.fractional else _BYTES_PER_SAMPLING) * len(generations)
    results = _BYTES_PER_RESULT * (1 + options.permutations) + _BYTES_PER_GENERATION * (
        generations[0] - generations[-1]
    )
    return float(blocks.snps * every + fitted * (results + covariates * (len(generations) + 4 * covariates)))


def _tally(cluster: Cluster, output: Output, blocks: Blocks, generations: NDArray, options: Options) -> dict[str, Any]:
    """Store each SNP's row, and add up the blocks' results."""
    output.define(SNP_COLUMNS, {"snp": blocks.snps}, {"snp": _BLOCK_SIZE})
    spans = (slice(start, min(start + _BLOCK_SIZE, blocks.snps)) for start in range(0, blocks.snps, _BLOCK_SIZE))
    functions = [partial(tally_block, blocks.block(rows), generations, options) for rows in spans]
    results = run_stage(cluster, output, "count", block_tasks(functions))
    return {name: np.sum([result[name] for result in results], axis=0) for name in results[0]}


def inspect(input: Paths, *, pcs: int = 10, scratch: str | PathLike = ".", **options: Any) -> Inspection:
    """Report on a scan with these keywords, which are those of `scan`.

    Genotype files are converted into a temporary folder within `scratch`, which the workers must be able to reach.
    """
    check_number("pcs", pcs, 0, 100, Integral)
    reading, chosen = take(Reading, options), take(Options, options)
    with (
        tempfile.TemporaryDirectory(prefix=".paleosweep-", dir=scratch, ignore_cleanup_errors=True) as folder,
        open_cluster(Path(folder), **options) as cluster,
        claim(Path(folder) / "inspection.zarr", "inspection", "", {}) as output,
    ):
        cluster.warm_up(*WORKER_MODULES)
        data = read_input(existing_paths(input), reading, chosen)
        blocks, generations = data.open(cluster, output.path), data.generations
        converted = sum(path.stat().st_size for path in output.path.glob("*.zarr/*/*") if path.is_file())
        totals = _tally(cluster, output, blocks, generations, chosen)
        snps = pd.DataFrame({name: read_rows(output.path / name) for name in SNP_COLUMNS})
        ok = (snps["status"] == OK).to_numpy()
        seconds = totals["seconds"] + _fit_seconds(cluster, output, blocks, generations, chosen, ok)
        cohort, components = blocks.cohort, None
        if cohort and pcs:
            components = _components(cohort, pcs, np.asarray(cohort.rows())[ok])
        times = pd.DataFrame({"generation": generations, "date_bp": generations * chosen.generation_time})
        return Inspection(
            samples=_sample_frame(cohort, 1 - totals["calls"] / blocks.snps, components),
            snps=snps,
            generations=times.assign(alleles=totals["alleles"] / max(ok.sum(), 1)),
            dropped_samples=blocks.samples.get("dropped", {}),
            snps_not_chosen=blocks.not_chosen,
            pca_snps=components.snps if components else 0,
            cpu_seconds=_START_UP_SECONDS + _OVERHEAD * (1 + chosen.permutations) * seconds,
            disk_bytes=converted + _disk_bytes(blocks, ok.sum(), generations, chosen),
        )
