"""Keeps as many jobs alive as the work needs, and notices when they only ever fail."""

import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Protocol

from .errors import PaleosweepError

log = logging.getLogger(__name__)

_STRIKES = 3
# Seconds that a job may be without the workers it had (a nanny restarts them), and may idle unneeded.
_ABSENCE, _IDLENESS = 20, 30


class RefusedError(PaleosweepError):
    """The queue would not take a job: it may be misconfigured, busy, or at this user's limit."""


class Launcher(Protocol):
    """A way to start jobs, each of which runs some workers named after it."""

    workers_per_job: int

    def start(self, name: str, address: str) -> None: ...

    def ended(self, unseen: Collection[str]) -> set[str]:
        """Which of these jobs, none of which has a connected worker, are known to be over."""

    def cancel(self, names: Collection[str]) -> None: ...

    def logs(self, name: str) -> list[Path]:
        """The job's log files. It has none until it runs."""


@dataclass
class _Job:
    seen: float | None = None  # when it last had a worker
    busy: float = 0  # when it last had a task


class Supervisor(threading.Thread):
    """A thread, so that neither a slow queue nor a signal can come between submitting a job and recording it."""

    def __init__(self, launcher: Launcher, most: int, address: str, load: Callable[[], Mapping[str, int]]) -> None:
        super().__init__(name="paleosweep-supervisor", daemon=True)
        self._launcher, self._most, self._address, self._load = launcher, most, address, load
        self._jobs: dict[str, _Job] = {}
        self._names = (f"job{number}" for number in count(1))
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._any_connected = False
        self._stillborn = self._refusals = 0
        self._retry_at = 0.0
        self.tasks = 0  # how many are unfinished
        self.losses = 0  # jobs that have ended since a block last did
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            while not self._stopping.is_set():
                self._tend()
                self._stopping.wait(0.1 if len(self._jobs) < 50 else 1)
        except Exception as error:
            self.failure = error
        finally:
            try:
                self._launcher.cancel(list(self._jobs))
            finally:
                self._stopped.set()

    def stop(self) -> None:
        """Cancel every job."""
        self._stopping.set()
        # An impatient second Ctrl-C must not leave jobs in the queue.
        while not self._stopped.is_set():
            with suppress(KeyboardInterrupt):
                self._stopped.wait()

    def _tend(self) -> None:
        now, wanted = time.monotonic(), min(self._most, math.ceil(self.tasks / self._launcher.workers_per_job))
        for worker, tasks in self._load().items():
            if job := self._jobs.get(worker.partition("-")[0]):
                job.seen, job.busy = now, now if tasks or job.seen is None else job.busy
                self._any_connected = True
        unseen = {name: job for name, job in self._jobs.items() if job.seen != now}
        lapsed = {name for name, job in unseen.items() if job.seen is not None and now - job.seen > _ABSENCE}
        for name in sorted(self._launcher.ended(unseen) | lapsed):
            self._bury(name, wanted)
        if self.tasks and (surplus := len(self._jobs) - wanted) > 0:
            # Waiting jobs go first, newest first. One that has begun to run is about to be of use.
            waiting = [name for name in reversed(self._jobs) if not self._launcher.logs(name)]
            idle = [name for name, job in self._jobs.items() if job.seen == now and now - job.busy > _IDLENESS]
            self._drop([*waiting, *idle][:surplus])
        while len(self._jobs) < wanted and now >= self._retry_at and not self._stopping.is_set():
            self._submit()

    def _submit(self) -> None:
        name = next(self._names)
        try:
            self._launcher.start(name, self._address)
        except RefusedError as error:
            # A queue that has never taken a job is unlikely to start. One that has gets ten minutes to recover.
            self._refusals += 1
            if not self._jobs and self._refusals >= (15 if self._any_connected else _STRIKES):
                raise
            if self._refusals == 1 and (self._jobs or self._any_connected):
                log.info("%s; trying again shortly", error)
            self._retry_at = time.monotonic() + min(2 ** (self._refusals - 1), 60)
        else:
            self._jobs[name], self._refusals = _Job(), 0

    def _drop(self, names: list[str]) -> None:
        self._launcher.cancel(names)
        for name in names:
            self._jobs.pop(name, None)

    def _bury(self, name: str, wanted: int) -> None:
        logs = self._launcher.logs(name)
        self._drop([name])
        self.losses += 1
        self._stillborn += bool(logs) and not self._any_connected
        if self._stillborn >= _STRIKES or self.losses > _STRIKES * max(wanted, len(self._jobs), 1):
            lines = [line for path in logs for line in path.read_text(errors="replace").splitlines()[-15:]]
            end = "\n  ".join(["The last one's log ends:", *lines]) if lines else "The last one wrote no log."
            raise PaleosweepError(f"{self.losses} jobs in a row ended without finishing a block. {end}")
        if wanted:
            log.info("%s has ended; it will be replaced while work remains", name)
