import os
import signal
import time
from functools import partial

import numpy as np
import pytest
import xarray

from paleosweep.deploy import (
    Block,
    InputError,
    PaleosweepError,
    Task,
    Variable,
    block_tasks,
    claim,
    open_cluster,
    open_store,
    run_stage,
    status,
)
from paleosweep.deploy.worker import run_checked


def squares(cluster, store, before=lambda block: None, stream=False):
    """Fill a store with ten squares, two to a block."""

    def square(block):
        before(block)
        return Block({"square": np.arange(2 * block, 2 * block + 2) ** 2}, result=block)

    tasks = block_tasks([partial(square, block) for block in range(5)])
    with claim(store, "squares", "input", {"power": 2}) as output:
        output.define({"square": Variable(("x",), int)}, {"x": 10}, {"x": 2})
        results = run_stage(cluster, output, "square", [Task(range(5), partial(map, square))] if stream else tasks)
        output.finish({})
    assert results == list(range(5))
    assert open_store(store)["square"].values.tolist() == [x * x for x in range(10)]


def test_a_stream_records_its_blocks_as_it_goes(cluster, tmp_path):
    def fail(block):
        if block == 3:
            raise OSError(28, "No space left on device")

    store = tmp_path / "out"
    with pytest.raises(OSError, match="No space"):
        squares(cluster, store, fail, stream=True)
    found = status(store)
    assert (found["state"], found["stages"][0]["done"], found["stages"][0]["blocks"]) == ("interrupted", 3, 5)
    with pytest.raises(FileNotFoundError):
        xarray.open_zarr(store, consolidated=False)
    squares(cluster, store, lambda block: (tmp_path / f"made{block}").touch(), stream=True)
    assert sorted(path.name for path in tmp_path.glob("made*")) == ["made3", "made4"]
    assert status(store)["state"] == "finished"


@pytest.mark.parametrize("file", ["square/1", "square/.zarray", ".zmetadata", ".paleosweep/square/1.json"])
@pytest.mark.parametrize("damage", [os.unlink, partial(os.truncate, length=5)], ids=["deleted", "truncated"])
def test_any_damaged_file_is_repaired(cluster, tmp_path, file, damage):
    squares(cluster, tmp_path / "out")
    damage(tmp_path / "out" / file)
    assert status(tmp_path / "out")["state"] != "finished"
    squares(cluster, tmp_path / "out", lambda block: 1 / (block == 1))


def test_a_second_driver_is_refused(tmp_path):
    with claim(tmp_path / "out", "squares", "input", {}):
        assert status(tmp_path / "out")["state"] == "running"
        with (
            pytest.raises(PaleosweepError, match=f"process {os.getpid()}"),
            claim(tmp_path / "out", "squares", "input", {}),
        ):
            pass


@pytest.mark.parametrize("out", ["", "thesis.txt"])
def test_other_peoples_files_are_left_alone(tmp_path, out):
    (tmp_path / "thesis.txt").write_text("precious")
    with pytest.raises(InputError, match="not a paleosweep store"), claim(tmp_path / out, "squares", "input", {}):
        pass
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("thesis.txt", "precious")]


def test_a_killed_worker_is_replaced(tmp_path):
    def die_once(block):
        if block == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    with open_cluster(workers=1) as cluster:
        squares(cluster, tmp_path / "out", die_once)
    assert (tmp_path / "died").exists()


def test_workers_that_always_die_stop_the_run_with_their_log(tmp_path):
    def die(block):
        print("last words", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(PaleosweepError, match="last words"), open_cluster(workers=1) as cluster:
        squares(cluster, tmp_path / "out", die)


def test_no_more_workers_start_than_there_are_tasks():
    with open_cluster(workers=8) as cluster:
        cluster.run("nap", [partial(time.sleep, 1)])
        assert len(cluster.client.nthreads()) == 1


def test_a_worker_computes_on_one_thread(cluster, tmp_path):
    def count_threads():
        from pathlib import Path

        import jax.numpy as jnp

        (jnp.ones((500, 500)) @ jnp.ones((500, 500))).block_until_ready()
        names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
        (tmp_path / "threads").write_text(str(sum("XLAEigen" in name for name in names)))

    if not os.access("/proc/self/task", os.R_OK):
        pytest.skip("threads are listed only on Linux")
    cluster.run("threads", [count_threads])
    assert (tmp_path / "threads").read_text() == "1"


def test_a_worker_of_another_version_does_nothing():
    with pytest.raises(PaleosweepError, match=r"the driver has 0\.0\.0"):
        run_checked("0.0.0", pytest.fail)
