"""Convert genotype files to a store."""

from collections import Counter
from dataclasses import replace
from functools import partial, reduce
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
from ..deploy.keywords import take
from . import ploidy, store
from .blocks import Layout, conversion_tasks, store_block
from .chromosomes import AUTOSOME, kinds
from .fields import choose_field, describe_field
from .formats import Paths, existing_paths, is_store, open_source
from .reading import COVARIATE_KEYWORDS, TIME_KEYWORDS, Reading
from .samples import Samples, match_samples, read_matching
from .site_choice import SiteChoice, none_chosen
from .source import Segment, Source
from .stored_table import table_variables
from .subset import chosen_segments, survey_block
from .unzipping import unzipped

if TYPE_CHECKING:
    import xarray

Segments = list[tuple[Segment, np.ndarray]]


def _samples(source: Source, reading: Reading) -> Samples:
    known = None
    if source.sample_table:
        known = read_matching(source.sample_table, source.sample_ids, Reading() if reading.samples else reading)
    samples = match_samples(source.sample_ids, reading, known)
    if "sex" in samples.table or source.sexes is None:
        return samples
    return replace(samples, table=samples.table.assign(sex=np.array(source.sexes)[samples.columns(source.sample_ids)]))


def _length(segments: Segments) -> int:
    return sum(segment.length for segment, _ in segments)


