"""A whole task in one file: a least-norm linear fit, which peaks at as many features as points.

It shares no metric, setting or axis with the bundled tasks, except the width.
"""

from typing import Literal

import numpy as np

from redescent.fields import Count
from redescent.machine.cost import Work
from redescent.tasks.base import STEP, WIDTH, ComputedData, Quantity, Settings, Task
from redescent.tasks.panels import FinalPanel, Landmark, Line
from redescent.tasks.registry import TASKS
from redescent.tasks.trainer import final_row


class Toy(Settings):
    task: Literal["toy"] = "toy"
    points: Count = 20


class ToyTrainer:
    device_name, steps, evaluations = "cpu", 1, 1

    def __init__(self, settings, seed, device):
        rng = np.random.default_rng(seed)
        self.n_params, self.train_counts = settings.width, [settings.points]
        self.truth = np.zeros(settings.width)
        self.truth[0] = 1
        self.inputs = rng.normal(size=(settings.points, settings.width))
        self.answers = self.inputs @ self.truth + rng.normal(size=settings.points)
        self.fitted = np.zeros(settings.width)

    def advance(self, start, stop):
        self.fitted = np.linalg.lstsq(self.inputs, self.answers)[0]

    def evaluate(self, step):
        return {"risk": float(np.sum((self.fitted - self.truth) ** 2))}

    def summarise(self, curves):
        return "ok", final_row(curves)

    def state(self):
        return {"fitted": self.fitted}

    def restore(self, state):
        self.fitted = state["fitted"]


def work(settings, data):
    costs = {"flop_per_step": 1, "flop_of_all_evaluations": 0, "n_bytes": 0}
    return Work(n_params=settings.width, steps=1, overhead={"cpu": 0}, **costs)


def figure_row(runs):
    landmark = Landmark(runs[0]["points"], "as many features as points")
    return [FinalPanel([Line("risk", "blue", marker="o")], landmarks=[landmark])]


TASKS["toy"] = Task(
    settings=Toy,
    revision=1,
    data=ComputedData("random numbers"),
    trainer="toy_task:ToyTrainer",
    environment="jax",
    work=work,
    metrics=(Quantity("risk", "excess risk"),),
    judged=("risk",),
    axes=(WIDTH, Quantity("points", "number of points")),
    time=STEP,
    is_judged_over_time=False,
    interpolation=None,
    has_stalled=lambda run, first: False,
    figure_row=figure_row,
)
