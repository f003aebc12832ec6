"""Make the bundled simulation: python -m redescent.data.simulation FOLDER."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from redescent.data.simulation.events import PROCESSES, write_events
from redescent.data.simulation.jets import write_jets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="1 or more; the bundled files have 1")
    parser.add_argument("--fraction", type=float, default=1.0, help="of the bundled files' size")
    options = parser.parse_args()
    folder, size = options.folder, (options.seed, options.fraction)
    folder.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(write_jets, folder / "jets.h5", *size)]
        jobs += [
            pool.submit(write_events, folder / f"{name}.root", name, *size) for name in PROCESSES
        ]
        for job in jobs:
            job.result()


if __name__ == "__main__":
    main()
