"""Writes that survive a crash, and the receipts that say which blocks they make up.

zarr does not sync what it writes, and a chunk's presence does not show that its block is whole. So a block is
done only when it has a receipt, written after its files are on disk, that lists their sizes and checksums.
"""

import json
import os
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

BOOKKEEPING = ".paleosweep"


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    sync_folder(folder.parent)


def write(path: Path, content: bytes) -> None:
    """Replace a file in one step, and return once it is on disk."""
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    sync_folder(path.parent)


def receipt_path(store: Path, stage: str, block: int) -> Path:
    return store / BOOKKEEPING / stage / f"{block}.json"


def describe(content: bytes) -> tuple[int, int]:
    return len(content), zlib.crc32(content)


def sign(store: Path, stage: str, block: int, files: dict[str, tuple[int, int]], result: Any = None) -> None:
    write(receipt_path(store, stage, block), json.dumps({"files": files, "result": result}).encode())


def _matches(path: Path, size: int, checksum: int, thorough: bool) -> bool:
    return path.stat().st_size == size and (not thorough or zlib.crc32(path.read_bytes()) == checksum)


def is_intact(store: Path, stage: str, block: int, *, thorough: bool = True) -> bool:
    """Whether a block has a receipt that its files match: in size, and if `thorough` in content too."""
    try:
        files = json.loads(receipt_path(store, stage, block).read_bytes())["files"]
        return all(_matches(store / key, size, checksum, thorough) for key, (size, checksum) in files.items())
    except (FileNotFoundError, ValueError, KeyError):
        return False


def intact_blocks(store: Path, stage: str, blocks: int, *, thorough: bool = True) -> list[bool]:
    # Threads hide the latency of a network file system.
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda block: is_intact(store, stage, block, thorough=thorough), range(blocks)))


def read_result(store: Path, stage: str, block: int) -> Any:
    return json.loads(receipt_path(store, stage, block).read_bytes())["result"]


def receipts(store: Path, stage: str) -> list[Path]:
    return list((store / BOOKKEEPING / stage).glob("*.json"))
