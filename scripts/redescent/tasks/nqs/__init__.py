"""The tasks of neural quantum states, and the physics and the JAX code that they share."""
