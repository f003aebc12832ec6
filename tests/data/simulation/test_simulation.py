import h5py
import numpy as np
import pytest
import uproot
from scipy.optimize import minimize

from redescent.data.simulation import kinematics
from redescent.data.simulation.kinematics import Momentum
from redescent.data.sources import BUNDLED_FOLDER

TREE = "CollectionTree_PFlow_"


def test_the_files_are_small_and_as_awkward_as_the_real_ones():
    assert sum(path.stat().st_size for path in BUNDLED_FOLDER.iterdir()) < 10e6
    with h5py.File(BUNDLED_FOLDER / "jets.h5") as file:
        tracks = file["tracks"][:]
    valid = tracks["valid"]
    assert (tracks.shape[1], tracks["d0"].dtype) == (40, np.float16)
    assert np.isnan(tracks["pt"][~valid]).all()
    assert (~valid.any(axis=1)).any()
    assert (~valid[:, 0] & valid[:, 1]).any()
    with uproot.open(BUNDLED_FOLDER / "Signal.root") as file:
        assert set(file.keys(cycle=False)) == {TREE, TREE + "JET_JES__1up", "h_ETMiss"}
        assert -99 in file[TREE]["pTj3"].array(library="np")
        assert "mcID" in file[TREE]


@pytest.mark.parametrize(("process", "mass"), [("Signal", 125), ("Higgs", 125), ("ZW", 91)])
def test_the_tagged_jets_show_their_resonance(process, mass):
    with uproot.open(BUNDLED_FOLDER / f"{process}.root") as file:
        assert np.median(file[TREE]["m_bb"].array(library="np")) == pytest.approx(mass, rel=0.1)


def test_amt2_is_the_minimum_that_scipy_finds():
    rng = np.random.default_rng(0)
    for _ in range(5):
        seen, lone, missing = (
            Momentum.polar(*rng.uniform([30, -2, -3, 0], [200, 2, 3, mass])[:, None])
            for mass in (120, 15, 0)
        )

        def larger(p, seen=seen, lone=lone, missing=missing):
            first = kinematics.transverse_mass(seen, *p)
            second = kinematics.transverse_mass(lone, missing.px - p[0], missing.py - p[1], 80.4)
            return max(first[0], second[0])

        best = min(minimize(larger, p, method="Nelder-Mead").fun for p in rng.normal(0, 99, (4, 2)))
        assert kinematics.asymmetric_mt2(seen, lone, missing)[0] == pytest.approx(best, rel=0.01)


def test_the_generator_makes_the_bundled_files(workdir):
    pytest.importorskip("pythia8mc", reason="the `simulation` extra is not installed")
    from redescent.data.simulation.events import write_events
    from redescent.data.simulation.jets import write_jets

    write_events(workdir / "Signal.root", "Signal", seed=1, fraction=0.005)
    write_jets(workdir / "jets.h5", seed=1, fraction=0.002)
    found = []
    for folder in (workdir, BUNDLED_FOLDER):
        with uproot.open(folder / "Signal.root") as events, h5py.File(folder / "jets.h5") as jets:
            found.append([events[TREE]["m_T"].array(library="np")[:20], jets["jets"][:20]["pt"]])
    np.testing.assert_allclose(*found, rtol=1e-3)
