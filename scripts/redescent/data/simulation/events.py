"""One-lepton events in the layout of the Wh1Lbb open data, one ROOT file per process."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import uproot

from redescent.data.simulation import kinematics
from redescent.data.simulation.collisions import JET_RADIUS, cluster, collisions
from redescent.data.simulation.kinematics import Floats, Momentum

NOMINAL_TREE = "CollectionTree_PFlow_"
ABSENT = -99.0
OBJECTS = ("l1", "met", "b1", "b2", "j1", "j2", "j3")

# The chance of each b-tag bin, 1 to 5, by the jet's flavour. Bin 3 and above is tagged.
TAG_BINS = {
    5: np.array([0.15, 0.08, 0.07, 0.10, 0.60]),
    4: np.array([0.65, 0.17, 0.08, 0.07, 0.03]),
    0: np.array([0.970, 0.022, 0.005, 0.002, 0.001]),
}

_W_TO_LEPTONS = ("24:onMode = off", "24:onIfAny = 11 13")
_HIGGS_TO_BB = ("25:onMode = off", "25:onIfAny = 5")
# No branch holds the lepton's charge, so the W+ may always be the one that gives it.
_W_PLUS_TO_LEPTONS = ("24:onMode = 3", "24:onIfAny = 11 13")


@dataclass(frozen=True)
class Process:
    n_events: int
    commands: tuple[str, ...]


PROCESSES = {
    "Signal": Process(
        4000,
        (
            "SUSY:qqbar2chi+-chi0 = on",
            "SUSY:idA = 1000024",
            "SUSY:idB = 1000023",
            f"SLHA:file = {Path(__file__).with_name('chargino.slha')}",
            "SLHA:verbose = 0",
            *_W_TO_LEPTONS,
            *_HIGGS_TO_BB,
        ),
    ),
    "ttbar": Process(20000, ("Top:gg2ttbar = on", "Top:qqbar2ttbar = on", *_W_PLUS_TO_LEPTONS)),
    "st": Process(3000, ("Top:qq2tq(t:W) = on", "Top:ffbar2tqbar(s:W) = on", *_W_TO_LEPTONS)),
    "W": Process(
        7000,
        (
            "WeakBosonAndParton:qqbar2Wg = on",
            "WeakBosonAndParton:qg2Wq = on",
            "PhaseSpace:pTHatMin = 50",
            *_W_TO_LEPTONS,
        ),
    ),
    "WW": Process(1500, ("WeakDoubleBoson:ffbar2WW = on", *_W_PLUS_TO_LEPTONS)),
    "ZW": Process(
        1500,
        ("WeakDoubleBoson:ffbar2ZW = on", "23:onMode = off", "23:onIfAny = 4 5", *_W_TO_LEPTONS),
    ),
    "Higgs": Process(1500, ("HiggsSM:ffbar2HW = on", *_W_TO_LEPTONS, *_HIGGS_TO_BB)),
    "ttH": Process(
        1500, ("HiggsSM:gg2Httbar = on", "HiggsSM:qqbar2Httbar = on", *_W_PLUS_TO_LEPTONS)
    ),
}


def _flavour(jet: Any, heavy_quarks: list[Any]) -> int:
    inside = [
        quark.idAbs()
        for quark in heavy_quarks
        if np.hypot(quark.eta() - jet.eta(), kinematics.delta_phi(quark.phi(), jet.phi()))
        < JET_RADIUS
    ]
    return int(max(inside, default=0))


def _tag_two(flavours: list[int], rng: np.random.Generator) -> list[int]:
    """B-tag bins, given that exactly two jets are tagged.

    Drawing until that happens would lose all but one W+jets event in thousands. The price is too
    many events without b quarks.
    """
    chances = np.array([TAG_BINS[flavour] for flavour in flavours])
    tagged = np.ones(len(flavours), dtype=bool)
    if len(flavours) == 3:
        odds_untagged = chances[:, :2].sum(axis=1) / chances[:, 2:].sum(axis=1)
        tagged[rng.choice(3, p=odds_untagged / odds_untagged.sum())] = False
    allowed = chances * (tagged[:, None] == (np.arange(1, 6) >= 3))
    return [1 + int(rng.choice(5, p=bins / bins.sum())) for bins in allowed]


def _reconstruct(event: Any, rng: np.random.Generator) -> Floats | None:
    """(pT, eta, phi, mass, tag bin) of each of OBJECTS, or None if the event is not selected."""
    final = [p for p in event.particles() if p.isFinal() and p.isVisible()]
    leptons = [p for p in final if p.idAbs() in (11, 13) and p.pT() > 7 and abs(p.eta()) < 2.5]
    if len(leptons) != 1 or leptons[0].pT() < 27:
        return None
    lepton = leptons[0]
    hadronic = [p for p in final if p is not lepton and abs(p.eta()) < 4.9]
    missing = rng.normal(0, 10, 2) - [lepton.px(), lepton.py()]
    jets = []
    for jet in cluster(hadronic, min_pt=0):
        response = rng.normal(1, np.hypot(0.05, 0.8 / np.sqrt(jet.pt()))) if jet.pt() > 10 else 1
        missing -= response * np.array([jet.px(), jet.py()])
        if response * jet.pt() > 30 and abs(jet.eta()) < 2.8:
            jets.append((response * jet.pt(), response * max(jet.m(), 0), jet))
    if len(jets) not in (2, 3) or np.hypot(*missing) < 50:
        return None

    jets.sort(key=lambda measured: -measured[0])
    heavy_quarks = [p for p in hadronic if p.idAbs() in (4, 5) and p.pT() > 5]
    bins = _tag_two([_flavour(jet, heavy_quarks) for *_, jet in jets], rng)
    rows: list[Any] = [
        (pt, jet.eta(), jet.phi_std(), mass, tag)
        for (pt, mass, jet), tag in zip(jets, bins, strict=True)
    ]
    b1, b2 = (row for row in rows if row[4] >= 3)
    if not 50 < (Momentum.polar(*b1[:4]) + Momentum.polar(*b2[:4])).mass < 200:
        return None
    l1 = (lepton.pT() * rng.normal(1, 0.02), lepton.eta(), lepton.phi(), 0, 0)
    met = (np.hypot(*missing), 0, np.arctan2(missing[1], missing[0]), 0, 0)
    return np.array([l1, met, b1, b2, *rows, *[(ABSENT,) * 5] * (3 - len(rows))])


def _selected(process: Process, seed: int) -> Iterator[Floats]:
    rng = np.random.default_rng(seed)
    partons_only = ("PartonLevel:MPI = off", "HadronLevel:all = off")
    for event in collisions([*partons_only, *process.commands], seed):
        if (objects := _reconstruct(event, rng)) is not None:
            yield objects


def _branches(events: Floats) -> dict[str, Floats]:
    measured = dict(zip(OBJECTS, events.transpose(1, 2, 0), strict=True))
    l1, met, b1, b2 = (Momentum.polar(*measured[name][:4]) for name in OBJECTS[:4])
    scalar_sum = l1.pt + sum(np.maximum(measured[jet][0], 0) for jet in ("j1", "j2", "j3"))
    branches = {
        "m_CTcorr": kinematics.contransverse_mass(b1, b2),
        "ETMiss": met.pt,
        "ETMissPhi": met.phi,
        "metsig_New": met.pt / np.sqrt(scalar_sum),
        "m_T": kinematics.transverse_mass(l1, met.px, met.py),
        "m_bb": (b1 + b2).mass,
        "m_b1l": (b1 + l1).mass,
        "m_b2l": (b2 + l1).mass,
        "amT2": np.minimum(
            kinematics.asymmetric_mt2(b1 + l1, b2, met), kinematics.asymmetric_mt2(b2 + l1, b1, met)
        ),
        "dRb1b2": kinematics.delta_r(b1, b2),
        "dRL1b1": kinematics.delta_r(l1, b1),
        "dRL1b2": kinematics.delta_r(l1, b2),
    }
    for name, (pt, eta, phi, _, tag) in measured.items():
        if name != "met":
            branches |= {f"pT{name}": pt, f"eta{name}": eta, f"phi{name}": phi}
        if name[0] in "bj":
            branches[f"{name}_quantile"] = tag
    return branches


def _fill(file: Any, tree: str, events: Floats, sample_id: int) -> None:
    # Half precision, stored as the real files' float32, compresses to half the size.
    branches: dict[str, Any] = {
        name: values.astype(np.float16).astype(np.float32)
        for name, values in _branches(events).items()
    }
    # As in the real files, these two give the class away.
    branches["mcID"] = np.full(len(events), sample_id, dtype=np.int32)
    branches["eventNumber"] = sample_id * 10**6 + np.arange(len(events))
    file.mktree(tree, {name: values.dtype for name, values in branches.items()}).extend(branches)


def write_events(path: Path, name: str, seed: int, fraction: float = 1.0) -> None:
    process, sample_id = PROCESSES[name], 1 + list(PROCESSES).index(name)
    stream = _selected(process, 100 * seed + sample_id)
    events = np.array(list(islice(stream, round(fraction * process.n_events))))
    shifted = events[:100].copy()
    jet_pt = shifted[:, 2:, 0]
    jet_pt[jet_pt != ABSENT] *= 1.03
    with uproot.recreate(path, compression=uproot.LZMA(9)) as file:
        _fill(file, NOMINAL_TREE + "JET_JES__1up", shifted, sample_id)
        _fill(file, NOMINAL_TREE, events, sample_id)
        file["h_ETMiss"] = np.histogram(events[:, 1, 0], bins=20, range=(0, 500))
