"""What a whole process costs."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

# Unlike ru_maxrss, this peak leaves out what a parent's memory adds to its child's.
PRINT_STATUS = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure(code, *arguments):
    started, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-c", PRINT_STATUS + code, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=False)
    if output.returncode:
        sys.exit(output.stderr)
    peak_mb = int(output.stdout.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - cpu_before, peak_mb)
