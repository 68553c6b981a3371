"""How a worker is set up, and how it leaves before its job's walltime."""

import gc
import os
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from distributed import Reschedule, Worker, WorkerPlugin, get_worker
from distributed.core import Status

from .compilers import jax_environment
from .errors import PaleosweepError
from .network import key_environment

_VERSION = version("paleosweep")
RETIRE_AT = "PALEOSWEEP_RETIRE_AT"
_GPUS = "PALEOSWEEP_GPUS"


def start_environment(folder: Path, gpus: int) -> dict[str, str]:
    """Variables for a worker that we start, whose keys are in `folder`. Libraries read them as they load."""
    return {
        **key_environment(folder),
        _GPUS: str(gpus or ""),
        "OPENBLAS_NUM_THREADS": "1",
        "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
        # Fresh pages for every large array cost more than the arithmetic on them.
        "MALLOC_TRIM_THRESHOLD_": str(2**29),
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_ARENA_MAX": "1",
    }


class Prepare(WorkerPlugin):
    """Runs on every worker before its first task."""

    name = "paleosweep"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        # Importing JAX and tracing a kernel make many objects and little garbage.
        gc.set_threshold(100_000)
        # A job's workers are named JOB-0, JOB-1 and so on, or just JOB if there is one.
        last = str(worker.name).rpartition("-")[2]
        index = int(last) if last.isdigit() else 0
        os.environ.update(jax_environment(index if os.environ.get(_GPUS) else None))


def run_checked(drivers_version: str, call: Callable[[], object]) -> None:
    """Make a call, unless this worker's results could differ from the other workers'."""
    if drivers_version != _VERSION:
        raise PaleosweepError(f"a worker has paleosweep {_VERSION}, but the driver has {drivers_version}")
    if os.environ.get(_GPUS) and not find_spec("jax_plugins"):
        raise PaleosweepError('a GPU worker needs JAX\'s CUDA build: pip install "jax[cuda12]"')
    call()


def leave_if_due() -> None:
    """Between blocks: hand the task back and close this worker, if its walltime is near or it is closing anyway."""
    worker = get_worker()
    closing = worker.status in (Status.closing, Status.closed)
    if closing or time.time() > float(os.environ.get(RETIRE_AT, "inf")):
        if not closing:
            worker.loop.add_callback(worker.close, executor_wait=False, reason="walltime")
            # Until the worker has left, the scheduler could hand the task straight back to it.
            time.sleep(0.2)
        raise Reschedule
