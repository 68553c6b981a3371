"""How far a store has got, during or after a run."""

import time
from os import PathLike
from pathlib import Path
from typing import Any

from . import durable
from .manifest import driver, first_damage, is_finished, manifest_path, read_manifest

# The rate is that of the blocks finished in this many seconds.
_RECENT = 120


def _stages(store: Path, prefix: str = "") -> list[dict[str, Any]]:
    """A store's stages, after those of any store inside it."""
    inner = [path for path in sorted(store.glob("*.zarr")) if manifest_path(path).exists()]
    stages = [stage for path in inner for stage in _stages(path, f"{path.stem}: ")]
    for name, blocks in read_manifest(store)["stages"].items():
        times = [path.stat().st_mtime for path in durable.receipts(store, name)]
        recent = [moment for moment in times if time.time() - moment < _RECENT]
        left = None
        if len(times) < blocks and len(recent) > 1:
            left = round((blocks - len(times)) * (time.time() - min(recent)) / (len(recent) - 1))
        if name != "finish":
            stages.append({"name": prefix + name, "done": len(times), "blocks": blocks, "seconds_left": left})
    return stages


def status(store: str | PathLike) -> dict[str, Any]:
    """A store's `state` (running, interrupted, damaged or finished), its driver, options and stages."""
    path = Path(store)
    manifest, running = read_manifest(path), driver(path)
    if is_finished(path):
        state = "damaged" if first_damage(path, manifest, thorough=False) else "finished"
    else:
        state = "running" if running else "interrupted"
    stages = [stage | ({} if state == "running" else {"seconds_left": None}) for stage in _stages(path)]
    described = {key: manifest[key] for key in ("kind", "paleosweep_version", "options")}
    return {"store": str(path), "state": state, "driver": running, **described, "stages": stages}
