"""Where the workflow's own files are: inside the package once installed, or else in the clone."""

from pathlib import Path

PACKAGE = Path(__file__).parent
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parents[1]
SNAKEFILE = WORKFLOW / "Snakefile"
CONFIG = WORKFLOW / "config.yaml"
SLURM_PROFILE = WORKFLOW / "envs" / "slurm"
REFERENCE = WORKFLOW / "results" / "reference"
# What `redescent init` writes and the other commands read, in the working directory.
OWN_CONFIG = Path("redescent.yaml")
