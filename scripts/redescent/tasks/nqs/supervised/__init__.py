"""The task `supervised`: a fit to the exact ground state of the Ising chain, after Moss et al."""
