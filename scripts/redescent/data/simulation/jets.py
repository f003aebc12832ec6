"""Jets of top quark pairs with their tracks, in the layout of the JetSet open data."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from redescent.data.simulation.collisions import JET_RADIUS, cluster, collisions
from redescent.data.simulation.kinematics import Floats, delta_phi

N_JETS = 20_000
SLOTS = 40
MEV = 1000.0

JET = np.dtype(
    [(name, "f4") for name in ("pt", "pt_btagJes", "ptFromTruthJet", "eta", "phi", "mass")]
    + [("matchedToTruthJet", "?"), ("eventNumber", "i8")]
)
_FLOAT32 = ("pt", "qOverP")
_FLOAT16 = ("ptfrac", "theta", "deta", "dphi", "d0", "z0SinTheta", "d0Uncertainty")
TRACK = np.dtype(
    [("valid", "?")]
    + [(name, "f4") for name in _FLOAT32]
    + [(name, "f2") for name in _FLOAT16]
    + [("numberOfPixelHits", "u1")]
)
COMMANDS = (
    "Top:gg2ttbar = on",
    "Top:qqbar2ttbar = on",
    "ParticleDecays:limitTau0 = on",
    "ParticleDecays:tau0Max = 10",
)


def _tracks(charged: Floats, jet: Any, jet_pt: float, rng: np.random.Generator) -> NDArray[np.void]:
    """The jet's slots, from rows of (pT, eta, phi, charge, x, y, z) in GeV and mm."""
    deta, dphi = charged[:, 1] - jet.eta(), delta_phi(charged[:, 2], jet.phi())
    found = (np.hypot(deta, dphi) < JET_RADIUS) & (rng.random(len(charged)) < 0.85)
    chosen = rng.permutation(np.flatnonzero(found))[:SLOTS]
    pt, eta, phi, charge, x, y, z = charged[chosen].T
    pt = pt * np.exp(rng.normal(0, np.hypot(0.015, 4e-4 * pt)))
    theta = 2 * np.arctan(np.exp(-eta))
    resolution = np.hypot(0.01, 0.07 / pt)
    z0 = z - (x * np.cos(phi) + y * np.sin(phi)) * np.sinh(eta)
    fields = {
        "valid": True,
        "pt": np.round(pt * MEV),
        "qOverP": charge * np.sin(theta) / (pt * MEV),
        "ptfrac": pt / jet_pt,
        "theta": theta,
        "deta": deta[chosen],
        "dphi": dphi[chosen],
        "d0": rng.normal(y * np.cos(phi) - x * np.sin(phi), resolution),
        "z0SinTheta": rng.normal(z0 * np.sin(theta), 2 * resolution),
        "d0Uncertainty": resolution,
        "numberOfPixelHits": rng.binomial(5, 0.85, len(chosen)),
    }
    tracks = np.zeros(SLOTS, TRACK)
    for name in _FLOAT32 + _FLOAT16:
        tracks[name] = np.nan
    # Some jets start with an empty slot: no reader may assume that the valid tracks come first.
    first = int(len(chosen) < SLOTS and rng.random() < 0.1)
    for name, values in fields.items():
        tracks[name][first : first + len(chosen)] = values
    return tracks


def _jets(seed: int) -> Iterator[tuple[tuple[Any, ...], NDArray[np.void]]]:
    rng = np.random.default_rng(seed)
    for number, event in enumerate(collisions(COMMANDS, seed)):
        visible = [p for p in event.particles() if p.isFinal() and p.isVisible()]
        # Electrons and muons from W bosons are reconstructed apart from jets.
        hadronic = [p for p in visible if p.idAbs() not in (11, 13) or p.pT() < 15]
        charged = np.array(
            [
                (p.pT(), p.eta(), p.phi(), p.charge(), p.xProd(), p.yProd(), p.zProd())
                for p in hadronic
                if p.isCharged() and p.pT() > 0.5 and abs(p.eta()) < 2.5
            ]
        ).reshape(-1, 7)
        for jet in cluster(hadronic, min_pt=12):
            response = rng.normal(1, np.hypot(0.05, 0.8 / np.sqrt(jet.pt())))
            pt = response * jet.pt()
            if 20 < pt < 250 and abs(jet.eta()) < 2.5:
                matched = rng.random() > 0.016
                truth = jet.pt() * MEV if matched else np.nan
                mass = response * max(jet.m(), 0) * MEV
                row = (pt * MEV, pt * MEV, truth, jet.eta(), jet.phi_std(), mass, matched, number)
                yield row, _tracks(charged, jet, pt, rng)


def write_jets(path: Path, seed: int, fraction: float = 1.0) -> None:
    jets, tracks = zip(*islice(_jets(100 * seed), round(fraction * N_JETS)), strict=True)
    packing = {"compression": "gzip", "compression_opts": 9, "shuffle": True}
    with h5py.File(path, "w") as file:
        file.create_dataset("jets", data=np.array(list(jets), JET), **packing)
        chunks = (min(len(tracks), 1000), SLOTS)
        file.create_dataset("tracks", data=np.array(tracks), chunks=chunks, **packing)
