"""A command's cluster: local processes, a job queue or someone's running scheduler, behind one `run`."""

import logging
import os
import queue
import signal
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import dask
import distributed
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, Scheduler, SpecCluster

from .errors import InputError, PaleosweepError
from .files import check_folder_of
from .local import LocalLauncher
from .network import make_keys, private_folder, scheduler_options
from .supervisor import Launcher, Supervisor
from .worker import Prepare, run_checked

log = logging.getLogger(__name__)

DEFAULT_JOBS = 10
# Dask gives up on a task at its fourth lost worker, but most workers are lost to the queue, not to the task.
_ATTEMPTS = 3
_SECONDS_BETWEEN_LOOKS = 0.25
_DASK_SETTINGS = {
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.large-graph-warning-threshold": "2GB",
    # Its default routes include a proxy to any port, which the dashboard's other visitors could use.
    "distributed.scheduler.http.routes": [f"distributed.http.{name}" for name in ("scheduler.info", "statics")],
}


def _load(scheduler: Scheduler) -> dict[str, int]:
    """Each worker's number of tasks. The scheduler runs on another thread, hence the copy."""
    return {str(worker.name): len(worker.processing) for worker in list(dict.values(scheduler.workers))}


class Cluster:
    """Starts when it is first given work. Get one from `open_cluster`."""

    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        *,
        workers: int | None = None,
        gpus: int = 0,
        cluster: str | PathLike | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        performance_report: str | PathLike | None = None,
    ) -> None:
        if sum((workers is not None, bool(gpus), cluster is not None, scheduler is not None)) > 1:
            raise InputError("choose one of --workers, --gpus, --cluster and --scheduler")
        if jobs is not None and cluster is None:
            raise InputError("--jobs needs --cluster")
        if any(number is not None and number < 1 for number in (workers, jobs)) or gpus < 0:
            raise InputError("--workers, --gpus and --jobs must be at least 1")
        if performance_report:
            check_folder_of(Path(performance_report))
        self.config, self.gpus, self._most = None, gpus, workers or gpus or CPU_COUNT
        if cluster is not None:
            from .queue_config import read_queue_config

            self.config = read_queue_config(Path(cluster))
            self.gpus, self._most = self.config.gpus, jobs or DEFAULT_JOBS
        self._stack, self._folder, self._address, self._report = stack, folder, scheduler, performance_report
        self._supervisor: Supervisor | None = None

    @cached_property
    def client(self) -> Client:
        enter = self._stack.enter_context
        enter(dask.config.set({**_DASK_SETTINGS, "distributed.worker.profile.enabled": bool(self._report)}))
        enter(distributed.utils.silence_logging_cmgr(logging.CRITICAL + 1))
        client = self._join(self._address) if self._address else self._start()
        try:
            client.register_plugin(Prepare())
        except ImportError as error:
            raise PaleosweepError(f"paleosweep must be installed throughout the cluster: {error}") from None
        log.info("Dashboard: %s", client.dashboard_link)
        if not self._address and (self.config or "SSH_CONNECTION" in os.environ):
            port = client.scheduler_info()["services"]["dashboard"]
            log.info("To see it from your own machine: ssh -N -L %d:127.0.0.1:%d %s", port, port, socket.gethostname())
        if self._report:
            enter(client.as_current())
            enter(distributed.performance_report(str(self._report)))
        return client

    def _join(self, address: str) -> Client:
        try:
            return self._stack.enter_context(Client(address, set_as_default=False, timeout=10))
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise PaleosweepError(f"cannot join the scheduler at {address}: {error}") from None

    @cached_property
    def _launching(self) -> tuple[Launcher, Path]:
        """A way to start workers, and the folder in which they will find their keys."""
        environment = {"DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": str(bool(self._report))}
        if not self.config:
            folder = self._stack.enter_context(private_folder(None))
            return LocalLauncher(folder, environment, self.gpus), folder
        from .jobqueue import QueueLauncher, shared_folder

        folder = self._stack.enter_context(private_folder(shared_folder(self.config) or self._folder))
        return QueueLauncher(self.config, folder, environment), folder

    def warm_up(self, *modules: str) -> None:
        """If local workers are yet to start, have one import these modules while the driver prepares their work."""
        if not (self.config or self.gpus or self._address or self._supervisor):
            launcher, _ = self._launching
            assert isinstance(launcher, LocalLauncher)
            self._stack.enter_context(launcher.standing_by(modules))

    def _start(self) -> Client:
        enter, (launcher, folder) = self._stack.enter_context, self._launching
        chosen = self.config.scheduler_options if self.config else {"host": "127.0.0.1"}
        security = make_keys(folder)
        specification = {"cls": Scheduler, "options": scheduler_options(chosen, security)}
        try:
            scheduler = enter(SpecCluster(scheduler=specification, security=security))
        except RuntimeError as error:
            raise PaleosweepError(f"the scheduler could not start: {error.__cause__ or error}") from None
        client = enter(Client(scheduler, set_as_default=False))
        load = partial(_load, scheduler.scheduler)
        self._supervisor = Supervisor(launcher, self._most, scheduler.scheduler_address, load)
        self._supervisor.start()
        self._stack.callback(self._supervisor.stop)
        return client

    def run(self, name: str, calls: Sequence[Callable[[], object]], progress: Callable[[], int] = int) -> None:
        """Make each call on some worker, at least once. `progress` counts what has been achieved so far."""
        client, supervisor = self.client, self._supervisor
        prefix, ours = f"{name}-{uuid.uuid4().hex}", version("paleosweep")
        running: dict[Future, tuple[int, int]] = {}
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()

        def submit(index: int, attempt: int) -> None:
            future = client.submit(partial(run_checked, ours, calls[index]), key=(prefix, index, attempt), pure=False)
            future.add_done_callback(finished.put)
            running[future] = index, attempt

        achieved, looked_at = progress(), time.monotonic()
        try:
            for index in range(len(calls)):
                submit(index, 1)
            while running:
                if supervisor:
                    supervisor.tasks = len(running)
                    if supervisor.failure:
                        raise supervisor.failure
                if time.monotonic() - looked_at > _SECONDS_BETWEEN_LOOKS:
                    before, achieved, looked_at = achieved, progress(), time.monotonic()
                    if supervisor and achieved > before:
                        supervisor.losses = 0
                try:
                    future = finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
                except queue.Empty:
                    continue
                (index, attempt), error = running.pop(future), _error(future)
                # A result that is still held would be computed again if its worker left.
                future.release()
                if isinstance(error, KilledWorker):
                    if attempt == _ATTEMPTS:
                        raise PaleosweepError(f"every worker that takes one {name} task dies; is it short of memory?")
                    submit(index, attempt + 1)
                elif error:
                    raise error
            progress()
        finally:
            if supervisor:
                supervisor.tasks = supervisor.losses = 0
            if running and client.status == "running":
                client.cancel(list(running))


