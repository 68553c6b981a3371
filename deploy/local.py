"""Workers as child processes of the driver."""

import os
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from .network import WORKER_ARGUMENTS
from .worker import start_environment


class LocalLauncher:
    """Starts fresh interpreters, so that a user's script is not imported again and needs no `__main__` guard."""

    workers_per_job = 1

    def __init__(self, folder: Path, environment: Mapping[str, str], gpus: int) -> None:
        self._folder, self._environment = folder, {**start_environment(folder, gpus), **environment}
        self._processes: dict[str, tuple[subprocess.Popen, int]] = {}

    def start(self, name: str, address: str) -> None:
        slot = min(set(range(len(self._processes) + 1)) - {slot for _, slot in self._processes.values()})
        command = [sys.executable, "-P", "-m", "distributed.cli.dask_worker", address, *WORKER_ARGUMENTS]
        command += ["--name", f"{name}-{slot}", "--host", "127.0.0.1", "--no-nanny", "--death-timeout", "60"]
        command += ["--local-directory", str(self._folder)]
        with self._folder.joinpath(f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **self._environment},
                # Ctrl-C is for the driver, which then ends the workers.
                process_group=0,
            )
        self._processes[name] = process, slot

    def ended(self, unseen: Collection[str]) -> set[str]:
        return {name for name in unseen if self._processes[name][0].poll() is not None}

    def cancel(self, names: Collection[str]) -> None:
        # Every write is atomic, so there is nothing to wait for.
        processes = [self._processes.pop(name)[0] for name in names if name in self._processes]
        for process in processes:
            process.kill()
        for process in processes:
            process.wait()

    def logs(self, name: str) -> list[Path]:
        return [self._folder / f"{name}.log"]
