"""Sets JAX up for a job: its precision, its device, its threads and how it compiles."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import TypeVar, cast

import jax
from jax import Array
from jax.experimental.xla_metadata import set_xla_metadata

from redescent import store
from redescent.errors import InputError
from redescent.machine import Processor

CPU_OPTIONS = {
    # Where a CPU has AVX-512, XLA leaves it unused unless asked.
    "xla_cpu_prefer_vector_width": 512,
    # Without this, a loop copies the weights in each step before it updates them.
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # This saves a fifth of the time to compile, and the code is no slower.
    "xla_backend_optimization_level": 1,
}
# These halve the time to compile. A step with a table is up to 30% slower, and others far more.
QUICK_OPTIONS = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}

Result = TypeVar("Result")


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def compiled(
    *static_argnums: int, quickly: bool = False
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """`jax.jit` with the options for the device, which is not known before the first call."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        @cache
        def jitted() -> Callable[..., Result]:
            options = CPU_OPTIONS | (QUICK_OPTIONS if quickly else {}) if on_cpu() else None
            return jax.jit(function, static_argnums=static_argnums, compiler_options=options)

        return wraps(function)(lambda *args, **kwargs: jitted()(*args, **kwargs))

    return decorate


def in_one_kernel(function: Callable[[], Array]) -> Array:
    """`function()`, which on a CPU becomes one piece of machine code with all of its loops.

    XLA otherwise calls each operation in each turn of a loop apart, and that takes longer than a
    small operation does. The kernel must hold no matrix product, as those are calls to a library.
    """
    if not on_cpu():
        return function()
    marked = set_xla_metadata(jax.jit(function)(), xla_cpu_small_call="true", inlineable="false")  # type: ignore[no-untyped-call]
    return cast(Array, marked)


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
