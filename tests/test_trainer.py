import math
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from redescent.trainer import evaluation_steps, fit


@given(st.integers(1, 10**9), st.integers(1, 200))
def test_evaluations_rise_to_the_last_step(steps, evaluations):
    grid = evaluation_steps(steps, evaluations)
    assert grid == sorted(set(grid))
    assert (grid[0] >= 1, grid[-1], len(grid) <= evaluations) == (True, steps, True)


def test_a_run_stops_where_it_diverges():
    class Exploding:
        step = 0

        def advance(self, start, stop):
            assert start == self.step
            self.step = stop

        def evaluate(self, step):
            return {"loss": 1.0 if step < 100 else math.inf}

    trainer = Exploding()
    outcome = fit(trainer, steps=1000, evaluations=4)
    assert (outcome.status, outcome.metrics, trainer.step) == ("diverged", {}, 100)
    assert [row["step"] for row in outcome.curves] == [1, 10, 100]


def test_the_time_of_evaluations_and_of_the_summary_is_told_apart(monkeypatch):
    class Timed:
        clock = 0

        def advance(self, start, stop):
            self.clock += stop - start

        def evaluate(self, step):
            self.clock += 2
            return {}

        def summarise(self, curves):
            self.clock += 5
            return "ok", {}

    trainer = Timed()
    monkeypatch.setattr(
        "redescent.trainer.time", SimpleNamespace(perf_counter=lambda: trainer.clock)
    )
    outcome = fit(trainer, steps=100, evaluations=3)
    assert (outcome.seconds, outcome.scoring_seconds) == (111, 11)
