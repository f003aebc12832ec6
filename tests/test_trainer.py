import math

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
