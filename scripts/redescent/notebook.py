"""The functions for notebooks and scripts. Their names stay the same from release to release."""

from redescent.analysis.tables import read_tables
from redescent.figures.draw import draw
from redescent.figures.overlay import plot

__all__ = ["draw", "plot", "read_tables"]
