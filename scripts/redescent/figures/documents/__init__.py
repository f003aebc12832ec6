"""A function for each figure of the two documents. figures/registry.py lists them."""
