"""The computer that a job runs on: its GPUs, Slurm, and how fast it is."""

from typing import Literal

# A job is told its processor. A config may also leave the choice to the planner.
Processor = Literal["cpu", "cuda"]
Device = Literal["auto", Processor]
# Libraries read their number of threads from these when they are imported.
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC")
