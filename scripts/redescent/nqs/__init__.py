"""Neural quantum states for Z2 lattice gauge theory, in JAX and NetKet."""
