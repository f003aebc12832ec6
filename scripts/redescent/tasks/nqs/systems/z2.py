"""Z2 gauge theory on a periodic square lattice.

    H = g² Σ_links (1 - P) + g⁻² Σ_plaquettes (1 - QQQQ)

A configuration is an integer. A set bit is a link with Q = -1, or a plaquette with flux.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import xor

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from redescent.tasks.nqs.systems.exact import GroundState, lowest_state

States = NDArray[np.int64]


def _mask(bits: Iterable[int]) -> int:
    return sum(1 << bit for bit in bits)


@dataclass(frozen=True)
class Lattice:
    """Links are indexed by site and direction: on 2×2, two of them join the same two sites."""

    size: int

    @property
    def n_links(self) -> int:
        return 2 * self.size**2

    def link(self, x: int, y: int, direction: int) -> int:
        return 2 * (x % self.size * self.size + y % self.size) + direction

    @cached_property
    def plaquettes(self) -> list[tuple[int, ...]]:
        link = self.link
        return [
            (link(x, y, 0), link(x + 1, y, 1), link(x, y + 1, 0), link(x, y, 1))
            for x, y in np.ndindex(self.size, self.size)
        ]

    @cached_property
    def stars(self) -> list[tuple[int, ...]]:
        """The links at each site. Flipping all four is a gauge transformation."""
        link = self.link
        return [
            (link(x, y, 0), link(x, y, 1), link(x - 1, y, 0), link(x, y - 1, 1))
            for x, y in np.ndindex(self.size, self.size)
        ]

    @cached_property
    def windings(self) -> list[tuple[int, ...]]:
        """The links that each way around the torus crosses. Flipping them changes no flux."""
        return [
            tuple(self.link(0, y, 0) for y in range(self.size)),
            tuple(self.link(x, 0, 1) for x in range(self.size)),
        ]


@dataclass(frozen=True)
class Basis:
    """The configurations that a network sees, of links or of fluxes, and the moves among them."""

    n_bits: int
    # A move is a mask of the bits that it flips. These are P on each link, and each star operator.
    link_moves: tuple[int, ...]
    star_moves: tuple[int, ...]
    # Flips of many links that leave all fluxes as they are.
    flux_free_moves: tuple[int, ...]
    # The bits whose parity is each plaquette's flux.
    plaquettes: tuple[int, ...]
    # The number of fluxes is even, so the last one follows from the others.
    n_free_bits: int

    @property
    def dimension(self) -> int:
        return 1 << self.n_free_bits

    def state(self, index: States) -> States:
        """The configurations with these indices. `state % dimension` gives the index back."""
        if self.n_free_bits == self.n_bits:
            return index
        return index | (np.bitwise_count(index).astype(np.int64) & 1) << self.n_free_bits

    def all_states(self) -> States:
        return self.state(np.arange(self.dimension))

    def random_states(self, rng: np.random.Generator, n: int) -> States:
        return self.state(rng.integers(self.dimension, size=n))

    def fluxes(self, states: States) -> States:
        """The same configurations in the basis of fluxes."""
        parity = np.bitwise_count(states[:, None] & np.array(self.plaquettes)) & 1
        return np.asarray(parity @ (1 << np.arange(len(self.plaquettes))))


@cache
def link_basis(size: int) -> Basis:
    lattice = Lattice(size)
    return Basis(
        n_bits=lattice.n_links,
        link_moves=tuple(1 << link for link in range(lattice.n_links)),
        star_moves=tuple(map(_mask, lattice.stars)),
        flux_free_moves=tuple(map(_mask, lattice.stars + lattice.windings)),
        plaquettes=tuple(map(_mask, lattice.plaquettes)),
        n_free_bits=lattice.n_links,
    )


@cache
def flux_basis(size: int) -> Basis:
    lattice = Lattice(size)
    moves = tuple(
        _mask(i for i, links in enumerate(lattice.plaquettes) if link in links)
        for link in range(lattice.n_links)
    )
    return Basis(
        n_bits=size**2,
        link_moves=moves,
        star_moves=tuple(reduce(xor, (moves[link] for link in star)) for star in lattice.stars),
        flux_free_moves=(),
        plaquettes=tuple(1 << i for i in range(size**2)),
        n_free_bits=size**2 - 1,
    )


def basis_of(network: str, size: int) -> Basis:
    return flux_basis(size) if network == "invariant" else link_basis(size)


def hamiltonian(size: int, coupling: float) -> sparse.csr_array:
    """In the basis of fluxes. On links, near degeneracies would spoil a weakly coupled state."""
    basis = flux_basis(size)
    states, moves = basis.all_states(), np.array(basis.link_moves)
    rows = np.repeat(np.arange(basis.dimension), len(moves))
    columns = (states[:, None] ^ moves).ravel() % basis.dimension
    flips = sparse.csr_array((np.ones(len(rows)), (rows, columns)))
    diagonal = coupling**2 * len(moves) + 2 * np.bitwise_count(states) / coupling**2
    return sparse.diags_array(diagonal).tocsr() - coupling**2 * flips


@cache
def ground_state(size: int, coupling: float) -> GroundState:
    return lowest_state(hamiltonian(size, coupling))
