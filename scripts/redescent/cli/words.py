"""Splits the name of a column into its words."""

import re


def words(name: str) -> str:
    """The words and numbers of a name in lower case: `Top1/valAcc` gives `top 1 val acc`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).lower()
