"""When, where and with which code a run was trained."""

import importlib.metadata
import platform
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from functools import cache

from redescent import __version__, bundle
from redescent.tasks.trainer import Trainer


@cache
def _commit() -> str:
    clone = bundle.WORKFLOW
    if not (clone / ".git").exists() or not shutil.which("git"):
        return "unknown"
    describe = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--abbrev=12"]
    answer = subprocess.run(describe, cwd=clone, capture_output=True, text=True, check=False)
    return answer.stdout.strip() or "unknown"


def provenance_of(trainer: Trainer) -> dict[str, str]:
    libraries = [
        name for name in ("numpy", "torch", "jax", "netket", "optax") if name in sys.modules
    ]
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": _commit(),
        "device": trainer.device_name,
        "python": platform.python_version(),
        "redescent": __version__,
        **{name: importlib.metadata.version(name) for name in libraries},
    }
