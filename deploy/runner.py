"""The block runner: this function over these blocks into that store, skipping what is already done."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from . import durable
from .chunks import encode_chunk
from .errors import PaleosweepError
from .manifest import read_manifest
from .worker import leave_if_due

if TYPE_CHECKING:
    from .cluster import Cluster
    from .output import Output

log = logging.getLogger(__name__)


class Block(NamedTuple):
    """What block number b adds to a store: chunk (*leading, b) of each of these arrays."""

    arrays: Mapping[str, NDArray]
    result: Any = None  # small, and kept as JSON
    leading: tuple[int, ...] = ()

    @classmethod
    def of_result(cls, function: Callable[[], Any]) -> "Block":
        return cls({}, function())


class Task(NamedTuple):
    """Blocks that one worker makes in turn. `work` is told which are still wanted, and yields each."""

    blocks: Sequence[int]
    work: Callable[[list[int]], Iterator[Block]]


def _one(function: Callable[[], Block], _: list[int]) -> Iterator[Block]:
    yield function()


def block_tasks(functions: Sequence[Callable[[], Block]]) -> list[Task]:
    """A task for each function, which makes the block of the same number."""
    return [Task([block], partial(_one, function)) for block, function in enumerate(functions)]


def _perform(store: Path, token: str, stage: str, task: Task) -> None:
    """On a worker: make a task's missing blocks, and sign each as soon as it is on disk."""
    wanted = [block for block in task.blocks if not durable.is_intact(store, stage, block)]
    blocks = task.work(wanted)
    for number in wanted:
        leave_if_due()
        block = next(blocks)
        # A worker can outlive its driver, and the store may since have been deleted and begun again.
        if read_manifest(store)["token"] != token:
            raise PaleosweepError(f"{store} was replaced while it was being written")
        files = {}
        for name, values in block.arrays.items():
            file, content = encode_chunk(store / name, (*block.leading, number), values)
            durable.write(store / name / file, content)
            files[f"{name}/{file}"] = durable.describe(content)
        durable.sign(store, stage, number, files, block.result)


def run_stage(cluster: "Cluster", output: "Output", stage: str, tasks: Sequence[Task]) -> list[Any]:
    """Make the blocks that are missing or damaged, and return every block's result.

    Progress is logged at DEBUG level, in records whose `progress` is (stage, blocks done, blocks).
    """
    blocks = range(sum(len(task.blocks) for task in tasks))
    output.plan({stage: len(blocks)})
    intact = durable.intact_blocks(output.path, stage, len(blocks))
    for block in blocks:
        if not intact[block]:
            durable.receipt_path(output.path, stage, block).unlink(missing_ok=True)
    if any(intact):
        log.info("%s: %d of %d blocks are already done", stage, sum(intact), len(blocks))

    def progress() -> int:
        done = len(durable.receipts(output.path, stage))
        log.debug("%s: %d of %d blocks", stage, done, len(blocks), extra={"progress": (stage, done, len(blocks))})
        return done

    if pending := [task for task in tasks if not all(intact[block] for block in task.blocks)]:
        token = output.manifest["token"]
        cluster.run(stage, [partial(_perform, output.path, token, stage, task) for task in pending], progress)
    return [durable.read_result(output.path, stage, block) for block in blocks]
