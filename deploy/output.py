"""A command's output store: claiming it, laying out its arrays and finishing it."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr

from . import durable
from .chunks import Variable
from .errors import InputError
from .manifest import FORMAT_VERSION, GROUP_FILES, first_damage, is_finished, lock, manifest_path, read_manifest

if TYPE_CHECKING:
    import xarray


def open_store(path: str | PathLike) -> "xarray.Dataset":
    """A finished store, whose arrays load when they are used."""
    import xarray

    return xarray.open_zarr(path, chunks=None, zarr_format=2)


def fingerprint(*parts: Path | str) -> str:
    """A digest of files' contents and of text. Moving or copying a file does not change it."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            whole.update(hashlib.sha256(part.encode()).digest())
        else:
            with part.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


class Output:
    """A store that this process alone is driving. Get one from `claim`."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path, self.manifest = path, manifest
        # Whether an earlier run finished this store, and every byte is still as it was written.
        self.whole = is_finished(path) and not first_damage(path, manifest, thorough=True)
        # The layout is built in memory, where rebuilding it on a rerun cannot touch a finished block.
        self._files: dict[str, Any] = {}
        self._group = zarr.create_group(self._files, zarr_format=2)

    def plan(self, stages: Mapping[str, int]) -> None:
        """Record how many blocks these stages have."""
        self.manifest["stages"].update(stages)
        # Only the driver makes folders, so that a late worker cannot bring back a store that was removed.
        for stage in stages:
            durable.make_folder(self.path / durable.BOOKKEEPING / stage)
        durable.write(manifest_path(self.path), json.dumps(self.manifest).encode())

    def reopen(self, *stages: str) -> None:
        """Mark the store unfinished, and forget these stages' blocks so that they are made again."""
        for name in reversed(GROUP_FILES):
            (self.path / name).unlink(missing_ok=True)
        for stage in ("finish", *stages):
            self.manifest["stages"].pop(stage, None)
            for receipt in durable.receipts(self.path, stage):
                receipt.unlink()
        self.whole = False
        self.plan({})

    def settle(self, name: str, value: Any) -> Any:
        """A choice of layout: the one that the store was begun with, or else this one."""
        settled = self.manifest["layout"].setdefault(name, value)
        self.plan({})
        return settled

    def block_size(self, requested: int | None, default: int) -> int:
        if requested is not None and requested < 1:
            raise InputError("--block-size must be at least 1")
        return self.settle("block_size", requested or default)

    def define(self, variables: Mapping[str, Variable], sizes: Mapping[str, int], chunks: Mapping[str, int]) -> None:
        """Lay out arrays, each whole along every dimension that is not in `chunks`."""
        before = set(self._files)
        for name, variable in variables.items():
            dimensions = variable.dimensions
            shape = tuple(map(sizes.__getitem__, dimensions)) if variable.values is None else np.shape(variable.values)
            array = self._group.create_array(
                name,
                shape=shape,
                chunks=tuple(min(chunks.get(d, n), n) for d, n in zip(dimensions, shape, strict=True)),
                dtype=variable.dtype,
                # xarray reads any other fill value as missing data.
                fill_value=None,
                compressors=variable.compressor,
                attributes={"_ARRAY_DIMENSIONS": dimensions, **variable.attrs},
                config={"write_empty_chunks": True},
            )
            if variable.values is not None:
                array[...] = variable.values
        self._publish(key for key in self._files if key not in before)

    def finish(self, attrs: Mapping[str, Any]) -> None:
        """Record the attributes, and let readers open the store."""
        recorded = ("kind", "format_version", "paleosweep_version", "input_fingerprint", "options")
        self._group.update_attributes({**{key: self.manifest[key] for key in recorded}, **attrs})
        zarr.consolidate_metadata(self._files, zarr_format=2)
        for partial in self.path.rglob("*.partial"):
            partial.unlink(missing_ok=True)
        self.plan({"finish": 1})
        layout = {key: durable.describe(content.to_bytes()) for key, content in self._files.items()}
        durable.sign(self.path, "finish", 0, layout)
        self._publish(GROUP_FILES)

    def _publish(self, keys: Iterable[str]) -> None:
        for key in keys:
            durable.make_folder((self.path / key).parent)
            durable.write(self.path / key, self._files[key].to_bytes())


def _check_resumable(output: Output, wanted: Mapping[str, Any]) -> None:
    found, made_by = output.manifest, output.manifest["paleosweep_version"]
    changed = [
        f"{name} was {str(found['options'].get(name))[:40]}"
        for name, value in wanted["options"].items()
        if found["options"].get(name) != value
    ]
    if found["kind"] != wanted["kind"]:
        reason = f"holds {found['kind']}"
    elif changed:
        reason = f"was made with other options ({', '.join(changed)})"
    elif not output.whole and made_by != wanted["paleosweep_version"]:
        reason = f"was begun by paleosweep {made_by}, and only that version can finish it"
    elif found["input_fingerprint"] != wanted["input_fingerprint"]:
        reason = "was made from other input"
        if made_by != wanted["paleosweep_version"]:
            reason += f", or paleosweep {made_by} read it differently (the store can still be used)"
    else:
        return
    raise InputError(f"{output.path} {reason}; choose another output, or delete it")


def _empty(store: Path) -> None:
    # Workers stop at their next block once the manifest has gone, but one may be writing just now.
    manifest_path(store).unlink()
    for entry in 3 * sorted(store.iterdir()):
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)


@contextmanager
def claim(path: str | PathLike, kind: str, input_fingerprint: str, options: Mapping[str, Any]) -> Iterator[Output]:
    """Create a store, or take up one that was begun with the same input and options, and lock it."""
    path = Path(path).absolute()
    manifest = {
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "paleosweep_version": version("paleosweep"),
        "input_fingerprint": input_fingerprint,
        "options": json.loads(json.dumps(options)),
        "token": uuid.uuid4().hex,
        "layout": {},
        "stages": {},
    }
    existed, record = path.exists(), manifest_path(path)
    occupied = existed and (not path.is_dir() or any(entry != record.parent for entry in path.iterdir()))
    if occupied and not record.exists():
        raise InputError(f"{path} exists and is not a paleosweep store; choose another output")
    record.parent.mkdir(parents=True, exist_ok=True)
    with lock(path):
        resumed = record.exists()
        output = Output(path, read_manifest(path) if resumed else manifest)
        _check_resumable(output, manifest)
        if not output.whole:
            output.reopen()
        try:
            yield output
        except InputError:
            # It can never be finished, and would only stand in the way of the corrected command.
            if not resumed:
                _empty(path)
                if not existed:
                    shutil.rmtree(path, ignore_errors=True)
            raise
