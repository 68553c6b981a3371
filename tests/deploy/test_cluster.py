import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from distributed import Client

from paleosweep.deploy import open_cluster
from paleosweep.deploy.network import private_folder
from tests.commands import blocks_done, listening, paleosweep, started, wait_for
from tests.network import assert_refuses_strangers


def test_a_local_cluster_is_closed_to_other_users(cluster):
    cluster.run("start", [int])
    client = cluster.client
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    assert {host for host, _ in listening([psutil.Process(), *workers])} == {"127.0.0.1"}
    for address in (client.scheduler.address, *client.nthreads()):
        assert_refuses_strangers(("127.0.0.1", int(address.rpartition(":")[2])))
    with pytest.raises(OSError, match=r"reset|closed|Timed out"):
        Client(client.scheduler.address.replace("tls", "tcp"), timeout=1, set_as_default=False)


@pytest.mark.parametrize("needed", [False, True])
def test_a_warmed_up_worker_is_the_first_and_is_ended_even_if_unused(needed):
    before = set(psutil.Process().children())
    with open_cluster(workers=1) as cluster:
        cluster.warm_up("wave")
        (early,) = set(psutil.Process().children()) - before
        if needed:
            cluster.run("start", [int])
            found = cluster.client.run(eval, "__import__('os').getpid(), 'wave' in __import__('sys').modules")
            assert list(found.values()) == [(early.pid, True)]
    assert not early.is_running()


def test_a_job_that_writes_as_it_dies_leaves_no_folder(tmp_path, monkeypatch):
    remove = os.rmdir

    def remove_after_a_late_write(*arguments, **options):
        with suppress(FileNotFoundError):
            (folder / "job1.ended").touch()
        remove(*arguments, **options)

    monkeypatch.setattr(os, "rmdir", remove_after_a_late_write)
    with private_folder(tmp_path) as folder:
        assert folder.stat().st_mode & 0o777 == 0o700
    assert not list(tmp_path.iterdir())


def test_a_killed_driver_leaves_no_worker_and_no_lock(long_scan, tmp_path):
    out = tmp_path / "run.zarr"
    with started(*long_scan.arguments, "--out", out, "--workers=1", log=tmp_path / "log") as driver:
        wait_for(lambda: blocks_done(out) >= 3)
        running = json.loads(paleosweep("status", out, "--json").stdout)
        (stage,) = (stage for stage in running["stages"] if stage["name"] == "fit")
        assert (running["state"], stage["blocks"]) == ("running", 59)
        assert stage["seconds_left"] >= 0
        workers = driver.children()
        driver.kill()
        driver.wait()
    wait_for(lambda: not any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers))
    assert "interrupted" in paleosweep("status", out).stdout
    assert "unfinished" in paleosweep("export", out, "snps").stderr
    finished = (out / "s/0.0").stat().st_mtime_ns
    resumed = paleosweep(*long_scan.arguments, "--out", out, "--workers=2", "--performance-report", tmp_path / "r.html")
    assert "blocks are already done" in resumed.stderr
    assert (out / "s/0.0").stat().st_mtime_ns == finished
    assert "Dask Performance Report" in (tmp_path / "r.html").read_text()
    long_scan.check(out)


def test_joining_a_running_scheduler(short_scan, tmp_path):
    script = (
        "import sys; from distributed import LocalCluster\n"
        "with LocalCluster(None, 2, 1, host='127.0.0.1', dashboard_address='127.0.0.1:0') as c:\n"
        "    print(c.scheduler_address, flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as theirs:
        result = paleosweep(
            *short_scan.arguments, "--out", tmp_path / "run.zarr", "--scheduler", theirs.stdout.readline().strip()
        )
        assert theirs.poll() is None
    assert result.returncode == 0, result.stderr
    short_scan.check(tmp_path / "run.zarr")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_dashboard_shows_a_running_scan(long_scan, tmp_path):
    from playwright.sync_api import sync_playwright

    # The progress panel's data source has a row for each kind of task.
    shows_fit = """() => [...(window.Bokeh?.documents[0]?.all_models ?? [])].some(
        model => model.data?.["show-name"] && [...model.data["show-name"]].includes("fit"))"""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with started(*long_scan.arguments, "--out", tmp_path / "run.zarr", "--workers=1", log=tmp_path / "log"):
            page.goto(wait_for(lambda: re.search(r"Dashboard: (\S+)", (tmp_path / "log").read_text()))[1])
            page.wait_for_function(shows_fit, timeout=60_000)
            page.screenshot(path=tmp_path / "dashboard.png")
            assert "Dask" in page.title()
