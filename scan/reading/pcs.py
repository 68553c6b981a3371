"""Axes of ancestry for --pcs: principal components, less the directions among them that are only time or noise.

Drift makes time itself a component, and adjusting for that would remove selection too. Ancestry differs from it in
that it also predicts alleles among samples of the same age. That is tested on SNPs which the components were not
made from, since any component predicts its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...deploy import Cluster, Output, Variable, block_tasks, claim, read_finished, run_stage
from ...deploy.chunks import read_rows
from ...genotypes.cohort import Cohort
from ...genotypes.dosages import MOST_CALLS, Dosages, evenly
from .genotype_block import GenotypeBlock, Members
from .pc_blocks import FEWEST_SNPS, first_block, project_block, signal_block, too_few_snps

KIND = "components"
# The genome is cut into long parts, so that linkage does not join the SNPs that are held out to the others.
_PARTS = np.arange(20)
_HELD_OUT = _PARTS % 5 == 2
_MOST_PART_SNPS, _MOST_TESTED_SNPS = 2**15, 2**12
# Short enough for drift within one to be slight, and long enough to hold many samples.
_PERIODS = 32
_LEAST_SIGNAL = 1.1
# In calls. It draws a sample with hardly any toward the centre.
_PRIOR_WEIGHT = 10

_ARRAYS = {
    "first_score": Variable(("samples", "components"), np.float32),
    "part_total": Variable(("parts", "samples", "components"), np.float32),
    "part_weight": Variable(("parts", "samples"), np.float32),
}


class Axes(NamedTuple):
    values: NDArray  # [sample, axis], of those that are kept
    signal: list[float]  # of every direction, strongest first; 1 is none
    nearest: list[int]  # for each axis, the PC that it is most like, from 1
    snps: int

    @property
    def columns(self) -> dict[str, NDArray]:
        return {f"PC axis {number}": values for number, values in enumerate(self.values.T, 1)}

    def describe(self) -> str:
        kept = [f"most like PC{pc}, signal {x:.1f}" for pc, x in zip(self.nearest, self.signal, strict=False)]
        parts = [f"axis {number} is kept ({text})" for number, text in enumerate(kept, 1)] or ["none is kept"]
        if rest := self.signal[len(kept) :]:
            parts.append(f"{len(rest)} left out as only time or noise (signal at most {rest[0]:.2f}, where 1 is none)")
        return f"PCs, from {self.snps:,} SNPs: {'; '.join(parts)}"


def _parts(cohort: Cohort, reader: Dosages) -> list[NDArray]:
    """Runs of rows across the whole genome, even if only a region or a list is scanned."""
    rows = reader.autosomal(replace(cohort, sites=replace(cohort.sites, regions={}, snps=None)).rows())
    if len(rows) < FEWEST_SNPS:
        raise too_few_snps()
    most = min(_MOST_PART_SNPS, MOST_CALLS // len(_PARTS) // len(cohort.columns))
    return [part[:most] for part in np.array_split(rows, len(_PARTS))]


def _standard(values: NDArray) -> NDArray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-30)


def _by_period(members: Members) -> Members:
    """With each sample moved to the oldest generation of its period. The youngest generation is one of its own."""
    times = members.generations - members.generations[-1]
    _, first, period = np.unique(-np.ceil(_PERIODS * times / times[0]), return_index=True, return_inverse=True)
    return members._replace(place=period[members.place], generations=members.generations[first])


def screen(sums: Sequence[dict], given: int) -> tuple[NDArray, NDArray]:
    """The signal of each direction among the components, and the weights [component, axis] of those that have some.

    The first `given` covariates are the user's, and a direction must add to them.
    """
    uu, w, snps = (np.sum([own[name] for own in sums], axis=0) for name in ("uu", "w", "snps"))
    if not snps:
        raise too_few_snps()
    # With a triangular whitening, the later directions are what the components add to the earlier ones.
    whitening = np.linalg.inv(np.linalg.cholesky(w + 1e-5 * (np.trace(w) + snps) * np.eye(len(w)))).T[:, given:]
    signal, directions = np.linalg.eigh(whitening.T @ uu @ whitening)
    # Chance alone gives up to (1 + sqrt(directions / SNPs))^2, and linkage makes the SNPs worth fewer.
    kept = signal > max(_LEAST_SIGNAL, (1 + 1.5 * np.sqrt(len(signal) / snps)) ** 2)
    return signal[::-1], (whitening @ directions[:, kept])[given:, ::-1]


def _run(cluster: Cluster, output: Output, cohort: Cohort, members: Members, count: int) -> None:
    reader, given = Dosages(cohort.store, cohort.columns, cohort.sites), np.asarray(members.covariates)
    parts = _parts(cohort, reader)
    output.define(_ARRAYS, {"samples": len(given), "components": count, "parts": len(parts)}, {"parts": 1})
    training = np.concatenate([parts[part] for part in _PARTS[~_HELD_OUT]])
    run_stage(cluster, output, "pca", block_tasks([partial(first_block, reader, training, count)]))
    first = read_rows(output.path / "first_score")
    snps = run_stage(cluster, output, "project", block_tasks([partial(project_block, reader, x, first) for x in parts]))
    total, weight = (read_rows(output.path / name) for name in ("part_total", "part_weight"))
    trained, scores = (
        total[used].sum(0, float) / (weight[used].sum(0) + _PRIOR_WEIGHT)[:, None] for used in (~_HELD_OUT, _PARTS)
    )
    scale = np.maximum(trained.std(axis=0), 1e-30)
    members = _by_period(members)._replace(covariates=np.c_[given, _standard(trained)])
    tested = (evenly(parts[part], _MOST_TESTED_SNPS) for part in _PARTS[_HELD_OUT])
    tests = [partial(signal_block, GenotypeBlock(cohort.store, rows, members, cohort.sites)) for rows in tested]
    signal, weights = screen(run_stage(cluster, output, "screen", block_tasks(tests)), given.shape[1])
    axes = _standard(scores / scale @ weights)
    nearest = np.abs(_standard(scores).T @ axes).argmax(axis=0) + 1
    results = {
        "sample_id": Variable(("samples",), str, cohort.samples.ids),
        "score": Variable(("samples", "components"), float, _standard(scores)),
    }
    output.define(results | ({"axis": Variable(("samples", "axes"), float, axes)} if axes.size else {}), {}, {})
    output.finish({"signal": signal.tolist(), "nearest": nearest.tolist(), "snps": sum(snps)})


def find_axes(cluster: Cluster, path: Path, identity: str, cohort: Cohort, members: Members, count: int) -> Axes:
    """What `count` components add to the members' covariates. The stages and their results are kept at `path`."""
    with claim(path, KIND, identity, {"pcs": int(count)}) as output:
        if not output.whole:
            _run(cluster, output, cohort, members, count)
    attrs = read_finished(path, KIND, thorough=False)
    values = read_rows(path / "axis") if attrs["nearest"] else np.empty((len(cohort.columns), 0))
    return Axes(values, attrs["signal"], attrs["nearest"], attrs["snps"])
