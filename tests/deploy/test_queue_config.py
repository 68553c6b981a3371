import subprocess
from importlib.resources import files

import pytest

from paleosweep.deploy import InputError, job_script
from paleosweep.deploy.compilers import jax_environment
from paleosweep.deploy.jobqueue import QueueLauncher
from paleosweep.deploy.network import scheduler_options
from paleosweep.deploy.queue_config import read_queue_config, walltime_seconds


@pytest.fixture
def config(tmp_path):
    def write(kind="slurm", settings="", basics="cores: 4\nmemory: 8GB"):
        lines = "".join(f"    {line}\n" for line in f"{basics}\n{settings}".splitlines())
        (tmp_path / "queue.yaml").write_text(f"jobqueue:\n  {kind}:\n{lines}")
        return tmp_path / "queue.yaml"

    return write


@pytest.mark.parametrize("kind", ["slurm", "pbs", "sge", "lsf", "oar", "moab", "htcondor"])
def test_every_scheduler_gets_one_tls_worker_a_core(config, kind):
    own = {"htcondor": "disk: 1GB", "oar": "memory-per-core-property-name: memcore"}.get(kind, "")
    script = job_script(config(kind, f"processes: 1\n{own}"))
    for part in ("--nworkers 4", "--nthreads 1", "--protocol tls", "--dashboard-address 127.0.0.1:0"):
        assert part in script


@pytest.mark.parametrize(("name", "workers", "gpus"), [("slurm", 8, 0), ("pbs", 8, 0), ("gpu", 2, 2)])
def test_the_examples_are_valid(name, workers, gpus):
    path = files("paleosweep.deploy") / f"examples/{name}.yaml"
    assert (read_queue_config(path).workers_per_job, read_queue_config(path).gpus) == (workers, gpus)
    subprocess.run(["bash", "-n"], input=job_script(path), text=True, check=True)


def test_yaml_traps(config):
    script = job_script(config("slurm", "walltime: 12:00:00\njob_directives_skip: --mem\nenv-extra: module load x"))
    assert "#SBATCH -t 12:00:00\n" in script
    assert "+ 42900 ))" in script
    assert "--mem=" not in script
    assert "\nmodule load x\n" in script


def test_pbs_keeps_its_memory_and_log_directives(config, tmp_path):
    script = job_script(config("pbs", f"resource-spec: select=1:ncpus=4\nlog-directory: {tmp_path}/logs"))
    assert "#PBS -l select=1:ncpus=4:mem=7630MB\n" in script
    assert f"#PBS -o {tmp_path}/logs/\n" in script


@pytest.mark.parametrize(
    ("directive", "gpus"),
    [
        ("--gres=gpu:a100:4", 4),
        ("--gres=gpu", 1),
        ("--gpus-per-node=2", 2),
        ("-G 3", 3),
        ("-l select=1:ncpus=8:ngpus=2", 2),
        ("-p gpu", 0),
        ("--qos=gpu-2", 0),
    ],
)
def test_gpus_are_counted_from_the_request(config, directive, gpus):
    assert read_queue_config(config("slurm", f"job-extra-directives: ['{directive}', '--nice=5']")).gpus == gpus


def test_each_gpu_worker_sees_its_own_device(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    assert [jax_environment(index)["CUDA_VISIBLE_DEVICES"] for index in (0, 1)] == ["2", "5"]


@pytest.mark.parametrize(
    ("kind", "text", "seconds"),
    [
        ("slurm", 90, 5400),
        ("slurm", "10:30", 630),
        ("slurm", "1-2", 93600),
        ("slurm", "2-00:30:00", 174600),
        ("pbs", 90, 90),
        ("pbs", "01:00:05", 3605),
        ("lsf", "1:30", 5400),
        ("oar", "1:30", 5400),
    ],
)
def test_walltimes_are_read_as_each_scheduler_does(kind, text, seconds):
    assert walltime_seconds(kind, text) == seconds


@pytest.mark.parametrize(
    ("kind", "printed", "number"),
    [
        ("slurm", "Maintenance on 12 May\n2027\nSubmitted batch job 77\nBalance: 40 hours\n", "77"),
        ("pbs", "Quota: 95% used\n77.server\n", "77.server"),
    ],
)
def test_a_banner_is_not_taken_for_the_job_id(config, tmp_path, kind, printed, number):
    job = QueueLauncher(read_queue_config(config(kind)), tmp_path, {}).job("job1", "tls://127.0.0.1:1")
    assert job._job_id_from_submit_output(printed) == number


def test_a_folder_name_stays_text_in_the_script(config, tmp_path):
    folder = tmp_path / "it's $(touch run)\n; touch run"
    folder.mkdir()
    job = QueueLauncher(read_queue_config(config(settings="python: 'true'")), folder, {}).job(
        "job1", "tls://127.0.0.1:1"
    )
    subprocess.run(["bash"], input=job.job_script(), text=True, cwd=tmp_path, check=True)
    assert (folder / "job1.ended").exists()
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("chosen", "address"), [(None, "127.0.0.1:0"), (":8787", "127.0.0.1:8787")])
def test_the_dashboard_stays_on_loopback(chosen, address):
    options = scheduler_options({"dashboard_address": chosen, "protocol": "tcp"}, security=None)
    assert (options["dashboard_address"], options["protocol"]) == (address, "tls")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": "waltime: 5"}, "did you mean 'walltime'"),
        ({"settings": "walltime: soon"}, "is not like"),
        ({"basics": "memory: 8GB"}, "'cores' must"),
        ({"basics": "cores: 2\nmemory: 8"}, "'memory' must"),
        ({"kind": "torque"}, "exactly one of .* has torque"),
        ({"kind": "htcondor"}, "disk"),
        ({"settings": "queue: [a"}, "queue.yaml"),
    ],
)
def test_bad_configs_name_the_cause(config, arguments, message):
    with pytest.raises(InputError, match=message):
        job_script(config(**arguments))
