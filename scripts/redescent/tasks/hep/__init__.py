"""The tasks of particle physics, and the networks and training in PyTorch that they share."""
