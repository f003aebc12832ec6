"""Proton collisions at 13 TeV from Pythia 8, and their anti-kT jets from FastJet."""

from collections.abc import Iterable, Iterator
from typing import Any

import fastjet
import pythia8mc

JET_RADIUS = 0.4
_ANTI_KT = fastjet.JetDefinition(fastjet.antikt_algorithm, JET_RADIUS)


def collisions(commands: Iterable[str], seed: int) -> Iterator[Any]:
    """An endless stream of event records, each valid until the next is asked for."""
    pythia = pythia8mc.Pythia("", False)
    common = ["Beams:eCM = 13000", "Print:quiet = on", "Random:setSeed = on"]
    for command in [*common, f"Random:seed = {seed}", *commands]:
        if not pythia.readString(command):
            raise RuntimeError(f"Pythia does not understand {command!r}")
    if not pythia.init():
        raise RuntimeError("Pythia did not initialise")
    while True:
        if pythia.next():
            yield pythia.event


def cluster(particles: Iterable[Any], min_pt: float) -> list[Any]:
    """Jets above `min_pt` GeV, hardest first."""
    inputs = [fastjet.PseudoJet(p.px(), p.py(), p.pz(), p.e()) for p in particles]
    return [jet for jet in _ANTI_KT(inputs) if jet.pt() > min_pt]
