"""Groups, flat targets, label noise, and sweeps over the size of the training set."""

import math
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from learning import classification

from redescent.data import cells
from redescent.data.copies import scrambled
from redescent.data.demands import SampleRequest
from redescent.data.samples import draw
from redescent.data.splits import Population, allot, populations
from redescent.errors import InputError

SIZES = {"n_train": 60, "n_validation": 30, "n_test": 60}
ROWS = pd.DataFrame({"serial": np.arange(600), "kind": np.arange(600) % 3})


def request(balanced=True, n_train_is_ceiling=False, label_noise=None, **sizes):
    options = {"n_train_is_ceiling": n_train_is_ceiling, "label_noise": label_noise}
    return SampleRequest(**sizes, **options, balanced=balanced)


def split_rows(settings, classes, seed=0):
    rng = np.random.default_rng(seed)
    return [population.split(sizes, rng) for population, sizes in allot(settings, classes)]


@given(
    st.lists(st.tuples(st.integers(1, 80), st.integers(0, 99)), min_size=2, max_size=4),
    st.booleans(),
)
def test_no_group_falls_in_two_sets_however_classes_share_them(shapes, ceiling):
    groups = [np.random.default_rng(seed).integers(0, n, 120) for n, seed in shapes]
    classes = [
        Population.of(Path(), None, np.arange(120), scrambled(g), grouped=True) for g in groups
    ]
    settings = request(**SIZES, n_train_is_ceiling=ceiling)
    seen = [set(), set(), set()]
    for own, (population, sizes) in zip(groups, allot(settings, classes), strict=True):
        splits = population.split(sizes, np.random.default_rng(0))
        is_whole = tuple(len(set(rows)) for rows in splits) == sizes
        assert is_whole == (population.needed(sizes) <= 120)
        if is_whole:
            seen = [before | set(own[rows]) for before, rows in zip(seen, splits, strict=True)]
    assert len(set.union(*seen)) == sum(map(len, seen))


@pytest.mark.parametrize(
    "name",
    [
        lambda n: np.uint64(2**64 - 1) - n.astype("u8"),
        lambda n: n / 8,
        lambda n: "é" + n.astype(str),
    ],
)
def test_a_group_spans_classes_files_and_formats(shards, name):
    table = ROWS.assign(event=name(ROWS.serial // 6))
    classes = [table[table.kind == 0], table[table.kind > 0]]
    classes[0].to_parquet("a.parquet")
    classes[1].to_csv("b.csv", sep=";", decimal=",")
    files = {"a": "a.parquet", "b": "b.csv"}
    paths = shards(kind="events", features="serial", group="event", classes=files)
    drawn = split_rows(request(**SIZES), populations(paths))
    sets = [pd.concat(map(pd.DataFrame.take, classes, rows)) for rows in zip(*drawn, strict=True)]
    assert list(map(len, sets)) == [60, 30, 60]
    assert pd.concat(sets).event.nunique() == sum(part.event.nunique() for part in sets)


def test_a_group_is_its_value_whatever_its_type():
    columns = [[17, -3], [17.0, -3.0], ["017", "-3"], ["1.7e1", "-3,0"]]
    assert {tuple(cells.groups(pa.array(c)).tolist()) for c in columns} == {(17, 2**64 - 3)}
    assert len(set(cells.groups(pa.array([2**63 - 1, 2**63 - 2])))) == 2
    with pytest.raises(cells.BadCell) as failure:
        cells.groups(pa.array([1.0, math.nan]))
    assert (failure.value.row, failure.value.problem) == (1, "the group is empty. Fill it in.")


@pytest.fixture
def labelled(shards):
    ROWS.to_csv("all.csv")
    return shards(kind="events", features="serial", files="all.csv", label="kind")


@pytest.fixture
def measured(shards):
    def write(target, **given):
        ROWS.assign(mass=target).to_csv("all.csv")
        return shards(kind="events", features="serial", files="all.csv", target="mass", **given)

    return write


@pytest.mark.parametrize("group", [None, "serial"])
def test_a_larger_training_set_holds_the_smaller(shards, group):
    ROWS.to_csv("all.csv")
    paths = shards(kind="events", features="serial", files="all.csv", label="kind", group=group)
    sweep = [request(**SIZES | {"n_train": n}) for n in (31, 200)]
    small, large = (split_rows(settings, populations(paths), 4) for settings in sweep)
    for few, many in zip(small, large, strict=True):
        assert set(few[0]) < set(many[0])
        np.testing.assert_equal(few[1:], many[1:])


def test_noise_moves_its_share_of_the_training_labels_and_nothing_else(labelled):
    def drawn(noise, seed=0, width=1):
        settings = classification(**SIZES, width=width, label_noise=noise).sample()
        return draw(settings, seed, labelled).splits

    clean, some, more = drawn(0), drawn(0.1), drawn(0.5)
    moved = [noisy[0].answers != clean[0].answers for noisy in (some, more)]
    assert [rows.sum() for rows in moved] == [6, 30]
    assert set((more[0].answers - clean[0].answers) % 3) == {0, 1, 2}
    np.testing.assert_array_equal(some[0].answers[moved[0]], more[0].answers[moved[0]])
    np.testing.assert_array_equal(drawn(0.5, width=9)[0].answers, more[0].answers)
    np.testing.assert_equal([s.table for s in more], [s.table for s in clean])
    np.testing.assert_equal([s.answers for s in more[1:]], [s.answers for s in clean[1:]])
    assert list(drawn(0.5, seed=1)[0].answers != drawn(0, seed=1)[0].answers) != list(moved[1])


@pytest.mark.parametrize("on_jets", [False, True])
def test_a_noisy_target_is_that_of_another_training_event(measured, shards, on_jets):
    paths = shards(kind="jets", files="bundled:jets.h5") if on_jets else measured(ROWS.serial)
    clean, noisy = (
        draw(request(**SIZES, label_noise=noise), 0, paths).splits for noise in (0, 0.25)
    )
    assert (noisy[0].answers != clean[0].answers).sum() == 15
    assert set(noisy[0].answers) <= set(clean[0].answers)
    np.testing.assert_equal([s.answers for s in noisy[1:]], [s.answers for s in clean[1:]])


def test_a_target_is_standardised_as_it_is_and_keeps_its_digits(measured):
    splits = draw(request(**SIZES), 0, measured(-1e12 - ROWS.serial)).splits
    assert (splits[0].answers.mean(), splits[0].answers.std()) == pytest.approx((0, 1), abs=1e-6)
    for split in splits:
        np.testing.assert_allclose(split.answers, -split.table[:, 0], atol=1e-5)


def test_a_missing_target_is_refused_or_counted(measured, capsys):
    target = ROWS.serial.replace({1: -999, 2: math.nan})
    with pytest.raises(InputError, match="event 3, column 'mass': the cell is empty"):
        measured(target, missing=-999)
    (path,) = measured(target, missing=[-999, math.nan])
    with h5py.File(path) as shard:
        assert list(shard["target"][:3]) == list(shard["features"][:3, 0]) == [0, 3, 4]
    assert "events without target: 2" in capsys.readouterr().out


def test_a_constant_target_is_refused(measured):
    with pytest.raises(InputError, match="it is 7 in all 60 training events"):
        draw(request(**SIZES), 0, measured(7))
