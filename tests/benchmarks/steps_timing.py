"""Interleaved timing, so that a machine's changing load falls on all contestants alike."""

import itertools
import statistics
import time

ROUNDS = 5
SECONDS_PER_TURN = 0.25
# A contestant that has used this much time takes no more turns.
SECONDS_PER_CONTESTANT = 6


def _seconds(take_steps, n_steps):
    started = time.perf_counter()
    take_steps(n_steps)
    return time.perf_counter() - started


def race(contestants):
    """The median seconds per step of functions that take `n` steps and wait for their end."""
    n_steps, turns = {}, {name: [] for name in contestants}
    for name, take_steps in contestants.items():
        # The second call may compile too, as its inputs are the first one's outputs.
        take_steps(1)
        take_steps(1)
        n = 1
        while (seconds := _seconds(take_steps, n)) < SECONDS_PER_TURN / 4:
            n *= 4
        n_steps[name] = max(1, round(n * SECONDS_PER_TURN / seconds))
    for _, name in itertools.product(range(ROUNDS), contestants):
        if sum(turns[name]) < SECONDS_PER_CONTESTANT:
            turns[name].append(_seconds(contestants[name], n_steps[name]))
    return {name: statistics.median(turns[name]) / n_steps[name] for name in contestants}


def stepper(trainer):
    """A contestant that goes on from where it was."""
    step = 0

    def take_steps(n):
        nonlocal step
        trainer.advance(step, step + n)
        step += n

    return take_steps


def milliseconds(seconds):
    return f"{float(f'{1e3 * seconds:.3g}'):,g}"


def times(ratio):
    return f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.1f}×" if ratio >= 2 else f"{ratio:.2f}×"


def print_table(rows):
    """Prints each row, a dictionary by column, as soon as it is measured."""
    for number, row in enumerate(rows):
        if number == 0:
            print("\n| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)
