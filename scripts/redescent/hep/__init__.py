"""The networks of the particle physics paper, and their training in PyTorch."""
