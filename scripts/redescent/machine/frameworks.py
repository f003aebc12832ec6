"""Whether the installed PyTorch or JAX can run on a GPU, found without importing either here."""

import importlib.metadata
import importlib.util
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from redescent import store
from redescent.machine import gpus
from redescent.store import atomic
from redescent.store.identity import digest


@dataclass(frozen=True)
class Framework:
    name: str
    # A small computation on a card. It fails too if the card or its driver is too old.
    trial: str
    remedy: str


FRAMEWORKS = {
    "torch": Framework(
        "PyTorch",
        "import torch; x = torch.ones(2, 2, device='cuda'); (x @ x).relu().sum().item()",
        "install a build of torch for your card and its driver, as pytorch.org lists them",
    ),
    "jax": Framework(
        "JAX",
        "import jax; x = jax.device_put(jax.numpy.ones((2, 2)), jax.devices('gpu')[0]); "
        "float((x @ x).sum())",
        'type: pip install "jax[cuda13]==0.10.2", or cuda12 for an older driver',
    ),
}


def is_built_for_cuda(package: str) -> bool:
    """All that can be known on a machine without a card, such as a cluster's login node."""
    if package == "jax":
        return any(importlib.util.find_spec(f"jax_cuda{n}_plugin") for n in (12, 13))
    spec = importlib.util.find_spec(package)
    return bool(spec and spec.origin and any(Path(spec.origin).parent.glob("lib/*torch_cuda*")))


def runs_on_this_card(package: str) -> bool:
    """The trial takes some seconds, so its success is remembered."""
    setup = [
        sys.executable,
        importlib.metadata.version(package),
        os.uname().nodename,
        gpus.visible(),
    ]
    passed = store.CACHE / "cards" / digest([package, *setup])
    if not passed.exists():
        command = [sys.executable, "-c", FRAMEWORKS[package].trial]
        environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        with suppress(subprocess.SubprocessError):
            subprocess.run(command, capture_output=True, check=True, env=environment, timeout=120)
            atomic.write(passed, "")
    return passed.exists()
