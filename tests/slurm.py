"""A real one-node SLURM on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.commands import wait_for


def why_unavailable():
    if missing := [name for name in ("munged", "slurmctld", "slurmd", "sbatch", "qsub") if not shutil.which(name)]:
        return f"{missing[0]} is not installed (Debian: slurm-wlm, munge, slurm-wlm-torque)"
    return "SLURM's daemons need root" if os.geteuid() else None


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def jobs(*states):
    """The IDs of unfinished jobs, or of those in these states."""
    return output("squeue", "--noheader", "--format=%i", *(f"--states={state}" for state in states)).split()


@contextmanager
def running_slurm():
    with ExitStack() as stack:
        folder, host = Path(stack.enter_context(tempfile.TemporaryDirectory())), socket.gethostname().split(".")[0]
        folder.chmod(0o755)
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(
            f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={_free_port()}
            SlurmdPort={_free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser=root
            AuthInfo=socket={folder}/munge.sock
            StateSaveLocation={folder}/state
            SlurmdSpoolDir={folder}/spool
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            SlurmdParameters=config_overrides
            KillWait=2
            NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
            PartitionName=main Nodes=ALL Default=YES
            """
        )
        stack.enter_context(patch.dict(os.environ, SLURM_CONF=str(folder / "slurm.conf")))

        def start(*command):
            daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        paths = {"key-file": "key", "socket": "munge.sock", "pid-file": "munge.pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{option}={folder / name}" for option, name in paths.items()))
        wait_for((folder / "munge.sock").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: "idle" in output("sinfo"))
        try:
            yield
        finally:
            output("scancel", "--me")
            wait_for(lambda: not jobs())
