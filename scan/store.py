"""The arrays of a scan's store."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numcodecs import Blosc
from numpy.typing import NDArray

from ..deploy import Variable
from ..deploy.chunks import describe_array, read_rows
from ..deploy.keywords import take
from .kernel.directions import Directions
from .options import Options
from .reading.covariate_sums import CovariateSums

if TYPE_CHECKING:
    from ..deploy import Output

KIND = "scan"
CONVENTIONS = (
    "Genotype fitnesses are 1, 1 + s/2 and 1 + s. Positive s means that effect_allele rises toward the present. "
    "N counts diploid individuals. Dates are years before 1950. Generations count back from the present, "
    "and s at generation g acts between g + 1 and g."
)
_FAST = Blosc("lz4", 5, Blosc.SHUFFLE)


def _per_snp(dtype: Any, *names: str) -> dict[str, Variable]:
    return dict.fromkeys(names, Variable(("snp",), dtype))


SITES = {
    **_per_snp(str, "chrom", "id", "other_allele", "effect_allele"),
    **_per_snp(np.int64, "pos"),
    **_per_snp(np.int32, "n"),
    **_per_snp(np.float32, "freq"),
}
SERIES = {
    **{
        name: Variable(("snp", "sampled_generation"), np.int32, compressor=Blosc("lz4", 5, Blosc.BITSHUFFLE))
        for name in ("sample_size", "count")
    },
    "s": Variable(("snp", "generation"), np.float32, compressor=_FAST),
    **_per_snp(np.float32, "initial_freq", "p_ancient", "p_assay"),
}
# Of a scan with covariates. The means are far the largest, so each SNP's are whole multiples of its own step.
ADJUSTED = {
    "loading": Variable(("snp", "covariate"), np.float32),
    "covariate_mean": Variable(("snp", "sampled_generation", "covariate"), np.int8, compressor=_FAST),
    "covariate_u": Variable(("snp", "covariate"), np.float32, compressor=_FAST),
    "covariate_w": Variable(("snp", "covariate", "other_covariate"), np.float32, compressor=_FAST),
    **_per_snp(np.float32, "covariate_step", "covariate_v"),
}
# The real scan and each shuffled one have their own.
RESULTS = {
    **_per_snp(np.float32, "s_mean", "s_rms", "lr", "lr_change", "log_p_model", "heterozygosity"),
    **{name: Variable(("snp", "direction"), np.float32, compressor=_FAST) for name in ("score", "information")},
    **_per_snp(str, "status"),
    **_per_snp(bool, "at_bound"),
    **_per_snp(np.float64, "p", "neg_log10_p", "p_change"),
}
# Of the samples that were used. A count table has none.
SAMPLES = {
    "sample_id": str,
    "sample_date_bp": float,
    "sample_date_sd": float,
    "sample_lat": float,
    "sample_lon": float,
    "sample_ploidy": np.int8,
}
_DIRECTIONS = {
    "direction_shape": ("generation", "direction"),
    "direction_penalty": ("direction",),
    "direction_drift": ("direction", "other_direction"),
}


@dataclass(frozen=True)
class Model:
    """What all of a scan's SNPs share."""

    generations: NDArray  # the sampled ones, oldest first
    ne: NDArray  # of each generation after the oldest
    options: Options
    directions: Directions
    covariates: tuple[str, ...] = ()
    fractional: bool = False  # whether the counts come from likelihoods

    @property
    def every_generation(self) -> NDArray:
        return np.arange(self.generations[0], self.generations[-1] - 1, -1)

    @classmethod
    def read(cls, path: Path, recorded: dict[str, Any]) -> "Model":
        generations, ne, *directions = (read_rows(path / name) for name in ("sampled_generation", "ne", *_DIRECTIONS))
        covariates = tuple(read_rows(path / "covariate")) if (path / "covariate").exists() else ()
        fractional = np.dtype(describe_array(path / "count")["dtype"]).kind == "f"
        return cls(generations, ne, take(Options, dict(recorded)), Directions(*directions), covariates, fractional)


