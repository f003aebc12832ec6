"""The quantum systems, each with its basis, its Hamiltonian and its exact ground state."""
