"""The functions for notebooks and scripts. Their names stay the same from release to release."""

from redescent.analysis.tables import read_tables
from redescent.figures.draw import draw

__all__ = ["draw", "read_tables"]
