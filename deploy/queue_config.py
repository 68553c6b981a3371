"""Read and check a dask-jobqueue YAML file."""

import difflib
import re
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
import yaml
from dask.utils import parse_bytes

from .errors import InputError

# Importing dask-jobqueue makes Ctrl-C exit with status 0, as if the run had succeeded.
_on_interrupt = signal.getsignal(signal.SIGINT)
import dask_jobqueue  # noqa: E402

if signal.getsignal(signal.SIGINT) is not _on_interrupt:
    signal.signal(signal.SIGINT, _on_interrupt)

JOB_CLASSES = {
    cluster.job_cls.config_name: cluster.job_cls
    for cluster in vars(dask_jobqueue).values()
    if hasattr(cluster, "job_cls")
}
_MEMORY_PER_WORKER = 10**9
_RENAMED = {
    "extra": "worker-extra-args",
    "env-extra": "job-script-prologue",
    "job-extra": "job-extra-directives",
    "header-skip": "job-directives-skip",
}
_LISTS = ("worker-extra-args", "job-script-prologue", "job-extra-directives", "job-directives-skip")
_GPU_REQUEST = re.compile(
    r"""(?: --gres[=\ ]\S*?gpu \b (?::[a-z][\w.-]*)? (?::(\d+))?     # SLURM, with or without a model and a number
          | (?:--gpus(?:-per-node|-per-task)?|-G)[=\ ] (?:[\w.-]+:)? (\d+)
          | (?:\bn?gpus?|request_gpus|-gpu\ \W?num) \W*=\W* (\d+)    # PBS, SGE, HTCondor and LSF
        )""",
    re.VERBOSE,
)


class _Loader(yaml.SafeLoader):
    """Keeps 12:00:00 as text, which YAML would read as the base-60 number 43200."""


_Loader.add_constructor(
    "tag:yaml.org,2002:int", lambda loader, node: node.value if ":" in node.value else loader.construct_yaml_int(node)
)


@dataclass(frozen=True)
class QueueConfig:
    """One scheduler's section, over the defaults of dask-jobqueue and of the site."""

    kind: str
    settings: dict[str, Any]
    walltime: int | None  # seconds
    gpus: int
    workers_per_job: int

    @property
    def scheduler_options(self) -> dict[str, Any]:
        options = {key.replace("-", "_"): value for key, value in self.settings["scheduler-options"].items()}
        return options if "host" in options else {"interface": self.settings["interface"], **options}


def walltime_seconds(kind: str, walltime: object) -> int | None:
    """Seconds in a walltime, as this scheduler reads it."""
    text = str(walltime).strip()
    if walltime is None or text.lower() in ("0", "infinite", "unlimited"):
        return None
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,3})", text)):
        raise ValueError(f"walltime {text!r} is not like '01:30:00'")
    days, fields = match[1], [int(field) for field in match[2].split(":")]
    if days or kind == "oar":
        units = [3600, 60, 1]
    elif kind == "lsf" or (kind == "slurm" and len(fields) == 1):
        units = [3600, 60][-len(fields) :]
    else:
        units = [86400, 3600, 60, 1][-len(fields) :]
    return int(days or 0) * 86400 + sum(field * unit for field, unit in zip(fields, units, strict=False))


def _section(document: Any) -> tuple[str, dict[str, Any]]:
    sections = document.get("jobqueue") if isinstance(document, dict) else None
    if not isinstance(sections, dict) or not all(isinstance(s, dict | None) for s in sections.values()):
        raise ValueError("it needs a section such as 'jobqueue: slurm: ...'")
    known = {kind: section or {} for kind, section in sections.items() if kind in JOB_CLASSES}
    # A copy of dask-jobqueue's template lists every scheduler, and only the one in use has its cores set.
    chosen = {kind: section for kind, section in known.items() if section.get("cores")} or known
    if len(chosen) != 1:
        found = ", ".join(map(str, chosen or sections))
        raise ValueError(f"it must set up exactly one of {', '.join(sorted(JOB_CLASSES))}, but has {found or 'none'}")
    return next(iter(chosen.items()))


def _settings(kind: str, section: dict[str, Any]) -> dict[str, Any]:
    defaults = {key.replace("_", "-"): value for key, value in dask.config.get(f"jobqueue.{kind}").items()}
    renamed = _RENAMED | ({"project": "account"} if "account" in defaults else {})
    settings = dict.fromkeys(_LISTS) | defaults
    for key, value in section.items():
        key = str(key).replace("_", "-")
        if key not in settings and key not in renamed:
            similar = "".join(f"; did you mean {match!r}?" for match in difflib.get_close_matches(key, settings, 1))
            raise ValueError(f"{key!r} is not a {kind} setting{similar}")
        if value is not None:
            settings[key] = value
    for old, new in renamed.items():
        settings[old], settings[new] = None, settings[new] or settings.get(old)
    for key in _LISTS:
        # dask-jobqueue would take a string a character at a time.
        value = settings[key] or ({} if (kind, key) == ("htcondor", "job-extra-directives") else [])
        settings[key] = value if isinstance(value, dict) else [*map(str, value if isinstance(value, list) else [value])]
    if not isinstance(settings["cores"], int) or settings["cores"] < 1:
        raise ValueError("'cores' must be a whole number of cores per job")
    if not isinstance(settings["memory"], str | int) or parse_bytes(settings["memory"]) < 10**8:
        raise ValueError("'memory' must be the memory per job, with its unit, such as 16GB")
    if not isinstance(settings["scheduler-options"], dict):
        raise ValueError("'scheduler-options' must be a mapping")
    spec = str(settings.get("resource-spec") or "")
    if kind in ("pbs", "moab") and spec and "mem=" not in spec + str(settings["job-extra-directives"]):
        # With a resource-spec, dask-jobqueue asks for no memory at all.
        joint = ":" if spec.startswith("select") else ","
        settings["resource-spec"] = f"{spec}{joint}mem={-(-parse_bytes(settings['memory']) // 2**20)}MB"
    return settings


def read_queue_config(path: Path) -> QueueConfig:
    try:
        kind, section = _section(yaml.load(path.read_bytes(), _Loader))
        settings = _settings(kind, section)
        walltime = walltime_seconds(kind, settings.get("walltime"))
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    directives = settings["job-extra-directives"]
    lines = [f"{key}={value}" for key, value in directives.items()] if isinstance(directives, dict) else directives
    request = _GPU_REQUEST.search("\n".join([*lines, str(settings.get("resource-spec"))]))
    gpus = int(next(filter(None, request.groups()), 1)) if request else 0
    # A worker computes on one thread, so the file's `processes` would only leave cores idle.
    by_memory = max(1, parse_bytes(settings["memory"]) // _MEMORY_PER_WORKER)
    return QueueConfig(kind, settings, walltime, gpus, gpus or min(settings["cores"], by_memory))
