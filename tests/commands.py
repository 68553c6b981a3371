"""Run the command line in its own process, and watch it."""

import subprocess
import sys
import time
from contextlib import contextmanager

import psutil

PALEOSWEEP = [sys.executable, "-m", "paleosweep.cli"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return found


def paleosweep(*arguments, **options):
    return subprocess.run([*PALEOSWEEP, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


@contextmanager
def started(*arguments, log):
    with log.open("w") as file:
        driver = psutil.Popen([*PALEOSWEEP, *map(str, arguments)], stdout=file, stderr=file)
    try:
        yield driver
    finally:
        if driver.poll() is None:
            driver.terminate()
            driver.wait(60)


def blocks_done(store, stage="fit"):
    return len(list((store / ".paleosweep" / stage).glob("*.json")))


def listening(processes):
    connections = (found for process in processes for found in process.net_connections())
    return {tuple(found.laddr) for found in connections if found.status == psutil.CONN_LISTEN}