def pack_sums(sums: CovariateSums) -> dict[str, NDArray]:
    mean = sums.delta.cumsum(axis=1)
    step = np.maximum(np.maximum(mean.max(axis=(1, 2)), -mean.min(axis=(1, 2))), 1e-6) / 127
    mean *= 1 / step[:, None, None]
    packed = {"mean": np.rint(mean, out=mean).astype(np.int8), "step": step, "u": sums.u, "w": sums.w, "v": sums.v}
    return {f"covariate_{name}": values for name, values in packed.items()}


def read_sums(scan: "Arrays", rows: NDArray) -> CovariateSums:
    mean, step, *rest = (scan.read(f"covariate_{name}", rows) for name in ("mean", "step", "u", "w", "v"))
    return CovariateSums(np.diff(mean * step[:, None, None], axis=1, prepend=np.float32(0)), *rest)


def read_samples(path: Path) -> dict[str, NDArray]:
    return {name: read_rows(path / name) for name in SAMPLES if (path / name).exists()}


def define(output: "Output", model: Model, samples: dict[str, NDArray], snps: int, block_size: int) -> None:
    permutations = model.options.permutations
    coordinates = {"generation": model.every_generation[1:], "sampled_generation": model.generations}
    variables = SITES | SERIES | RESULTS
    if model.fractional:
        variables |= {name: replace(variables[name], dtype=np.float32) for name in ("n", "sample_size", "count")}
    if model.covariates:
        variables |= ADJUSTED | {"covariate": Variable(("covariate",), str, np.array(model.covariates, object))}
    if permutations:
        coordinates["permutation"] = np.arange(1, permutations + 1)
        for name, variable in RESULTS.items():
            variables[f"shuffled_{name}"] = replace(variable, dimensions=("permutation", *variable.dimensions))
    variables |= {name: Variable((name,), np.int64, values) for name, values in coordinates.items()}
    variables |= {name: Variable(("sample",), SAMPLES[name], values) for name, values in samples.items()}
    variables["ne"] = Variable(("generation",), float, model.ne)
    for (name, dimensions), values in zip(_DIRECTIONS.items(), model.directions, strict=True):
        variables[name] = Variable(dimensions, float, values)
    sizes = {name: len(values) for name, values in coordinates.items()}
    sizes |= {"snp": snps, "direction": len(model.directions.penalty)}
    sizes |= dict.fromkeys(("covariate", "other_covariate"), len(model.covariates))
    output.define(variables, sizes, {"snp": block_size, "permutation": 1})


@dataclass(frozen=True)
class Arrays:
    """The real scan in a store, or one of its shuffled ones. It is only a path, and so cheap to send to a worker."""

    path: Path
    permutation: int = 0

    @property
    def leading(self) -> tuple[int, ...]:
        return (self.permutation - 1,) if self.permutation else ()

    def stored_name(self, name: str) -> str:
        return f"shuffled_{name}" if self.permutation and name in RESULTS else name

    def __contains__(self, name: str) -> bool:
        return (self.path / self.stored_name(name)).exists()

    def blocks(self) -> list[slice]:
        layout = describe_array(self.path / "id")
        (snps,), (size,) = layout["shape"], layout["chunks"]
        return [slice(start, min(start + size, snps)) for start in range(0, snps, size)]

    def read(self, name: str, rows: slice | NDArray = slice(None)) -> NDArray:
        if isinstance(rows, slice):
            return read_rows(self.path / self.stored_name(name), rows, self.leading if name in RESULTS else ())
        order, blocks = np.argsort(rows, kind="stable"), self.blocks()
        groups = np.split(rows[order], np.searchsorted(rows[order], [block.start for block in blocks[1:]]))
        wanted = [(block, own) for block, own in zip(blocks, groups, strict=True) if len(own)] or [(blocks[0], rows)]
        return np.concatenate([self.read(name, block)[own - block.start] for block, own in wanted])[np.argsort(order)]