class Conversion:
    """Genotype files and a sample table, matched and fingerprinted."""

    def __init__(self, paths: list[Path], reading: Reading, block_size: int | None = None) -> None:
        self._sources, self._reading, self._block_size = [open_source(path) for path in paths], reading, block_size
        first, self._sites = self._sources[0], SiteChoice.of(reading)
        for source in self._sources:
            if sorted(source.sample_ids) != sorted(first.sample_ids):
                raise InputError(f"{source.files[0]} and {first.files[0]} do not hold the same samples")
        self.samples, field = _samples(first, reading), choose_field(self._sources, reading)
        for source in self._sources:
            source.field = field
        self._likelihoods, self._notes = field.name != "GT", describe_field(field, first)
        content = [part for source in self._sources for part in source.content(self.samples.columns(source.sample_ids))]
        content += [str(field)] if self._likelihoods else []
        self.fingerprint = fingerprint(*content, self.samples.table.cells.to_csv(index=False), *self._sites.describe())

    def run(self, cluster: Cluster, out: str | PathLike) -> store.GenotypeStore:
        options = replace(self._reading, allow=(), chromosomes=Reading.chromosomes, covariates=(), pcs=0).recorded()
        with claim(out, store.KIND, self.fingerprint, options) as output:
            if not output.whole:
                with unzipped(self._sources, output.path / ".unzipped") as sources:
                    written = self._write(cluster, output, self._segments(cluster, output, sources))
                self._finish(output, *written)
        return store.GenotypeStore(output.path)

    def _segments(self, cluster: Cluster, output: Output, sources: list[Source]) -> Segments:
        # An index may have appeared since the store was begun, and with it another order of reading.
        plans = output.settle("surveys", [source.survey_plan for source in sources])
        surveys = [source.surveys(plan) for source, plan in zip(sources, plans, strict=True)]
        tasks = block_tasks([partial(Block.of_result, survey) for own in surveys for survey in own])
        results = iter(run_stage(cluster, output, "survey", tasks) if tasks else ())
        return [
            (segment, self.samples.columns(source.sample_ids))
            for source, own in zip(sources, surveys, strict=True)
            for segment in source.segments(list(islice(results, len(own))))
            if segment.length
        ]

    def _write(self, cluster: Cluster, output: Output, segments: Segments) -> tuple[list[str], Counter[str]]:
        """Store the calls, and return the contigs and how many variants were left out for each reason."""
        samples, dropped = len(self.samples.table), Counter[str]()
        if not segments:
            raise InputError(f"{self._sources[0].files[0]} has no variants")
        contigs = list(dict.fromkeys(name for segment, _ in segments for name in segment.contigs))
        size = output.block_size(self._block_size, store.chunk_variants(samples, self._likelihoods))
        autosomal = kinds(contigs, self._reading.autosomes) == AUTOSOME
        layout = Layout(size, contigs, autosomal, max(segment.alleles for segment, _ in segments))
        sizes = {"samples": samples, "blocks": -(-_length(segments) // size), "evidence": len(ploidy.EVIDENCE)}
        output.define(store.EVIDENCE, sizes, {"blocks": 1})
        if subset := self._sites.by_place or self._sites.transversions:
            tasks = conversion_tasks(segments, layout, partial(survey_block, self._sites))
            surveys = run_stage(cluster, output, "choose", tasks)
            dropped = sum((Counter(survey["dropped"]) for survey in surveys), dropped)
            if not (segments := chosen_segments(segments, surveys, size)):
                raise none_chosen(dropped.total(), contigs)
        sizes |= {"variants": _length(segments), "alleles": layout.alleles, "ploidy": 2, "filters": 1, "genotypes": 3}
        output.define(
            store.SITES | store.CALLS | (store.LIKELIHOODS if self._likelihoods else {}), sizes, {"variants": size}
        )
        tasks = conversion_tasks(segments, layout, partial(store_block, with_evidence=not subset))
        run_stage(cluster, output, store.STAGE, tasks)
        return contigs, dropped

    def _finish(self, output: Output, contigs: list[str], dropped: Counter[str]) -> None:
        samples, blocks = self.samples, store.GenotypeStore(output.path).chunks("block_ploidy_evidence")
        evidence = reduce(np.add, (block[0].astype(np.int64) for block in blocks))
        # Likelihoods are for a diploid, unless the table or enough of them say otherwise.
        labelled = np.where(samples.labelled_ploidy, samples.labelled_ploidy, 2 * (evidence[-1] > 0))
        per_sample = {
            "sample_id": samples.ids.astype(np.dtypes.StringDType()),
            "sample_date_bp": samples.date_bp,
            "sample_ploidy": ploidy.decide(evidence[0], evidence[1], labelled, self._reading.ploidy),
            **{f"sample_{name}": values for name, values in zip(ploidy.EVIDENCE, evidence, strict=True)},
        }
        variables = {name: Variable(("samples",), values.dtype, values) for name, values in per_sample.items()}
        variables["contig_id"] = Variable(("contigs",), str, np.array(contigs))
        output.define(variables | table_variables(samples.table), {}, {})
        output.finish(
            {
                "vcf_zarr_version": store.VCF_ZARR_VERSION,
                "conventions": "sample_date_bp is years before 1950; sample_ploidy 1 means that a call is one allele",
                "dropped_samples": samples.dropped,
                "dropped_variants": dict(dropped),
                "notes": self._notes,
            }
        )


def convert(
    genotypes: Paths, *, out: str | PathLike, block_size: int | None = None, **options: Any
) -> "xarray.Dataset":
    """Convert one genotype file, or several that hold the same samples, to a VCF Zarr store, or resume doing so.

    The keywords of `Reading` name the sample table and choose samples and variants. The rest go to `open_cluster`.
    """
    reading = take(Reading, options)
    reading.refuse(("allow", "chromosomes"), "is for scans: a store keeps what the default rules leave out")
    reading.refuse(COVARIATE_KEYWORDS, "is for scans: a store keeps the whole sample table")
    reading.refuse(TIME_KEYWORDS, "is for count files")
    if is_store(paths := existing_paths(genotypes)):
        raise InputError(f"{paths[0]} is a store already; a scan can choose samples and SNPs from it")
    with open_cluster(Path(out).parent, **options) as cluster:
        cluster.warm_up(store_block.__module__)
        Conversion(paths, reading, block_size).run(cluster, out)
    return open_store(out)
