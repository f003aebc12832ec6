"""Selection cuts: their grammar, and their value on a block of events."""
