"""How a worker is set up for JAX, and how it leaves before its job's walltime."""

import gc
import os
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from distributed import Reschedule, Worker, WorkerPlugin, get_worker
from distributed.core import Status

from .errors import PaleosweepError
from .network import key_environment

_VERSION = version("paleosweep")
RETIRE_AT = "PALEOSWEEP_RETIRE_AT"
_GPUS = "PALEOSWEEP_GPUS"

# Compile each loop as one native function, rather than dispatching every operation of every step: twice as fast.
_XLA_CPU_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000000,xla_cpu_disable_loop_unrolling="
)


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


def _compilation_cache() -> Path | None:
    """A folder that only this user can write to, as its entries are code."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "paleosweep"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    found = folder.stat()
    return folder if found.st_uid == os.getuid() and not found.st_mode & 0o022 else None


def jax_environment(gpu: int | None = None) -> dict[str, str]:
    """Variables that, set before JAX loads, give it one CPU thread or this one of the visible GPUs."""
    environment = {"PJRT_NPROC": "1", "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0"}
    if gpu is None:
        environment |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": f"{_XLA_CPU_FLAGS} {os.environ.get('XLA_FLAGS', '')}"}
    else:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        device = visible[gpu % len(visible)] if visible[0] else str(gpu)
        environment |= {"JAX_PLATFORMS": "cuda", "CUDA_VISIBLE_DEVICES": device}
    if cache := _compilation_cache():
        environment |= {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    return environment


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
