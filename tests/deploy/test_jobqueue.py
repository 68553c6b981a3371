"""Scans and origin searches through a real SLURM, by sbatch and by qsub."""

import os
import signal
import sys
from importlib.resources import files
from pathlib import Path

import psutil
import pytest

from paleosweep import spatial
from tests import slurm
from tests.commands import blocks_done, listening, paleosweep, started, wait_for
from tests.network import assert_only_tls_beyond
from tests.spread import SMALL_MAP, TRUTH, design


@pytest.fixture(scope="module")
def daemons():
    if reason := slurm.why_unavailable():
        pytest.skip(reason)
    with slurm.running_slurm():
        yield


@pytest.fixture
def config(daemons, tmp_path, monkeypatch):
    """Writes a config. Afterwards the queue must be empty, and the run's keys gone."""
    # SLURM's qsub ignores the log directives, and writes to the working directory.
    monkeypatch.chdir(tmp_path)

    def write(kind="slurm", **settings):
        settings = {"cores": 1, "memory": "2GB", "interface": "lo", "log-directory": tmp_path / "logs"} | settings
        lines = "".join(f"    {key}: {value}\n" for key, value in settings.items())
        (tmp_path / "queue.yaml").write_text(f"jobqueue:\n  {kind}:\n{lines}")
        return tmp_path / "queue.yaml"

    yield write
    assert not slurm.jobs("PENDING", "RUNNING")
    wait_for(lambda: not slurm.jobs())
    assert not list(tmp_path.glob(".paleosweep-*"))


def job_logs(tmp_path):
    return [path.read_text() for path in (tmp_path / "logs").glob("*.log")]


@pytest.mark.parametrize("kind", ["slurm", "pbs"])
def test_cancelled_jobs_are_replaced(config, long_scan, tmp_path, kind):
    out = tmp_path / "run.zarr"
    with started(
        *long_scan.arguments, "--out", out, "--cluster", config(kind), "--jobs=2", log=tmp_path / "log"
    ) as driver:
        wait_for(lambda: blocks_done(out) >= 3 and len(slurm.jobs("RUNNING")) == 2)
        first = slurm.jobs("RUNNING")
        slurm.output("scancel", first[0])
        second = wait_for(lambda: first[0] not in (now := slurm.jobs("RUNNING")) and len(now) == 2 and now)
        slurm.output("scancel", *second)
        assert blocks_done(out) < 59
        assert driver.wait(200) == 0, (tmp_path / "log").read_text()
    assert "ssh -N -L" in (tmp_path / "log").read_text()
    long_scan.check(out)


@pytest.mark.parametrize("kind", ["slurm", "pbs"])
def test_workers_retire_before_their_walltime(config, long_scan, tmp_path, kind):
    queue = config(kind, walltime="00:00:16")
    result = paleosweep(*long_scan.arguments, "--out", tmp_path / "run.zarr", "--cluster", queue, "--jobs=2")
    assert result.returncode == 0, result.stderr
    assert any("Reason: walltime" in log for log in job_logs(tmp_path))
    long_scan.check(tmp_path / "run.zarr")


@pytest.mark.parametrize("kind", ["slurm", "pbs"])
def test_a_job_cancelled_while_it_waits_is_replaced(config, tmp_path, kind):
    slurm.output("scontrol", "update", "PartitionName=main", "State=DOWN")
    with started("cluster", "check", config(kind), "--out", tmp_path, log=tmp_path / "log") as driver:
        try:
            slurm.output("scancel", *wait_for(lambda: slurm.jobs("PENDING")))
        finally:
            slurm.output("scontrol", "update", "PartitionName=main", "State=UP")
        assert driver.wait(100) == 0
    assert "connected, has paleosweep" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_cancels_running_and_waiting_jobs(config, long_scan, tmp_path, number, code):
    out, queue = tmp_path / "run.zarr", config(cores=3)
    with started(*long_scan.arguments, "--out", out, "--cluster", queue, "--jobs=3", log=tmp_path / "log") as driver:
        wait_for(lambda: blocks_done(out) and slurm.jobs("PENDING"))
        driver.send_signal(number)
        assert driver.wait(60) == code
    assert "Traceback" not in (tmp_path / "log").read_text()


def test_only_tls_listens_on_the_clusters_network(config, long_scan, tmp_path):
    # A second loopback address stands in for that network.
    network = {
        "interface": "null",
        "scheduler-options": "{host: 127.0.0.2}",
        "worker-extra-args": "[--host, 127.0.0.2]",
    }
    out, queue = tmp_path / "run.zarr", config(cores=2, **network)
    with started(*long_scan.arguments, "--out", out, "--cluster", queue, "--jobs=1", log=tmp_path / "log") as driver:
        wait_for(lambda: blocks_done(out) >= 2)
        pids = [line.split()[0] for line in slurm.output("scontrol", "listpids").splitlines()[1:]]
        ports = listening([driver, *(psutil.Process(int(pid)) for pid in pids)])
        assert sum(host == "127.0.0.2" for host, _ in ports) == 5  # the scheduler, two nannies and two workers
        assert_only_tls_beyond("127.0.0.1", ports)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"job-script-prologue": "[echo no such module, exit 1]"}, "no such module"),
        ({"queue": "nowhere"}, "invalid partition"),
    ],
)
def test_jobs_that_cannot_start_stop_the_run(config, tmp_path, settings, message):
    result = paleosweep("cluster", "check", config(**settings), "--out", tmp_path)
    assert result.returncode == 1
    assert message in result.stderr.rpartition("Error: ")[2]


def test_the_driver_can_be_a_job(config, short_scan, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    script = files("paleosweep.deploy") / "examples/driver.sbatch"
    options = ["--out", tmp_path / "run.zarr", "--cluster", config(cores=2), "--jobs=1"]
    slurm.output("sbatch", "--wait", f"--output={tmp_path}/log", script, *short_scan.arguments, *options)
    short_scan.check(tmp_path / "run.zarr")


@pytest.mark.parametrize("kind", ["slurm", "pbs"])
def test_an_origin_search_keeps_its_jobs_from_wave_to_wave(config, cluster, tmp_path, kind):
    design(400).to_csv(tmp_path / "design.csv")
    spatial.simulate(tmp_path / "design.csv", **TRUTH, **SMALL_MAP).to_csv(tmp_path / "data.csv")
    options = {"allele_age": TRUTH["allele_age"], "model": "A", "splits": (), **SMALL_MAP}
    queued = spatial.fit(tmp_path / "data.csv", out=tmp_path / "queued.zarr", cluster=config(kind), jobs=2, **options)
    assert 1 <= len(job_logs(tmp_path)) <= 2
    local = spatial.fit(tmp_path / "data.csv", out=tmp_path / "local.zarr", cluster=cluster, **options)
    assert queued.identical(local)
