"""A Poseidon package: POSEIDON.yml names its genotype files and its .janno sample table."""

from pathlib import Path

import yaml

from ..deploy.errors import InputError
from .eigenstrat import Eigenstrat
from .plink import Plink
from .source import Source

MANIFEST = "POSEIDON.yml"


def _member(manifest: Path, section: dict, key: str) -> Path:
    if not isinstance(name := section.get(key), str):
        raise InputError(f"{manifest} does not give a {key}")
    if not (path := manifest.parent / name).is_file():
        raise InputError(f"{path}, which {manifest.name} names, does not exist")
    return path


def open_package(manifest: Path) -> Source:
    try:
        package = yaml.safe_load(manifest.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{manifest} is not valid YAML: {' '.join(str(error).split())}") from None
    if not (isinstance(package, dict) and isinstance(data := package.get("genotypeData"), dict)):
        raise InputError(f"{manifest} has no genotypeData")
    source: Source
    if (form := data.get("format")) == "VCF":
        from .vcf import Vcf

        source = Vcf(_member(manifest, data, "genoFile"))
    elif form in ("EIGENSTRAT", "PLINK"):
        files = [_member(manifest, data, key) for key in ("genoFile", "snpFile", "indFile")]
        source = (Plink if form == "PLINK" else Eigenstrat)(*files)
    else:
        raise InputError(f"the format in {manifest} is not EIGENSTRAT, PLINK or VCF")
    if package.get("jannoFile"):
        source.sample_table = _member(manifest, package, "jannoFile")
    return source