def _error(future: Future) -> BaseException | None:
    if future.cancelled():
        return PaleosweepError("the scheduler has gone, or cancelled our work; run the command again to resume")
    return future.exception() if future.status == "error" else None


@contextmanager
def _signals_as_exits() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the stack, as Ctrl-C does, so that jobs are cancelled."""
    main = threading.current_thread() is threading.main_thread()
    caught = [number for number in (signal.SIGTERM, signal.SIGHUP) if main and not signal.getsignal(number)]

    def leave(number: int, _: object) -> None:
        for each in caught:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for number in caught:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def open_cluster(folder: str | PathLike = ".", **options: Any) -> Iterator[Cluster]:
    """A cluster for one or more commands. Leaving the block cancels its jobs.

    Options are `workers` or `gpus` (local), `cluster` (a dask-jobqueue YAML file) with `jobs`, or `scheduler`
    (an address), and `performance_report` (an HTML file to write). `folder` is one that the nodes can see.
    A `cluster` that is already open is used as it is.
    """
    if isinstance(options.get("cluster"), Cluster):
        if len(options) > 1:
            raise TypeError(f"{min(options.keys() - {'cluster'})} is not an option for a cluster that is already open")
        yield options["cluster"]
        return
    with _signals_as_exits(), ExitStack() as stack:
        yield Cluster(stack, Path(folder).absolute(), **options)
