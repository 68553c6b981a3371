"""The scan's stages, in order."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..deploy import (
    Cluster,
    InputError,
    Output,
    Variable,
    block_tasks,
    claim,
    fingerprint,
    open_cluster,
    open_store,
    run_stage,
)
from ..genotypes.formats import Paths, existing_paths
from . import store
from .blocks import Model, fit_block, shuffle_block
from .filters import OK, REASONS
from .inputs import Input, read_input
from .options import MOST_CELLS, Options
from .timeline import population_sizes

if TYPE_CHECKING:
    import xarray


def _block_size(model: Model, gpu: bool) -> int:
    """About a second of a CPU's work, or enough SNPs to fill a GPU."""
    cells = max(len(model.ne), 128) * model.options.components
    return max(2 ** int(np.log2((2**26 if gpu else 2**23) / cells)), 128)


def _summarise(tallies: list[dict[str, Any]]) -> dict[str, Any]:
    statuses = sum((Counter(tally["status"]) for tally in tallies), Counter[str]())
    best = sorted((hit for tally in tallies for hit in tally["best"]), key=lambda hit: -hit[0])
    return {
        "status": {status: statuses[status] for status in (OK, *REASONS)},
        "at_bound": sum(tally["at_bound"] for tally in tallies),
        "best_rows": [row for _, row in best[:10]],
    }


def _run(cluster: Cluster, output: Output, data: Input, model: Model, block_size: int | None) -> None:
    blocks, permutations = data.open(cluster, output.path), range(1, model.options.permutations + 1)
    size = output.block_size(block_size, _block_size(model, cluster.gpus > 0))
    rows = [slice(start, min(start + size, blocks.snps)) for start in range(0, blocks.snps, size)]
    coordinates = {
        "generation": np.arange(model.generations[0] - 1, model.generations[-1] - 1, -1),
        "sampled_generation": model.generations,
    } | ({"permutation": np.array(permutations)} if permutations else {})
    variables = store.SITES | store.RESULTS | store.SERIES | (store.SHUFFLED if permutations else {})
    variables |= {name: Variable((name,), np.int64, values) for name, values in coordinates.items()}
    variables["ne"] = Variable(("generation",), float, model.ne)
    sizes = {"snp": blocks.snps, **{name: len(values) for name, values in coordinates.items()}}
    output.define(variables, sizes, {"snp": size, "permutation": 1})
    output.plan(dict.fromkeys(["fit", *(f"shuffle-{number}" for number in permutations)], len(rows)))

    def stage(name: str, function: Any, **arguments: Any) -> dict[str, Any]:
        tasks = block_tasks([partial(function, model, blocks.block(span), span, **arguments) for span in rows])
        return _summarise(run_stage(cluster, output, name, tasks))

    summary = stage("fit", fit_block)
    if not summary["status"][OK]:
        counted = "; ".join(f"{count:,} {REASONS[status]}" for status, count in summary["status"].items() if count)
        raise InputError(f"no SNP is left to fit: {counted}")
    shuffled = [stage(f"shuffle-{k}", shuffle_block, store=output.path, permutation=k) for k in permutations]
    output.finish(
        {"conventions": store.CONVENTIONS, "samples": blocks.samples, "summary": summary, "shuffled": shuffled}
    )


def scan(
    input: Paths,
    *,
    out: str | PathLike,
    samples: str | PathLike | None = None,
    block_size: int | None = None,
    **options: Any,
) -> "xarray.Dataset":
    """Scan a genotype store, genotype files or a count table into the store `out`, or resume doing so.

    The keywords of `Options` set up the model and the filters. The rest go to `open_cluster`.
    """
    chosen = Options(**{name: options.pop(name) for name in asdict(Options()) if name in options})
    with open_cluster(Path(out).parent, **options) as cluster:
        data = read_input(existing_paths(input), Path(samples) if samples else None, chosen)
        ne = population_sizes(chosen, np.arange(data.generations[0] - 1, data.generations[-1] - 1, -1))
        if len(ne) * chosen.components > MOST_CELLS:
            raise InputError(f"over {len(ne):,} generations, --components can be at most {MOST_CELLS // len(ne)}")
        # A file of sizes is known by its values, wherever it lies.
        recorded = {name: np.asarray(value).item() for name, value in asdict(chosen).items()}
        recorded["ne"] = ne[0] if (ne == ne[0]).all() else f"varying, {fingerprint(str(ne.tolist()))[:16]}"
        with claim(out, store.KIND, data.fingerprint, recorded) as output:
            if not output.whole:
                _run(cluster, output, data, Model(data.generations, ne, chosen), block_size)
            elif any(output.path.glob("*.zarr")):
                # The conversion kept inside the run may need repair even if the run does not.
                data.open(cluster, output.path)
    return open_store(out)
