"""The task `vmc`: variational Monte Carlo for the ground state of Z2 lattice gauge theory."""
