"""What the name of a column says about it."""

import re
from collections.abc import Sequence

from redescent.cli.words import words

WEIGHT, IDENTIFIER = "looks like a weight", "looks like an identifier"
# All patterns are matched against the words of a name, in lower case and with spaces between them.
_EVENT_NUMBER = (
    r"^i? ?(event|evt|ev)$|(event|evt|\bev|collision) ?(number|num|no|nr|id|index|idx|key)\b"
)
# These identify a whole sample, which must not be held out as one.
_SAMPLE_NUMBER = (
    r"\b(dsid|mcid|mc id)\b|^run$|(run|channel|sample|process) ?(number|num|no|nr|id)\b"
)
_SUSPECTS = {
    WEIGHT: r"weight|(x|cross) ?sec|scale ?factor|\b(wgt|wght|wt|sf)\b|\bk ?fac(tor)?\b"
    + r"|filt(er)? ?eff|^((evt|ev|event|mc|gen|pu|tot|total|s) ?)?ws?( \d+)?$"
    + r"|^w (evt|event|mc|gen|pu|pileup|lumi|nom|nominal|norm|tot|total)$",
    IDENTIFIER: f"{_EVENT_NUMBER}|{_SAMPLE_NUMBER}"
    + r"|(?<!pdg )\b(id|index|idx|uuid)\b|^(lumi|entry|row|seed|unnamed \d+|bunch crossing)$"
    + r"|(lumi|luminosity) ?(number|num|no|nr|id|block)\b",
    "generator truth": r"\b(gen|generator|lhe|htxs|true|mc)\b|\b(hadron|parton) flavou?r\b"
    + r"|^pileup (n pu|sum (e|l) ?oot|gpudensity|pudensity|pthatmax)$|^particle\b",
    "looks like a label": r"label|truth|\b(class|target)\b"
    + r"|^(is ?)?(signal|sig|background|bkg)$|^(process|sample)$",
    "looks like a score": r"score|bdt|xgb|\bn ?n ?out"
    + r"|\b(dnn|nn|mva|prob|proba|probability|pred|prediction)\b",
}
# Names of an event's whole weight, the plainest first. A factor or a variation of it matches none.
_WEIGHT = "(weights?|wgt|wght|wt|w)"
_WHOLE_WEIGHTS = (
    rf"(tot|total|final|full) ?(event |evt )?{_WEIGHT}|{_WEIGHT} (tot|total|final)",
    rf"(event|evt|ev)? ?{_WEIGHT}|{_WEIGHT} (event|evt|nom|nominal)|(nom|nominal) {_WEIGHT}",
    rf"(mc|gen|generator) ?(event |evt )?{_WEIGHT}|{_WEIGHT} (mc|gen)",
)


def suspicion(name: str) -> str | None:
    """Why a column of this name should be no feature."""
    return next((why for why, kind in _SUSPECTS.items() if re.search(kind, words(name))), None)


def whole_weights(names: Sequence[str]) -> list[str]:
    return [name for kind in _WHOLE_WEIGHTS for name in names if re.fullmatch(kind, words(name))]


def numbers_events(name: str) -> bool:
    return bool(re.search(_EVENT_NUMBER, words(name)))


def numbers_samples(name: str) -> bool:
    return bool(re.search(_SAMPLE_NUMBER, words(name)))
