"""The generator of the bundled simulation. It needs the `simulation` extra."""
