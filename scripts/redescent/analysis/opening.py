"""What a report says first: the answer, how sure it is, and what to do next."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from redescent.analysis.peak import MIN_PLACES, Verdict
from redescent.analysis.phrases import bound, capitalised, counted, listed, number
from redescent.analysis.suite import Suite
from redescent.analysis.verdicts import JudgedCurve

# Smaller p-values say more about the shape of the noise than about the peak.
LOWEST_P = 1e-4


@dataclass(frozen=True)
class Opening:
    # A word or two, such as "Yes", and the sentence that follows it.
    answer: str
    finding: str
    # The curve that is shown, and the other metrics of the same runs.
    lead: JudgedCurve | None = None
    companions: Sequence[JudgedCurve] = ()
    # The rest are paragraphs, as lists of sentences.
    overview: Sequence[str] = ()
    certainty: Sequence[str] = ()
    other_metrics: Sequence[str] = ()
    next_steps: Sequence[str] = ()


def _studies(names: Sequence[str]) -> str:
    return f"the {'study' if len(names) == 1 else 'studies'} {listed(names)}"


def _place(judged: JudgedCurve, place: float) -> str:
    return f"{judged.x.label} {number(place)}"


def _answer(judged: JudgedCurve) -> tuple[str, str]:
    sweep, row, places = judged.sweep, judged.row, judged.judgement.curve.places
    where = f"In {_studies(sweep.studies)}{f' ({sweep.name})' if sweep.name else ''},"
    subject = f"{where} the {judged.y.label}"
    if not judged.is_measured:
        return "This cannot be tested", f"{subject} cannot be measured."
    if row["verdict"] == "peak":
        return "Yes", f"{subject} peaks at {_place(judged, row['peak_at'])}, and then falls again."
    if row["verdict"] == "rising":
        return "Not so far", f"{subject} is still rising at {_place(judged, places[-1])}."
    if row["verdict"] == "no_peak":
        text = f"{subject} has no peak from {_place(judged, places[0])} to {number(places[-1])}"
        if judged.interpolates is False:
            return "Not so far", f"{text}, but no network has fitted its training set."
        return "No", f"{text}."
    curve = f"the {judged.y.label} by {judged.x.label}"
    return "Inconclusive", f"{where} a peak in {curve} is neither confirmed nor ruled out."


def _certainty(judged: JudgedCurve) -> Iterator[str]:
    row, curve = judged.row, judged.judgement.curve
    seeds = counted(row["seeds"], "seed")
    if row["verdict"] == "peak":
        p_value = f"< {LOWEST_P:g}" if row["p_value"] < LOWEST_P else f"= {row['p_value']:.1g}"
        yield (
            f"The peak is {number(row['height'])} times as high as the higher of its two valleys "
            f"(95% interval: {number(row['height_low'])} to {number(row['height_high'])}; "
            f"{seeds}; p {p_value})."
        )
        yield "Where there is no peak, the test finds one less than 5% of the time."
    else:
        yield f"{judged.reason.observation}."
    if row["verdict"] == "no_peak":
        yield f"This rests on {seeds}."
        yield "Where there is a peak, the test denies it less than 5% of the time."
    elif row["verdict"] != "peak" and judged.judgement.finding:
        yield f"This rests on {seeds}."
    if not judged.is_measured:
        runs = len(judged.sweep.runs)
        yield f"{runs - row['missing']} of {runs} runs ended well."
    elif curve.unknown_places and (
        row["verdict"] != "inconclusive" or judged.reason.blames_scatter
    ):
        yield f"Most runs failed or stalled at {judged.x.label} {listed(curve.unknown_places)}."


def _other_metrics(lead: JudgedCurve, companions: Sequence[JudgedCurve]) -> Iterator[str]:
    lead_peaks = lead.judgement.verdict == "peak"
    for other in companions:
        row, subject = other.row, f"The {other.y.label}"
        if row["verdict"] == "peak":
            height = f"of height {number(row['height'])} at {_place(other, row['peak_at'])}"
            is_lower = lead_peaks and row["height_high"] < lead.row["height_low"]
            yield f"{subject} has {'a lower' if is_lower else 'a'} peak, {height}."
        elif lead_peaks and row["verdict"] == "no_peak":
            yield f"{subject} has no peak."
        elif lead_peaks and row["excluded_height"] < lead.row["height"]:
            height = bound(row["excluded_height"])
            yield f"{subject} has no confirmed peak, and none higher than {height}."
        elif lead_peaks:
            yield f"{subject} has no confirmed peak, but the seeds cannot rule one out."


def _remedy(lead: JudgedCurve, companions: Sequence[JudgedCurve]) -> Iterator[str]:
    place, remedies = lead.row["peak_at"], lead.remedies
    at_peak = {
        judged.y.name: judged.judgement.curve.geometric_mean.get(place, math.nan)
        for judged in (lead, *companions)
    }
    before = at_peak[lead.y.name]
    for metric, advice in remedies.items():
        if (after := at_peak.get(metric, math.nan)) < before / (1 + lead.minimum_effect):
            yield (
                f"{capitalised(advice)}: at {_place(lead, place)} that lowers the {lead.y.label} "
                f"from {number(before)} to {number(after)}."
            )
            return


def _next_steps(lead: JudgedCurve, companions: Sequence[JudgedCurve]) -> Iterator[str]:
    found, reason = lead.judgement.finding, lead.reason
    if reason.advice:
        yield f"{capitalised(reason.advice)}."
        if reason.blames_scatter and found and found.outlook:
            yield f"Set `seeds: {found.outlook[0]}` and run again. Finished runs are kept."
    elif found:
        means = lead.judgement.curve.geometric_mean.dropna().sort_values(kind="stable")
        lowest = f"{number(means.iloc[0])}, at {_place(lead, means.index[0])}"
        if found.verdict == "no_peak":
            yield "There is no peak to avoid in this range."
        else:
            yield from (remedies := list(_remedy(lead, companions)))
            avoid = "Or else avoid" if remedies else "Avoid"
            yield f"{avoid} the region around {_place(lead, lead.row['peak_at'])}."
        yield f"The lowest {lead.y.label} on this curve is {lowest}."


def _of_one(lead: JudgedCurve, curves: Sequence[JudgedCurve]) -> Opening:
    companions = [c for c in curves if c.sweep is lead.sweep and c is not lead]
    return Opening(
        *_answer(lead),
        lead,
        companions,
        certainty=list(_certainty(lead)),
        other_metrics=list(_other_metrics(lead, companions)),
        next_steps=list(_next_steps(lead, companions)),
    )


def _interest(judged: JudgedCurve) -> tuple[int, float]:
    """Sorts the clearest peak first; or else the curve that most needs more work."""
    found = judged.judgement.finding
    order = ["peak", "rising", "inconclusive", "no_peak"]
    return order.index(judged.judgement.verdict), found.p_value if found else 2


def _of_several(suite: Suite, answers: Sequence[JudgedCurve], one: Opening) -> Opening:
    counts = Counter(judged.judgement.verdict for judged in answers)
    whole = _studies([*suite.studies]) if len(suite.studies) == 1 else f"the suite {suite.name}"
    curves = f"{'the two' if len(answers) == 2 else f'the {len(answers)}'} curves of {whole}"
    peaked = [judged for judged in answers if judged.judgement.verdict == "peak"]
    n_unfitted = sum(c.interpolates is False and c.judgement.verdict == "no_peak" for c in answers)
    if peaked:
        names = [*dict.fromkeys(name for judged in peaked for name in judged.sweep.studies)]
        where = f", in {listed(names)}" if len(suite.studies) > 1 else ""
        answer, finding = "Yes", f"A peak is confirmed in {len(peaked)} of {curves}{where}."
    elif counts["no_peak"] == len(answers) and not n_unfitted:
        answer, finding = "No", f"None of {curves} has a peak."
    else:
        answer = "Inconclusive" if counts["inconclusive"] else "Not so far"
        finding = f"No peak is confirmed in any of {curves}."
    states: dict[Verdict, str] = {
        "no_peak": "a peak is ruled out in {}",
        "rising": "the curve is still rising in {}",
        "inconclusive": "the verdict is open in {}",
    }
    tally = [text.format(n) for verdict, text in states.items() if (n := counts[verdict])]
    overview = [f"{capitalised(listed(tally))}."] if tally and len(counts) > 1 else []
    if n_unfitted:
        overview.append(f"In {n_unfitted} without a peak, no network has fitted its training set.")
    overview += [f"The rest of this summary is about {'the clearest' if peaked else 'one'} curve."]
    steps = [*one.next_steps]
    if counts["inconclusive"] + counts["rising"] > (not peaked):
        steps.append("Each open curve below says what would decide it.")
    return replace(
        one, answer=answer, finding=finding, overview=[*overview, one.finding], next_steps=steps
    )


def opening_of(suite: Suite, curves: Sequence[JudgedCurve]) -> Opening:
    if not (answers := [judged for judged in curves if judged.is_main]):
        return Opening(
            "This cannot be tested",
            f"There is no curve in {_studies([*suite.studies])}.",
            next_steps=[f"Give a study at least {MIN_PLACES} values of `width`, and run again."],
        )
    one = _of_one(min(answers, key=_interest), curves)
    return one if len(answers) == 1 else _of_several(suite, answers, one)
