"""Convert genotype files to a store."""

from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..deploy import (
    Block,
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
from . import ploidy as ploidies
from . import store
from .blocks import conversion_tasks
from .formats import Paths, existing_paths, open_source
from .samples import match_samples
from .source import Segment

if TYPE_CHECKING:
    import xarray


class Conversion:
    """Genotype files and a sample table, matched and fingerprinted."""

    def __init__(self, paths: list[Path], samples: Path, ploidy: str, block_size: int | None = None) -> None:
        self._sources, self._ploidy, self._block_size = [open_source(path) for path in paths], ploidy, block_size
        first = self._sources[0]
        for source in self._sources:
            if sorted(source.sample_ids) != sorted(first.sample_ids):
                raise InputError(f"{source.files[0]} and {first.files[0]} do not hold the same samples")
        self.samples = match_samples(samples, first.sample_ids)
        files = [path for source in self._sources for path in source.files]
        self.fingerprint = fingerprint(*files, self.samples.describe())

    def run(self, cluster: Cluster, out: str | PathLike) -> store.GenotypeStore:
        with claim(out, store.KIND, self.fingerprint, {"ploidy": self._ploidy}) as output:
            if not output.whole:
                self._write(cluster, output)
        return store.GenotypeStore(output.path)

    def _segments(self, cluster: Cluster, output: Output) -> list[tuple[Segment, np.ndarray]]:
        # An index may have appeared since the store was begun, and with it another order of reading.
        plans = output.settle("surveys", [source.survey_plan for source in self._sources])
        surveys = [source.surveys(plan) for source, plan in zip(self._sources, plans, strict=True)]
        tasks = block_tasks([partial(Block.of_result, survey) for own in surveys for survey in own])
        results = iter(run_stage(cluster, output, "survey", tasks) if tasks else ())
        return [
            (segment, self.samples.columns(source.sample_ids))
            for source, own in zip(self._sources, surveys, strict=True)
            for segment in source.segments(list(islice(results, len(own))))
            if segment.length
        ]

    def _write(self, cluster: Cluster, output: Output) -> None:
        samples, segments = self.samples, self._segments(cluster, output)
        if not segments:
            raise InputError(f"{self._sources[0].files[0]} has no variants")
        variants = sum(segment.length for segment, _ in segments)
        contigs = list(dict.fromkeys(name for segment, _ in segments for name in segment.contigs))
        alleles = max(segment.alleles for segment, _ in segments)
        size = output.block_size(self._block_size, store.chunk_variants(len(samples.ids)))
        blocks = -(-variants // size)
        sizes = {"variants": variants, "samples": len(samples.ids), "alleles": alleles, "blocks": blocks}
        sizes |= {"ploidy": 2, "filters": 1, "evidence": 2}
        output.define(store.SITES | store.CALLS, sizes, {"variants": size, "blocks": 1})
        run_stage(cluster, output, store.STAGE, conversion_tasks(segments, size, contigs, alleles))

        evidence = store.GenotypeStore(output.path).chunks("block_ploidy_evidence")
        heterozygous, rare = sum((block[0] for block in evidence), np.zeros((2, len(samples.ids)), np.int64))
        per_sample = {
            "sample_id": samples.ids.astype(np.dtypes.StringDType()),
            "sample_date_bp": samples.date_bp,
            "sample_ploidy": ploidies.decide(heterozygous, rare, samples.labelled_ploidy, self._ploidy),
            "sample_heterozygous": heterozygous,
            "sample_rare_homozygous": rare,
        }
        variables = {name: Variable(("samples",), values.dtype, values) for name, values in per_sample.items()}
        output.define(variables | {"contig_id": Variable(("contigs",), str, np.array(contigs))}, {}, {})
        conventions = "sample_date_bp is years before 1950; sample_ploidy 1 means that a call is one allele"
        output.finish(
            {"vcf_zarr_version": store.VCF_ZARR_VERSION, "conventions": conventions, "dropped_samples": samples.dropped}
        )


def convert(
    genotypes: Paths,
    *,
    samples: str | PathLike,
    out: str | PathLike,
    ploidy: str = "auto",
    block_size: int | None = None,
    **compute: Any,
) -> "xarray.Dataset":
    """Convert one genotype file, or several that hold the same samples, to a VCF Zarr store, or resume doing so.

    `samples` is a table with the columns id and date_bp. Other options go to `open_cluster`.
    """
    with open_cluster(Path(out).parent, **compute) as cluster:
        Conversion(existing_paths(genotypes), Path(samples), ploidy, block_size).run(cluster, out)
    return open_store(out)
