"""Which class is the signal: the one that the AUC and the rejection set against all others."""

import re
from collections.abc import Sequence

from redescent.errors import InputError, suggest

_SIGNAL = re.compile(r"(?i)^s$|(?<![a-z])(?<!no.)(?<!no[nt].)sig(nals?)?(?![a-z])")
# The two values of a flag.
_FLAGS = (["0", "1"], ["-1", "1"], ["false", "true"])
# Those of jets: light, c, b and τ.
_FLAVOURS = {"0", "4", "5", "15"}


def signal_index(classes: Sequence[str], chosen: str | None, dataset: str) -> int:
    """The `chosen` class; or else the first that is named like a signal; or else the first."""
    names = [name.lower() if name.lower() in ("true", "false") else name for name in classes]
    if chosen is None:
        if (flag := sorted(names)) in _FLAGS:
            return names.index(flag[1])
        if "5" in names and {*names} <= _FLAVOURS:
            return names.index("5")
        return next((i for i, name in enumerate(names) if _SIGNAL.search(name)), 0)
    for spelling in (classes, names):
        if chosen in spelling:
            return spelling.index(chosen)
    raise InputError(
        f"datasets.{dataset}.signal: there is no class {chosen!r}. {suggest(chosen, classes)}"
    )
