"""The stages that follow the fits: calibrate each scan and finish the store. They can be run again alone."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...deploy import Cluster, InputError, Output, block_tasks, claim, open_cluster, open_store, run_stage
from ...deploy.keywords import check_choice, several
from ...deploy.manifest import damaged, first_damage, read_manifest
from ...genotypes.regions import inside, read_regions
from .. import store
from ..blocks import SCORED
from ..options import BACKGROUNDS
from ..places import is_background, plain_chromosomes
from ..store import Arrays, Model
from .learning import HITS, Null, calibrate_block

if TYPE_CHECKING:
    import xarray

# Enough to know the null's variance to 1%.
SAMPLE = 2**16
_FEWEST_SNPS = 500


def stage_names(model: Model) -> list[str]:
    return ["calibrate", *(f"calibrate-{number}" for number in range(1, model.options.permutations + 1))]


def learn_null(scan: Arrays, model: Model, background: str, exclude: dict[str, list]) -> Null:
    if background == "none":
        return Null.of_model(model.directions)
    rows = np.concatenate([block.start + np.flatnonzero(~np.isnan(scan.read("lr", block))) for block in scan.blocks()])
    if len(rows) < _FEWEST_SNPS:
        return Null.of_model(model.directions)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), SAMPLE)).astype(int)]
    chrom, pos = scan.read("chrom", rows), scan.read("pos", rows)
    plain, kept = plain_chromosomes(chrom), np.ones(len(rows), bool)
    for name, spans in exclude.items():
        kept &= ~((plain == name) & inside({name: np.array(spans)}, [name], pos))
    if not (is_background(chrom[kept], pos[kept]) if background == "auto" else kept.sum() >= _FEWEST_SNPS):
        return Null.of_model(model.directions)
    return Null.of_background({name: scan.read(name, rows[kept]) for name in SCORED}, model.directions)


def calibrate_and_finish(cluster: Cluster, output: Output, model: Model) -> None:
    """The manifest holds the settings and the summaries of the fits, so that they outlast an interruption."""
    settings, fitted = (output.manifest["layout"][name] for name in ("calibration", "fitted"))
    summaries = []
    for permutation, (stage, summary) in enumerate(zip(stage_names(model), fitted["scans"], strict=True)):
        scan = Arrays(output.path, permutation)
        null = learn_null(scan, model, **settings)
        tasks = block_tasks([partial(calibrate_block, null, scan, rows) for rows in scan.blocks()])
        best = sorted(hit for hits in run_stage(cluster, output, stage, tasks) for hit in hits)[:HITS]
        summaries.append(summary | null.diagnosis(model.ne) | {"best_rows": [row for _, row in best]})
    described = {"conventions": store.CONVENTIONS, "samples": fitted["samples"], "calibration": settings}
    output.finish(described | {"summary": summaries[0], "shuffled": summaries[1:]})


def calibrate(
    run: str | PathLike,
    *,
    background: str = "auto",
    exclude: str | PathLike | Sequence[str | PathLike] = (),
    **compute: Any,
) -> "xarray.Dataset":
    """Compute a scan's P-values again, in place and without refitting.

    `background` is "genome" to learn the null from the scan's own SNPs, "none" for the model's, or "auto" to choose
    by the scan's extent. `exclude` keeps regions out of the background: CHROM, CHROM:START-END or BED files.
    """
    path, manifest = Path(run), read_manifest(Path(run))
    check_choice("background", background, BACKGROUNDS)
    if manifest["kind"] != store.KIND or "fitted" not in manifest["layout"]:
        raise InputError(f"{run} is not a scan whose fits are finished and scored; run `paleosweep scan` to make one")
    if background == "genome" and manifest["layout"]["fitted"]["scans"][0]["status"]["ok"] < _FEWEST_SNPS:
        raise InputError(f"--background genome needs {_FEWEST_SNPS} fitted SNPs")
    excluded = {name: spans.tolist() for name, spans in read_regions(several(exclude)).items()}
    with (
        open_cluster(path.parent, **compute) as cluster,
        claim(path, store.KIND, manifest["input_fingerprint"], manifest["options"]) as output,
    ):
        cluster.warm_up(calibrate_block.__module__)
        fits = {stage: blocks for stage, blocks in manifest["stages"].items() if stage.startswith(("fit", "shuffle"))}
        if not output.whole and (damage := first_damage(path, {"stages": fits}, thorough=True)):
            raise damaged(path, damage)
        model, blocks = Model.read(path, manifest["options"]), Arrays(path).blocks()
        output.reopen(*stage_names(model))
        output.manifest["layout"]["calibration"] = {"background": background, "exclude": excluded}
        output.plan(dict.fromkeys(stage_names(model), len(blocks)))
        store.define(output, model, store.read_samples(path), blocks[-1].stop, blocks[0].stop)
        calibrate_and_finish(cluster, output, model)
    return open_store(path)
