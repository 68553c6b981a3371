"""The scan's stages, in order."""

from collections import Counter
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..deploy import Cluster, InputError, Output, block_tasks, claim, fingerprint, open_cluster, open_store, run_stage
from ..deploy.keywords import take
from ..genotypes.cohort import Cohort
from ..genotypes.formats import Paths, existing_paths
from ..genotypes.reading import Reading
from . import store
from .blocks import WORKER_MODULES, fit_block, shuffle_block
from .calibration.stages import calibrate_and_finish, stage_names
from .options import DEFAULT_NE, MOST_CELLS, Options
from .pilot import choose_model
from .reading.filters import OK, REASONS
from .reading.inputs import Input, read_input
from .store import Arrays, Model
from .timeline import population_sizes

if TYPE_CHECKING:
    import xarray


def _block_size(model: Model, gpu: bool) -> int:
    """About a second of a CPU's work, or enough SNPs to fill a GPU."""
    cells = max(len(model.ne), 128) * model.options.components * max(len(model.covariates) // 2, 1)
    return max(2 ** int(np.log2((2**26 if gpu else 2**23) / cells)), 128)


def _summarise(tallies: list[dict[str, Any]]) -> dict[str, Any]:
    statuses = sum((Counter(tally["status"]) for tally in tallies), Counter[str]())
    return {
        "status": {status: statuses[status] for status in (OK, *REASONS)},
        "at_bound": sum(tally["at_bound"] for tally in tallies),
    }


def _sample_arrays(cohort: Cohort) -> dict[str, NDArray]:
    samples, unknown = cohort.samples, np.full(len(cohort.diploid), np.nan)
    lat, lon = (samples.table.numbers(x, optional=True) if x in samples.table else unknown for x in ("lat", "lon"))
    columns = (samples.ids, samples.date_bp, samples.date_sd, lat, lon, 1 + cohort.diploid)
    return dict(zip(store.SAMPLES, columns, strict=True))


def _run(cluster: Cluster, output: Output, data: Input, ne: NDArray, options: Options, block_size: int | None) -> None:
    output.settle("calibration", {"background": "auto", "exclude": {}})
    blocks = data.open(cluster, output.path)
    model = choose_model(cluster, output, blocks, data.generations, ne, options)
    size = output.block_size(block_size, _block_size(model, cluster.gpus > 0))
    store.define(output, model, _sample_arrays(blocks.cohort) if blocks.cohort else {}, blocks.snps, size)
    spans = Arrays(output.path).blocks()
    shuffles = {f"shuffle-{number}": Arrays(output.path, number) for number in range(1, options.permutations + 1)}
    output.plan(dict.fromkeys(["fit", *shuffles, *stage_names(model)], len(spans)))

    def stage(name: str, functions: list) -> dict[str, Any]:
        return _summarise(run_stage(cluster, output, name, block_tasks(functions)))

    scans = [stage("fit", [partial(fit_block, model, blocks.block(rows)) for rows in spans])]
    if not scans[0]["status"][OK]:
        counted = "; ".join(f"{count:,} {REASONS[status]}" for status, count in scans[0]["status"].items() if count)
        raise InputError(f"no SNP is left to fit: {counted}")
    for name, shuffled in shuffles.items():
        scans.append(stage(name, [partial(shuffle_block, model, blocks.block(rows), rows, shuffled) for rows in spans]))
    output.settle("fitted", {"samples": blocks.samples, "scans": scans})
    calibrate_and_finish(cluster, output, model)


def scan(input: Paths, *, out: str | PathLike, block_size: int | None = None, **options: Any) -> "xarray.Dataset":
    """Scan a genotype store, genotype files or a count table into the store `out`, or resume doing so.

    The keywords of `Reading` say how to read the input, and those of `Options` set up the model and the filters.
    The rest go to `open_cluster`.
    """
    reading, chosen = take(Reading, options), take(Options, options)
    with open_cluster(Path(out).parent, **options) as cluster:
        cluster.warm_up(*WORKER_MODULES)
        data = read_input(existing_paths(input), reading, chosen)
        assumed = replace(chosen, ne=DEFAULT_NE) if chosen.estimates_ne else chosen
        ne = population_sizes(assumed, np.arange(data.generations[0] - 1, data.generations[-1] - 1, -1))
        if len(ne) * chosen.components > MOST_CELLS:
            raise InputError(f"over {len(ne):,} generations, --components can be at most {MOST_CELLS // len(ne)}")
        recorded = {name: np.asarray(value).item() for name, value in asdict(chosen).items()} | reading.recorded()
        if not chosen.estimates_ne:
            # A file of sizes is known by its values, wherever it lies.
            recorded["ne"] = ne[0] if (ne == ne[0]).all() else f"varying, {fingerprint(str(ne.tolist()))[:16]}"
        with claim(out, store.KIND, data.fingerprint, recorded) as output:
            if not output.whole:
                _run(cluster, output, data, ne, chosen, block_size)
            elif any(output.path.glob("*.zarr")):
                # The conversion kept inside the run may need repair even if the run does not.
                data.open(cluster, output.path)
    return open_store(out)
