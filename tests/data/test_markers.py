import math

import h5py
import numpy as np
import pandas as pd
import pytest

from redescent.data.markers import markers_in
from redescent.errors import InputError

RNG = np.random.default_rng(0)
PT, ETA, MASS = RNG.exponential(30, 3000), RNG.uniform(-2.5, 2.5, 3000), RNG.normal(125, 8, 3000)


@pytest.mark.parametrize(
    ("values", "markers", "count"),
    [
        (PT, [-999], 1),
        (PT, [-1], 30),
        (PT, [-2, -1], 30),
        (PT, [-9999, -99], 5),
        (PT.round(), [-1], 900),
        (MASS, [-1], 1),
        (MASS, [0], 50),
        (MASS, [-999.9], 50),
        (MASS, [-1000, 99999], 2),
        (ETA, [-5], 50),
        (ETA, [-777], 50),
        (ETA, [3.4028235e38], 50),
        (200 * ETA, [-99], 200),
        (np.arange(3000) % 5, [-99], 1),
    ],
)
def test_markers_are_found(values, markers, count):
    assert markers_in(np.r_[values, np.repeat(markers, count), math.nan]) == markers


@pytest.mark.parametrize(
    "values",
    [
        RNG.integers(-105, 105, 3000),
        RNG.integers(-99, 100, 3000),
        RNG.choice([-1, 1], 3000),
        RNG.choice([-1, 1, 2, 3, 4, 5], 3000),
        RNG.choice([200, 300, 1000], 3000),
        RNG.choice([-211, -13, -11, 11, 13, 22, 2212], 3000),
        np.clip(ETA, -1, 1),
        np.where(ETA > 0, 0, 30 + PT),
        np.minimum(40 * PT, 999),
        RNG.pareto(0.7, 3000).round(),
        RNG.poisson(30, 3000) - 13,
        np.full(9, math.nan),
    ],
)
def test_true_values_are_no_markers(values):
    assert markers_in(values.astype(float)) == []


def test_markers_by_column_beside_those_for_all(shards):
    rows = {"a": [-1, -99, 3, 4, 5], "b": [-1, -99, "?", 4, 5], "y": ["s", "b", "s", "NA", None]}
    pd.DataFrame(rows).to_csv("d.csv")
    missing = [-99, {"a": -1, "b": "?", "y": ["NA", math.nan]}]
    cut = "missing(a) or a > 0"
    given = {"files": "d.csv", "label": "y", "features": ["a", "b"], "missing": missing, "cut": cut}
    with h5py.File(*shards(kind="events", **given)) as shard:
        expected = [[math.nan, -1], [math.nan, math.nan], [3, math.nan]]
        np.testing.assert_array_equal(shard["features"], expected)
        assert (list(shard.attrs["classes"]), shard.attrs["events_without_label"]) == (
            ["s", "b"],
            2,
        )


@pytest.mark.parametrize("column", ["pt", "m"])
def test_one_marker_among_many_events_stops_the_run_until_it_is_declared(checked, column):
    table = pd.DataFrame({"pt": RNG.exponential(30, 400_000), "m": RNG.normal(91, 5, 400_000)})
    table.loc[123_456, column] = -999
    table.to_parquet("d.parquet")
    dataset = {"kind": "events", "files": "d.parquet", "target": "m", "features": "pt"}
    with pytest.raises(InputError, match=f"-999 stands apart from all other values of '{column}'"):
        checked(dataset, "regression")
    checked({**dataset, "missing": {column: -999}}, "regression")


def test_a_label_for_none_is_a_class_only_on_request(checked):
    pd.DataFrame({"a": PT, "kind": ["s", "b", "NA"] * 1000}).to_csv("d.csv")
    dataset = {"kind": "events", "files": "d.csv", "label": "kind", "features": "a"}
    with pytest.raises(InputError, match="1,000 events have the label 'NA'"):
        checked(dataset)
    dropped, kept, also = ({"missing": {"kind": m}} for m in ("NA", [], []))
    also["missing"]["a"] = []
    runs = [checked(dataset | given)[0] for given in (dropped, kept, also)]
    assert runs[0] != runs[1] == runs[2]
