"""How the compilers are set up in a process that runs kernels."""

import os
from pathlib import Path

# Compile each loop as one native function, rather than dispatching every operation of every step: three times as fast.
_XLA_CPU_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000000,xla_cpu_disable_loop_unrolling="
)


def _compilation_cache() -> Path | None:
    """A folder that only this user can write to, as its entries are code."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "paleosweep"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    found = folder.stat()
    return folder if found.st_uid == os.getuid() and not found.st_mode & 0o022 else None


def _xla_flags() -> str:
    """The user's own come last, and so prevail."""
    flags = os.environ.get("XLA_FLAGS", "")
    return flags if _XLA_CPU_FLAGS in flags else f"{_XLA_CPU_FLAGS} {flags}"


def compile_loops_whole() -> None:
    """XLA takes this setting from the environment alone, when the process first computes."""
    if os.environ.get("JAX_PLATFORMS") != "cuda":
        os.environ["XLA_FLAGS"] = _xla_flags()


def jax_environment(gpu: int | None = None) -> dict[str, str]:
    """Variables that, set before JAX loads, give it one CPU thread or this one of the visible GPUs."""
    environment = {"PJRT_NPROC": "1", "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0"}
    if gpu is None:
        environment |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": _xla_flags()}
    else:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        device = visible[gpu % len(visible)] if visible[0] else str(gpu)
        environment |= {"JAX_PLATFORMS": "cuda", "CUDA_VISIBLE_DEVICES": device}
    if cache := _compilation_cache():
        environment |= {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    return environment


def use_jax_here() -> None:
    """For commands that are over in seconds, and so start no cluster."""
    os.environ.update(jax_environment())
