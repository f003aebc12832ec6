"""Users' Hamiltonians, samplers and models, against NetKet's own exact results."""

import re
import sys
from pathlib import Path

import netket as nk
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from studies import checked_plan, trained

from redescent.analysis.tables import Tables
from redescent.analysis.verdicts import judge_curves
from redescent.errors import InputError
from redescent.figures.study import study_figure
from redescent.tasks.nqs.systems.exact import ground_space
from redescent.tasks.nqs.vmc import own_trainer
from redescent.training import checkpoint
from redescent.training.job import make_trainer
from redescent.training.loop import History

SOURCE = """
import flax.linen as nn
import netket as nk
from flax import nnx

def heisenberg(sites=6, signs=False):
    hilbert = nk.hilbert.Spin(1 / 2, sites, total_sz=0)
    return nk.operator.Heisenberg(hilbert, nk.graph.Chain(sites), sign_rule=not signs)

def ising(sites=5, h=1.0):
    hilbert = nk.hilbert.Spin(1 / 2, sites)
    return nk.operator.Ising(hilbert, nk.graph.Chain(sites), h=h, J=-1.0)

def rotated():
    hilbert, spin = nk.hilbert.Spin(1 / 2, 4), nk.operator.spin
    z = [spin.sigmaz(hilbert, i) for i in range(4)]
    return sum(2 * spin.sigmay(hilbert, i) - z[i - 1] @ z[i] for i in range(4))

def leaving():
    return nk.operator.Ising(nk.hilbert.Spin(1 / 2, 6, total_sz=0), nk.graph.Chain(6), h=1.0)

def raising():
    return nk.operator.spin.sigmap(nk.hilbert.Spin(1 / 2, 2), 0)

def matrix():
    return heisenberg().to_dense()

def local(hilbert):
    return nk.sampler.MetropolisLocal(hilbert)

def other(hilbert):
    return nk.sampler.MetropolisLocal(nk.hilbert.Spin(1 / 2, 3))

def rbm(width, hilbert, dtype="float64"):
    return nk.models.RBM(alpha=width / hilbert.size, param_dtype=dtype)

def wide(width, hilbert):
    return nn.Dense(width)

def broken(width, hilbert):
    return 1 / 0

class Layer(nnx.Module):
    def __init__(self, width, hilbert, rngs):
        self.linear = nnx.Linear(hilbert.size, width, param_dtype=float, rngs=rngs)

    def __call__(self, spins):
        return nk.nn.activation.log_cosh(self.linear(spins)).sum(-1)

def unseeded(width, hilbert):
    return Layer(width, hilbert, nnx.Rngs(0))
"""
STUDY = {"task": "vmc", "hamiltonian": "own:heisenberg", "model": "own:rbm", "width": 6}
STUDY |= {"samples": 256, "steps": 100, "evaluations": 3}


@pytest.fixture(autouse=True)
def source(workdir, monkeypatch):
    monkeypatch.syspath_prepend(workdir)
    monkeypatch.delitem(sys.modules, "own", raising=False)
    Path("own.py").write_text(SOURCE)


@pytest.mark.slow
def test_a_complex_state_is_scored_as_netket_does_and_resumes_exactly(monkeypatch):
    # The manual's example and the contract of tasks have the exact solver.
    monkeypatch.setattr("redescent.tasks.nqs.vmc.netket_engine.MOST_SOLVED_EXACTLY", 0)
    study = STUDY | {"hamiltonian": "own:rotated", "model_args": {"dtype": "complex128"}}
    (run,) = checked_plan(study).jobs[0].runs
    whole, first, second = (make_trainer(run, "cpu") for _ in range(3))
    whole.advance(0, 100)
    first.advance(0, 7)
    first.summarise([first.evaluate(7)])
    checkpoint.save("run", first, History(step=7))
    second.advance(checkpoint.resume("run", second).step, 100)
    np.testing.assert_equal(dict(second.state()), dict(whole.state()))

    state, operator, found = whole.engine.state, whole.engine.operator, whole.evaluate(100)
    summed = nk.vqs.FullSumState(state.hilbert, state.model, variables=state.variables)
    (energy,), exact = nk.exact.lanczos_ed(operator, compute_eigenvectors=True)
    stats, overlap = summed.expect(operator), abs(np.vdot(exact, summed.to_array()))
    expected = stats.mean.real, stats.variance, 1 - stats.mean.real / energy, 1 - overlap**2
    assert tuple(found.values()) == pytest.approx(np.array(expected), rel=1e-5, abs=1e-11)
    assert found["relative_error"] < 2e-3


