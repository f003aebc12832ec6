"""Which runs the reference results hold. Planning reads this, so it needs no table library."""

import json
from pathlib import Path

from redescent import bundle, store

STUDY_FILE, ORIGIN_FILE = "study.json", "origin.json"


def reference_runs() -> dict[str, Path]:
    """The folder of each run's tables: in the working directory, or else among the bundled ones."""
    return {
        run: path.parent
        for root in (bundle.REFERENCE, store.REFERENCE)
        for path in sorted(root.glob(f"*/tables/*/{STUDY_FILE}"))
        for run in json.loads(path.read_bytes())["runs"]
    }
