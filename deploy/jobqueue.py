"""Workers as jobs on SLURM, PBS or another queue. dask-jobqueue writes, submits and cancels each job."""

import asyncio
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask

from .errors import InputError, PaleosweepError
from .network import WORKER_ARGUMENTS
from .queue_config import JOB_CLASSES, QueueConfig
from .supervisor import RefusedError
from .worker import RETIRE_AT, start_environment

if TYPE_CHECKING:
    from dask_jobqueue.core import Job

# dask-jobqueue takes the first digits that the submit command prints, which may be in a site's banner.
_JOB_ID = {
    "slurm": r"(?m)^(?:Submitted batch job )?(?P<job_id>\d+)(?: on cluster \S+|;\S+)?\s*$(?![\s\S]*Submitted batch)",
    "pbs": r"(?m)^(?P<job_id>\d+(?:\.\S+)?)\s*$(?![\s\S]*^\d+(?:\.\S+)?\s*$)",
    "sge": r"(?m)^(?:Your job )?(?P<job_id>\d+)(?: \(|\s*$)",
    "lsf": r"Job <(?P<job_id>\d+)>",
}
# A job that is cancelled while it waits leaves no other trace. Each command lists unfinished jobs, number first.
_LIST_JOBS = {"slurm": "squeue --me --noheader --format=%i", "pbs": "qstat", "sge": "qstat", "lsf": "bjobs"}
_SECONDS_BETWEEN_LISTINGS = 10


def _folder(setting: str | None) -> Path | None:
    return Path(os.path.expandvars(setting)).expanduser().absolute() if setting else None


def shared_folder(config: QueueConfig) -> Path | None:
    """Where the site wants files that the driver and the nodes must both see."""
    return _folder(config.settings.get("shared-temp-directory"))


class QueueLauncher:
    def __init__(self, config: QueueConfig, folder: Path, environment: Mapping[str, str]) -> None:
        self.workers_per_job = config.workers_per_job
        self._config, self._folder, self._environment = config, folder, environment
        self._log_folder = _folder(config.settings["log-directory"]) or folder
        self._jobs: dict[str, Job] = {}
        self._listed_at = time.monotonic()

    def _log(self, name: str) -> Path:
        return self._log_folder / f"{self._folder.name.lstrip('.')}-{name}.log"

    def _prologue(self, name: str) -> list[str]:
        config, ended = self._config, shlex.quote(str(self._folder / f"{name}.ended"))
        lines = [f"exec >>{shlex.quote(str(self._log(name)))} 2>&1", f"trap {shlex.quote(f'touch {ended}')} EXIT"]
        if config.walltime:
            margin = min(max(config.walltime // 10, 20), config.walltime // 2, 300)
            lines.append(f"export {RETIRE_AT}=$(( $(date +%s) + {config.walltime - margin} ))")
        variables = {**start_environment(self._folder, config.gpus), **self._environment}
        exports = [f"export {key}={shlex.quote(value)}" for key, value in variables.items()]
        return [*lines, *config.settings["job-script-prologue"], *exports]

    def job(self, name: str, address: str) -> "Job":
        kind, settings = self._config.kind, self._config.settings
        logs = str(self._log_folder)
        ours: dict[str, Any] = {
            "processes": self.workers_per_job,
            "python": settings["python"] or f"{shlex.quote(sys.executable)} -P",
            "job-script-prologue": self._prologue(name),
            "worker-extra-args": [*WORKER_ARGUMENTS, *settings["worker-extra-args"], "--protocol", "tls"],
            # Directives cannot be quoted. Our own log is not affected.
            "log-directory": logs if shlex.quote(logs) == logs else None,
        }
        try:
            with dask.config.set({f"jobqueue.{kind}": settings | ours}):
                job = JOB_CLASSES[kind](address, name=name)
        except (ValueError, TypeError) as error:
            raise InputError(f"the {kind} settings cannot be used: {error}") from None
        job.job_id_regexp = _JOB_ID.get(kind, job.job_id_regexp)
        return job

    def start(self, name: str, address: str) -> None:
        self._log_folder.mkdir(parents=True, exist_ok=True)
        job = self._jobs[name] = self.job(name, address)
        try:
            asyncio.run(job.start())
        except FileNotFoundError:
            raise PaleosweepError(f"{job.submit_command} was not found; is this a login node?") from None
        except ValueError as error:
            raise PaleosweepError(" ".join(str(error).split())) from None
        except RuntimeError as error:
            reason = " ".join(str(error).rpartition("stderr:")[2].split())
            raise RefusedError(f"{job.submit_command} refused the job: {reason}") from None

    def ended(self, unseen: Collection[str]) -> set[str]:
        over = {path.stem for path in self._folder.glob("*.ended")} & set(unseen) if unseen else set()
        command = _LIST_JOBS.get(self._config.kind)
        if not (unseen and command) or time.monotonic() - self._listed_at < _SECONDS_BETWEEN_LISTINGS:
            return over
        try:
            listing = subprocess.run(command.split(), capture_output=True, text=True, timeout=30, check=True).stdout
        except (OSError, subprocess.SubprocessError):
            return over
        finally:
            self._listed_at = time.monotonic()
        # Torque goes on listing a completed job for a while, with the state C before its queue's name.
        listed = re.findall(r"(?m)^ *(\d+)\b(?!.* C +\S+ *$)", listing)
        return over | {name for name in unseen if self._jobs[name].job_id.partition(".")[0] not in listed}

    def cancel(self, names: Collection[str]) -> None:
        jobs = [self._jobs[name] for name in names if name in self._jobs]
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda job: asyncio.run(job.close()), jobs))

    def logs(self, name: str) -> list[Path]:
        number = self._jobs[name].job_id.partition(".")[0]
        queues = [path for path in self._log_folder.glob(f"*{number}*") if number in re.findall(r"\d+", path.name)]
        ours = [self._log(name)] if self._log(name).exists() else []
        return [*ours, *(path for path in queues if path.suffix not in (".log", ".ended"))]