@pytest.mark.slow
def test_a_large_system_is_judged_by_its_variance_and_a_small_one_exactly(monkeypatch):
    study = {**STUDY, "hamiltonian": "own:ising", "model": None, "optimizer": "adam", "width": 4}
    study |= {"hamiltonian_args": {"h": ["5e-1", 2]}, "learning_rate": 0.01}
    exact = trained(study).runs
    assert list(exact.hamiltonian_args) == ['{"h": 0.5}', '{"h": 2}']
    # The same runs, as if they were too large. The evaluations make them runs of their own.
    monkeypatch.setattr(own_trainer, "MAX_SUMMED_BITS", 3)
    tables = trained(study | {"evaluations": 2})
    sampled = tables.runs
    assert (abs(sampled.energy - exact.energy) < 4 * sampled.mc_energy_error).all()
    np.testing.assert_allclose(sampled.energy_variance, exact.energy_variance, rtol=0.35)
    assert (set(sampled.status), sampled.relative_error.count()) == ({"ok"}, 0)
    assert study_figure([tables]).axes[0].get_ylabel() == "Variance of the energy"
    for runs, metric in ((exact, "relative_error"), (sampled, "energy_variance")):
        widths = pd.concat(runs.assign(width=width, run=sampled.run) for width in (1, 2, 3))
        joined = Tables(tables.study, widths, tables.curves)
        assert {c.y.name for c in judge_curves([joined], 0.1) if c.is_main} == {metric}


@pytest.mark.slow
def test_an_nnx_module_on_the_gauge_theory_has_the_weights_of_its_seed():
    study = {**STUDY, "hamiltonian": None, "lattice": 2, "model": "own:Layer", "seeds": 2}
    first, second = (make_trainer(job.runs[0], "cpu") for job in checked_plan(study).jobs)
    assert first.evaluate(0) != second.evaluate(0)
    (energy,), state = nk.exact.lanczos_ed(first.engine.operator, compute_eigenvectors=True)
    assert first.exact.score(state[:, 0])["infidelity"] < 1e-12
    assert first.exact.energy == pytest.approx(energy)
    checkpoint.save("run", first, History())
    checkpoint.resume("run", second)
    assert first.evaluate(0) == second.evaluate(0)


@pytest.mark.parametrize("dimension", [30, 700])
@pytest.mark.parametrize("lowest", [0, -3])
def test_all_degenerate_ground_states_are_found(dimension, lowest):
    energies = lowest + np.r_[0, 0, 0, np.linspace(0.3, 9, dimension - 3)]
    energy, states = ground_space(sparse.diags_array(energies.astype(complex)).tocsr())
    assert energy == pytest.approx(lowest, abs=1e-11)
    np.testing.assert_allclose((abs(states) ** 2).sum(axis=1), energies == lowest, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hamiltonian": "own:matrix"}, "It must return a NetKet operator."),
        ({"hamiltonian": "own:leaving"}, "leads out of its space"),
        ({"hamiltonian": "own:raising"}, "is not Hermitian"),
        ({"hamiltonian_args": {"n": 4}}, "cannot be called as heisenberg(n=...)"),
        ({"hamiltonian_args": {"signs": True}, "model": None}, "Give a complex `model`"),
        ({"sampler": "own:local"}, "breaks the constraint"),
        ({"sampler": "own:other"}, "It must sample Spin"),
        ({"model": "own:wide"}, "gives the shape (37, 6) for 37 configurations"),
        ({"model": "own:broken"}, "ZeroDivisionError"),
        ({"model": "own:unseeded"}, "a further argument `rngs`"),
    ],
)
def test_a_mistake_is_reported_before_training_with_its_file(change, message):
    with pytest.raises(InputError, match=re.escape(message)) as failure:
        checked_plan(STUDY | change)
    assert "own.py'" in str(failure.value)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hamiltonian": "own:heisenburg"}, "Did you mean 'heisenberg'"),
        ({"hamiltonian_args": 10}, "should name arguments"),
        ({"hamiltonian_args": {"sites": []}}, "make 0 combinations"),
        ({"hamiltonian": None, "model": None, "sampler": "own:local"}, "`sampler` is for"),
        ({"figure": "nqs_3x3"}, "cannot show a `hamiltonian` of yours"),
        ({"metric": "variance"}, "Did you mean 'energy_variance'"),
    ],
)
def test_planning_refuses(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checked_plan(STUDY | change)


def test_arguments_are_swept_and_name_the_runs(monkeypatch):
    monkeypatch.setattr("studies.try_out", list)

    def runs(**given):
        return checked_plan(STUDY | given).tables["s"].runs

    swept = runs(hamiltonian_args={"sites": [4, 6], "signs": False}, lattice=[2, 3])
    assert swept == runs(hamiltonian_args=[{"signs": False, "sites": n} for n in (4, 6)])
    assert len({*swept, *runs(), *runs(model_args={"dtype": "complex128"})}) == 4
    assert runs(model_args={}) == runs()
    before = runs()
    Path("own.py").write_text(f"{SOURCE}\nCHANGED = True")
    assert runs() != before
