"""What listens where. Whoever can talk to a scheduler or worker can run code, so both always require TLS keys."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from distributed import Security

# Dask would pause a worker near its memory limit, and wait for ever; blocks are small, and the queue has its own limit.
WORKER_ARGUMENTS = ["--nthreads", "1", "--memory-limit", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_KEY_SETTINGS = {"ca_file": "CA_FILE", "cert": "WORKER__CERT", "key": "WORKER__KEY"}


@contextmanager
def private_folder(parent: Path | None) -> Iterator[Path]:
    """A temporary folder for the keys and the jobs' own files."""
    folder = Path(tempfile.mkdtemp(prefix=".paleosweep-", dir=parent))
    try:
        yield folder
    finally:
        # Cancelled jobs still write here as they die, which would stop its removal. They do not know the new name.
        with suppress(OSError):
            folder = folder.rename(f"{folder}-over")
        shutil.rmtree(folder, ignore_errors=True)


def make_keys(folder: Path) -> Security:
    """Throwaway keys, with copies for the workers in this private folder."""
    security = Security.temporary()
    for name in _KEY_SETTINGS:
        path = folder / f"{name}.pem"
        path.touch(mode=0o600)
        path.write_text(security.get_tls_config_for_role("worker")[name])
    return security


def key_environment(folder: Path) -> dict[str, str]:
    """The variables that make a worker use those keys, and nothing else."""
    tls = {f"DASK_DISTRIBUTED__COMM__TLS__{key}": str(folder / f"{name}.pem") for name, key in _KEY_SETTINGS.items()}
    return {"DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True", **tls}


def scheduler_options(chosen: Mapping[str, Any], security: Security) -> dict[str, Any]:
    """A site's scheduler options, with TLS, and the dashboard on loopback unless they name a host for it."""
    host, _, port = str(chosen.get("dashboard_address") or 0).rpartition(":")
    safe = {"protocol": "tls", "security": security, "dashboard_address": f"{host or '127.0.0.1'}:{port}"}
    return {"port": 0, "dashboard": True, **chosen, **safe}
