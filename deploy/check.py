"""Try a job-queue config before trusting a long run to it."""

import json
import socket
import tempfile
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from . import durable
from .cluster import open_cluster
from .errors import InputError, PaleosweepError
from .jobqueue import QueueLauncher
from .queue_config import read_queue_config


def job_script(config: str | PathLike) -> str:
    """Check a config, and return the script that each job would run, with stand-ins for what a run chooses."""
    with tempfile.TemporaryDirectory() as folder:
        launcher = QueueLauncher(read_queue_config(Path(config)), Path(folder), {})
        return launcher.job("job1", "tls://SCHEDULER:PORT").job_script().replace(folder, "RUN_FOLDER")


def _probe(report: Path) -> None:
    import jax

    facts = {"host": socket.gethostname(), "version": version("paleosweep"), "device": jax.devices()[0].device_kind}
    if report.parent.is_dir():
        durable.write(report, json.dumps(facts).encode())


def check_cluster(config: str | PathLike, out: str | PathLike = ".") -> dict[str, str]:
    """Run one job, which must connect, have our version and write to the folder `out`. Returns what it found."""
    if not (folder := Path(out).absolute()).is_dir():
        raise InputError(f"{out} is not a folder")
    with open_cluster(folder, cluster=config, jobs=1) as cluster, tempfile.TemporaryDirectory(dir=folder) as scratch:
        report = Path(scratch) / "probe.json"
        cluster.run("probe", [partial(_probe, report)])
        if report not in list(report.parent.iterdir()):
            raise PaleosweepError(f"the job connected, but its node does not share the folder {folder}")
        return json.loads(report.read_bytes())
