"""A store's record of what it is made from and how far it has got."""

import fcntl
import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from . import durable
from .durable import BOOKKEEPING
from .errors import InputError, PaleosweepError

FORMAT_VERSION = 1
# Written last, so that no zarr reader can take an unfinished store for a whole one.
GROUP_FILES = (".zattrs", ".zgroup", ".zmetadata")


def manifest_path(store: Path) -> Path:
    return store / BOOKKEEPING / "manifest.json"


def read_manifest(store: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(manifest_path(store).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{store} {'is not a paleosweep store' if store.exists() else 'does not exist'}") from None
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{store} was made by paleosweep {manifest['paleosweep_version']}; upgrade to read it")
    return manifest


def is_finished(store: Path) -> bool:
    return all((store / name).exists() for name in GROUP_FILES)


def first_damage(store: Path, manifest: Mapping[str, Any], *, thorough: bool) -> str | None:
    """The first planned block that is missing or does not match its receipt."""
    for stage, blocks in manifest["stages"].items():
        if not all(intact := durable.intact_blocks(store, stage, blocks, thorough=thorough)):
            return f"{stage}, block {intact.index(False)}"
    return None


def damaged(store: Path, where: str) -> PaleosweepError:
    return PaleosweepError(f"{store} is damaged ({where}); run the command that made it again to repair it")


def read_finished(store: Path, kind: str, *, thorough: bool = True) -> dict[str, Any]:
    """The attributes of a store, after checking that it is a finished one of this kind that matches its receipts."""
    manifest = read_manifest(store)
    if manifest["kind"] != kind:
        raise InputError(f"{store} holds {manifest['kind']}, not {kind}")
    if not is_finished(store):
        raise InputError(f"{store} is unfinished; run the command that began it again to finish it")
    if damage := first_damage(store, manifest, thorough=thorough):
        raise damaged(store, damage)
    return json.loads((store / ".zattrs").read_bytes())


def _try_lock(file: IO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def lock(store: Path) -> Iterator[None]:
    """Be the store's only driver. The kernel drops the lock when its process ends, however it ends."""
    with (store / BOOKKEEPING / "lock").open("a") as file:
        # `driver` holds the lock for an instant when it looks.
        patience = time.monotonic() + 0.5
        while not _try_lock(file, fcntl.LOCK_EX):
            if time.monotonic() > patience:
                raise PaleosweepError(f"another paleosweep ({driver(store)}) is writing to {store}")
            time.sleep(0.05)
        file.truncate(0)
        print(f"process {os.getpid()} on {socket.gethostname()}", end="", file=file, flush=True)
        yield


def driver(store: Path) -> str | None:
    """Who holds the store's lock, if anyone does."""
    with (store / BOOKKEEPING / "lock").open() as file:
        return None if _try_lock(file, fcntl.LOCK_SH) else file.read() or "starting"
