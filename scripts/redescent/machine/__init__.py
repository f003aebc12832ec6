"""The computer that a job runs on: its GPUs, Slurm, and how fast it is."""

from typing import Literal

# A job is told its processor. A config may also leave the choice to the planner.
Processor = Literal["cpu", "cuda"]
Device = Literal["auto", Processor]
