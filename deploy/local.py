"""Workers as child processes of the driver."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .compilers import jax_environment
from .network import WORKER_ARGUMENTS
from .worker import start_environment


def _end(processes: Sequence[subprocess.Popen]) -> None:
    # Every write is atomic, so there is nothing to wait for.
    for process in processes:
        process.kill()
    for process in processes:
        if process.stdin:
            process.stdin.close()
        process.wait()


class LocalLauncher:
    """Starts fresh interpreters, so that a user's script is not imported again and needs no `__main__` guard."""

    workers_per_job = 1

    def __init__(self, folder: Path, environment: Mapping[str, str], gpus: int) -> None:
        self._folder, self._environment = folder, {**start_environment(folder, gpus), **environment}
        self._processes: dict[str, tuple[subprocess.Popen, int]] = {}
        self._waiting: list[subprocess.Popen] = []

    def _spawn(self, modules: Sequence[str] = (), **environment: str) -> subprocess.Popen:
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.local_worker", *modules],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={**os.environ, **self._environment, **environment},
                # Ctrl-C is for the driver, which then ends the workers.
                process_group=0,
            )
        Path(log.name).rename(self._folder / f"{process.pid}.log")
        return process

    @contextmanager
    def standing_by(self, modules: Sequence[str]) -> Iterator[None]:
        """Have the first worker, which must be a CPU's, import these now. It is ended if it is never needed."""
        if not self._waiting:
            self._waiting.append(self._spawn(modules, **jax_environment()))
        try:
            yield
        finally:
            _end(self._waiting)

    def start(self, name: str, address: str) -> None:
        slot = min(set(range(len(self._processes) + 1)) - {slot for _, slot in self._processes.values()})
        arguments = [address, *WORKER_ARGUMENTS, "--name", f"{name}-{slot}", "--host", "127.0.0.1", "--no-nanny"]
        arguments += ["--death-timeout", "60", "--local-directory", str(self._folder)]
        process = self._waiting.pop() if self._waiting else self._spawn()
        self._processes[name] = process, slot
        assert process.stdin
        # The supervisor notices a worker that has died already.
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(json.dumps(arguments).encode())

    def ended(self, unseen: Collection[str]) -> set[str]:
        return {name for name in unseen if self._processes[name][0].poll() is not None}

    def cancel(self, names: Collection[str]) -> None:
        _end([self._processes.pop(name)[0] for name in names if name in self._processes])

    def logs(self, name: str) -> list[Path]:
        return [self._folder / f"{self._processes[name][0].pid}.log"]
