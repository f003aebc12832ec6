"""The variables of a one-lepton search, for many events at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
W_MASS = 80.4


@dataclass(frozen=True)
class Momentum:
    """Four-momenta in GeV, one per event."""

    px: Floats
    py: Floats
    pz: Floats
    energy: Floats

    @classmethod
    def polar(cls, pt: Floats, eta: Floats, phi: Floats, mass: Floats) -> "Momentum":
        energy = np.hypot(pt * np.cosh(eta), mass)
        return cls(pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta), energy)

    def __add__(self, other: "Momentum") -> "Momentum":
        return Momentum(
            self.px + other.px, self.py + other.py, self.pz + other.pz, self.energy + other.energy
        )

    @property
    def pt(self) -> Floats:
        return np.hypot(self.px, self.py)

    @property
    def eta(self) -> Floats:
        return np.arcsinh(self.pz / self.pt)

    @property
    def phi(self) -> Floats:
        return np.arctan2(self.py, self.px)

    @property
    def mass(self) -> Floats:
        return np.sqrt(np.maximum(self.energy**2 - self.pt**2 - self.pz**2, 0))


def delta_phi(a: ArrayLike, b: ArrayLike) -> Floats:
    return np.asarray((np.subtract(a, b) + np.pi) % (2 * np.pi) - np.pi)


def delta_r(a: Momentum, b: Momentum) -> Floats:
    return np.hypot(a.eta - b.eta, delta_phi(a.phi, b.phi))


def transverse_mass(visible: Momentum, px: Floats, py: Floats, mass: float = 0.0) -> Floats:
    """Of `visible` and an unseen particle with this transverse momentum and mass."""
    energies = np.hypot(visible.pt, visible.mass) * np.sqrt(px**2 + py**2 + mass**2)
    squared = visible.mass**2 + mass**2 + 2 * (energies - visible.px * px - visible.py * py)
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def contransverse_mass(a: Momentum, b: Momentum) -> Floats:
    return np.asarray(np.sqrt(2 * a.pt * b.pt * (1 + np.cos(a.phi - b.phi))))


def asymmetric_mt2(seen: Momentum, lone_b: Momentum, missing: Momentum) -> Floats:
    """amT2: one top gives `seen` and a neutrino, the other gives `lone_b` and a lost W."""
    # The larger of the two masses is convex in the neutrino's momentum, so a grid can zoom in.
    grid = np.linspace(-1, 1, 9)
    dx, dy = (offsets.reshape(-1, 1) for offsets in np.meshgrid(grid, grid))
    events = np.arange(len(missing.px))
    x, y, reach = missing.px / 2, missing.py / 2, 1000.0
    for _ in range(40):
        px, py = x + reach * dx, y + reach * dy
        larger = np.maximum(
            transverse_mass(seen, px, py),
            transverse_mass(lone_b, missing.px - px, missing.py - py, W_MASS),
        )
        best = larger.argmin(axis=0)
        x, y, reach = px[best, events], py[best, events], reach * 0.75
    return np.asarray(larger.min(axis=0))
