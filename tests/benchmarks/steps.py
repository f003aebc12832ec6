"""Times training beside its peers, on one thread, and prints Markdown tables.

python tests/benchmarks/steps.py [--device cuda] [WORD ...]

Each word selects the cases whose names hold it, such as "mlp", "dense 3x3, sr" or "job".
"""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

from redescent.machine import THREAD_VARIABLES


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()

    def wanted(name):
        name = name.lower().replace("×", "x")
        return not options.words or any(word.lower() in name for word in options.words)

    # The frameworks read these when they are imported.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    sys.path.append(str(Path(__file__).parents[1] / "support"))
    import steps_hep
    import steps_jobs
    import steps_nqs
    from steps_timing import print_table

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for part in (steps_nqs, steps_hep, steps_jobs):
            print_table(part.rows(wanted, options.device))


if __name__ == "__main__":
    main()
