"""Turns a loss, an accuracy or an energy into an error: a value that is best at zero."""

import re

import pandas as pd
from scipy.special import stdtr

from redescent.cli.descent import names, wide
from redescent.cli.descent.logs import Log
from redescent.cli.descent.query import Query
from redescent.cli.words import words
from redescent.errors import InputError

# Single precision rounds an accuracy or an energy by up to this share.
ROUNDING = 1e-6
# About twice this share of curves that have converged to a correct reference are refused.
LEVEL = 0.005


def _names_of(metric: str, rows: pd.DataFrame, log: Log) -> list[str]:
    """Beside a column `Value`, MLflow names the metric in a column and TensorBoard in the file."""
    if metric.lower() != "value":
        return [metric]
    tags = [path.stem.partition("tag-")[2] for path, _ in log.sources]
    for name, cells in log.cells.items():
        if str(name).lower() in ("key", "metric", "tag"):
            tags.extend(cells.loc[rows.index].unique())
    return sorted({*tags} - {""}) or [metric]


def _is_higher_better(metrics: list[str], log: Log, query: Query) -> bool:
    if query.higher_is_better is not None:
        return query.higher_is_better
    if re.match(r"(1|100) *[-−]", query.y):
        return False
    if all(map(names.is_accuracy, metrics)):
        return True
    doubtful = [name for name in metrics if names.is_accuracy(name) or names.may_be_score(name)]
    # TensorBoard calls every metric Value.
    if doubtful or (metrics == ["Value"] and "Wall time" in log.cells):
        raise InputError(
            f"--y: {(doubtful or metrics)[0]!r} may be a score, which is better when it is higher. "
            "Say so with --higher-is-better, or give --no-higher-is-better."
        )
    return False


def _best_score(rows: pd.DataFrame, metric: str, is_accuracy: bool) -> float:
    """1 for fractions, and 100 for percentages. `rows` are those with a value."""
    highest, advice = rows.y.max(), "Give its best possible value with --reference."
    if is_accuracy and rows.y.isin([-1, -100, -999]).any():
        raise InputError(
            f"--y: {metric!r} is {rows.y.min():g} in some rows, which looks like a placeholder. "
            "Leave those cells empty, or give its best possible value with --reference."
        )
    if rows.percent.any():
        return 100
    if rows.empty or 0 < highest <= 1 + ROUNDING:
        return 1
    if not (1 if is_accuracy else 10) < highest <= 100 * (1 + ROUNDING):
        raise InputError(
            f"--y: the highest {metric!r} is {highest:g}, so it does not look like a fraction or a "
            f"percentage. {advice}"
        )
    if rows.groupby(["curve", "source", "run"]).y.transform("max").le(1).any():
        raise InputError(
            f"--y: {metric!r} reaches {highest:g}, but stays at or below 1 for some seeds, so it "
            f"may mix fractions with percentages. Use one unit. If it has one: {advice}"
        )
    return 100


def _check_reference(rows: pd.DataFrame, best: float, query: Query, higher: bool) -> None:
    """`rows` have the signed `error`. Noise may carry a run beyond the reference, but not all."""
    beyond = rows.error < -ROUNDING * abs(best)
    places = rows.groupby("place").error.agg(["mean", "sem", "size"])
    places = places[places["mean"] < -ROUNDING * abs(best)]
    p_values = stdtr(places["size"] - 1, places["mean"] / places["sem"])
    if beyond.mean() > 0.75 or (p_values * len(places) < LEVEL).any():
        worst = rows.nsmallest(1, "error").iloc[0]
        hint = "" if higher else " If higher values are better, add --higher-is-better."
        raise InputError(
            f"--reference: {best:.12g} cannot be the best possible value. The runs pass it by more "
            f"than their scatter, and reach {worst.y:.8g} at {query.x} {worst.x:g}.{hint}"
        )
    # An energy per site beside a total one would make any curve look flat.
    nearest = rows.error.min()
    if best < 0 and nearest > -best / 2 and rows.error.max() < 1.1 * nearest:
        raise InputError(
            f"--reference: {best:.12g} is far from all values, which lie between "
            f"{rows.y.min():g} and {rows.y.max():g}. Check that it has the same units."
        )


def as_error(
    rows: pd.DataFrame, log: Log, query: Query, notes: list[str]
) -> "tuple[str, pd.Series[float]]":
    """The name of what is tested, such as `1 - val_acc`, and its value for each of the `rows`."""
    columns = {name.rpartition(wide.SEPARATOR)[2] for _, name in log.sources}
    metric, valued = min(columns), rows[rows.y.notna()]
    is_exact = query.y == log.sources[0][1]
    label = metric if len(columns) == 1 and not is_exact else query.y
    metrics = _names_of(
        query.y if is_exact and not names.is_accuracy(metric) else metric, valued, log
    )
    if valued.percent.nunique() > 1:
        place = log.locate(valued[~valued.percent])
        raise InputError(f"--y: {place} has no % sign, but other rows have one. Use one unit.")

    higher, best = _is_higher_better(metrics, log, query), query.reference
    if best is None and not higher:
        if (valued.y < 0).any():
            raise InputError(
                f"--y: {label!r} has negative values, but the heights of peaks are ratios. Give "
                "its best possible value, such as the exact energy, with --reference."
            )
        if words(metric).endswith("energy"):
            notes.append(f"{label!r} is taken to be best at 0. If it is not, give --reference.")
        elif query.higher_is_better is None and not all(map(names.is_error, metrics)):
            notes.append(f"{label!r} is taken to be better when it is lower.")
        return label, rows.y
    if best is None:
        best = _best_score(valued, label, all(map(names.is_accuracy, metrics)))

    errors = best - rows.y if higher else rows.y - best
    tested = f"{best:.12g} - {label}" if higher else f"{label} {'-+'[best < 0]} {abs(best):.12g}"
    _check_reference(valued.assign(error=errors), best, query, higher)
    if n_beyond := (errors < 0).sum():
        tested = f"|{tested}|"
        notes.append(f"Values beyond {best:.12g} that count by their distance from it: {n_beyond}.")
    if higher and query.higher_is_better is None:
        notes.append(
            f"{metrics[0]!r} is named like an accuracy, so {tested} is tested "
            "(undo with --no-higher-is-better)."
        )
    else:
        notes.append(f"The error that is tested is {tested}.")
    return tested, errors.abs()
