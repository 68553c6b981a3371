"""Which reader a genotype file needs."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from ..deploy.errors import InputError
from ..deploy.keywords import several
from ..deploy.manifest import manifest_path
from .beagle import Beagle
from .eigenstrat import Eigenstrat
from .plink import Plink
from .poseidon import MANIFEST, open_package
from .source import Source
from .text import plain_path

Paths = str | PathLike | Sequence[str | PathLike]

SUFFIXES = ".vcf, .vcf.gz, .bcf, .bed, .geno, .beagle.gz, VCF Zarr or a Poseidon package"
_VCF = (".vcf", ".bcf")
_BEAGLE = (".beagle", ".bgl")
_EIGENSTRAT = (".geno", ".tgeno", ".eigenstratgeno", ".packedancestrymapgeno")


def existing_paths(paths: Paths) -> list[Path]:
    found = [Path(path).absolute() for path in several(paths)]
    if not found:
        raise InputError("no input was given")
    for path in found:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if sum(map(path.samefile, filter(Path.exists, found))) > 1:
            raise InputError(f"{path} is given twice")
    return found


def is_store(paths: list[Path]) -> bool:
    return len(paths) == 1 and manifest_path(paths[0]).exists()


def _suffix(path: Path) -> str:
    return plain_path(path).suffix.lower()


def is_genotype_file(path: Path) -> bool:
    return path.is_dir() or path.name == MANIFEST or _suffix(path) in (*_VCF, *_BEAGLE, *_EIGENSTRAT, ".bed")


def open_source(path: Path) -> Source:
    suffix = _suffix(path)
    if path.name == MANIFEST or (path / MANIFEST).exists():
        return open_package(path / MANIFEST if path.is_dir() else path)
    if path.is_dir():
        if not (path / "call_genotype").exists():
            raise InputError(f"{path} is a folder, but neither a store of genotypes nor a package with {MANIFEST}")
        from .vcf_zarr import VcfZarr

        return VcfZarr(path)
    if suffix in _VCF:
        from .vcf import Vcf

        return Vcf(path)
    if suffix in _BEAGLE:
        return Beagle(path)
    if suffix == ".bed":
        return Plink(path)
    if suffix in _EIGENSTRAT:
        return Eigenstrat(path)
    raise InputError(f"{path} is not genotypes: {SUFFIXES}")
