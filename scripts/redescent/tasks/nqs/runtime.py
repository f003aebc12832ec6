"""Sets JAX up for a job: its precision, its device, its threads and its store of compilations."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax

from redescent import store
from redescent.errors import InputError
from redescent.machine import Processor

# Where a CPU has AVX-512, XLA leaves it unused unless asked.
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def _set(name: str, value: object) -> None:
    jax.config.update(name, value)  # type: ignore[no-untyped-call]


def _limit_the_compiler(n_threads: int) -> None:
    """XLA starts a compiling thread for each core that it sees on first use, whatever it is told.

    So the process is pinned to fewer cores for a first compilation. New threads inherit that, and
    all are unpinned afterwards.
    """
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:n_threads])
    try:
        jax.jit(lambda x: x + 1)(0)
    finally:
        for thread in Path("/proc/self/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), cores)


@cache
def start_jax(device: Processor) -> str:
    """Set JAX up for this process, and name the device that it will use."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    _set("jax_enable_x64", True)
    _set("jax_compilation_cache_dir", str((store.CACHE / "jax").resolve()))
    if device == "cpu":
        _set("jax_platforms", "cpu")
    if device == "cuda" and jax.default_backend() != "gpu":
        raise InputError(
            "device: JAX finds no GPU. Install `jax[cuda13]` or `jax[cuda12]`, "
            "or set `device: cpu`."
        )
    if "PJRT_NPROC" in os.environ and hasattr(os, "sched_setaffinity"):
        _limit_the_compiler(int(os.environ["PJRT_NPROC"]))
    # Set last, so that the first compilation above is not taken from the cache.
    _set("jax_persistent_cache_min_compile_time_secs", 0)
    return str(jax.devices()[0].device_kind)
