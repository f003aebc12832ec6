from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from redescent.data import shards as shards_module
from redescent.data.demands import SampleRequest
from redescent.data.samples import draw, standardise
from redescent.data.sources import locate
from redescent.data.splits import Population, Sizes, apportion, populations, sizes_by_class

SIZES = {"n_train": 40, "n_validation": 20, "n_test": 60}


def request(balanced=True, n_train_is_ceiling=False, label_noise=None, **sizes):
    options = {"n_train_is_ceiling": n_train_is_ceiling, "label_noise": label_noise}
    return SampleRequest(**sizes, **options, balanced=balanced)


@given(
    st.lists(st.integers(-20, 40), min_size=20, max_size=120),
    st.tuples(*[st.integers(0, 8)] * 3),
    st.integers(0, 9),
)
def test_splits_never_share_an_event(events, sizes, seed):
    events, sizes = np.array(events), Sizes(*sizes)
    population = Population.of(Path(), None, np.arange(len(events)), events)
    assume(population.needed(sizes) <= len(events))
    splits = population.split(sizes, np.random.default_rng(seed))
    assert tuple(len(set(rows)) for rows in splits) == sizes
    distinct = [set(events[rows]) for rows in splits]
    assert len(set.union(*distinct)) == sum(map(len, distinct))


@given(st.integers(0, 10**7), st.lists(st.integers(1, 10**7), min_size=1, max_size=15))
def test_shares_add_up_and_are_within_one_of_exact(total, weights):
    shares = apportion(total, weights)
    assert sum(shares) == total
    assert np.abs(np.array(shares) - total * np.array(weights) / sum(weights)).max() < 1


@pytest.fixture
def tables():
    """`serial` tells the rows apart, and `kind` is the class."""
    frame = pd.DataFrame({"serial": np.arange(400.0), "kind": [1] * 100 + [0] * 300})
    frame.to_csv("all.csv")
    frame[frame.kind == 0].to_csv("0.csv")
    frame[frame.kind == 1].to_csv("1.csv")


@pytest.fixture
def by_file(shards, tables):
    return shards(kind="events", features=["serial", "kind"], classes={"a": "0.csv", "b": "1.csv"})


@pytest.mark.parametrize(("balanced", "share"), [(True, 0.5), (False, 0.25)])
def test_every_split_has_the_prior_and_rows_of_its_own(by_file, balanced, share):
    splits = draw(request(**SIZES, balanced=balanced), 0, by_file).splits
    assert [(len(s.answers), s.answers.mean()) for s in splits] == [
        (n, share) for n in (40, 20, 60)
    ]
    assert len({serial for split in splits for serial in split.table[:, 0]}) == 120
    for split in splits:
        np.testing.assert_array_equal(split.table[:, 1] > 0, split.answers)


def test_a_label_column_gives_the_same_draw_as_files(shards, tables):
    common = {"kind": "events", "features": "serial"}
    layouts = [{"classes": {"a": "0.csv", "b": "1.csv"}}, {"files": "all.csv", "label": "kind"}]
    draws = [draw(request(**SIZES), 3, shards(**common, **k)).splits for k in layouts]
    for first, second in zip(*draws, strict=True):
        np.testing.assert_array_equal(first.table, second.table)


def test_seeds_redraw_only_the_training_set(by_file):
    population = populations(by_file)[0]
    first, second = (population.split(Sizes(20, 9, 9), np.random.default_rng(s)) for s in (0, 1))
    assert len(set(first[0]) & set(second[0])) < 6
    np.testing.assert_array_equal(first[1:], second[1:])
    draws = [draw(request(**SIZES), seed, by_file).splits[0] for seed in (0, 0, 1)]
    assert [np.array_equal(d.table, draws[0].table) for d in draws[1:]] == [True, False]


def test_standardising_sees_only_present_training_values():
    train = np.float32([[1, 0.1, np.nan], [3, 0.1, np.nan], [np.nan, 0.1, np.nan]])
    test = np.float32([[102, 9, 4], [np.nan, 0.1, 5]])
    standardise(train, test)
    np.testing.assert_array_equal(train, [[-1, 0, 0], [1, 0, 0], [0, 0, 0]])
    np.testing.assert_array_equal(test, [[100, 0, 0], [0, 0, 0]])


def test_gathering_equals_indexing(monkeypatch):
    monkeypatch.setattr(shards_module, "READ_ROWS", 7)
    table, rows = np.arange(200).reshape(100, 2), np.random.default_rng(0).permutation(100)[:30]
    np.testing.assert_array_equal(shards_module.gather(table, rows), table[rows])


def test_jets_keep_their_own_tracks_and_target(shards):
    paths = shards(kind="jets", files="bundled:jets.h5", features="pt")
    settings = request(**SIZES)
    train = draw(settings, 5, paths).splits[0]
    (population,) = populations(paths)
    rows = population.split(*sizes_by_class(settings, [population]), np.random.default_rng(5))[0]

    with h5py.File(locate("bundled:jets.h5")) as file:
        jets, slots = file["jets"][:], file["tracks"][:]
    usable = np.flatnonzero(slots["valid"].any(axis=1))[rows]
    for drawn, raw in (
        (train.table[:, 0], slots["pt"][usable][slots["valid"][usable]]),
        (train.answers, jets["pt_btagJes"][usable]),
    ):
        log = np.log(raw.astype(float))
        np.testing.assert_allclose(drawn, (log - log.mean()) / log.std(), atol=1e-4)


@pytest.mark.parametrize(
    ("balanced", "n_train", "expected"),
    [
        (True, 40, [[20, 20], [10, 10], [30, 30]]),
        # The classes have 300 and 100 events, and the second has half of its share.
        (True, 320, [[160, 80], [10, 5], [30, 15]]),
        (True, 10**9, [[260, 87], [10, 3], [30, 10]]),
        (False, 10**9, [[240, 80], [15, 5], [45, 15]]),
    ],
)
def test_a_ceiling_takes_what_there_is_and_repeats_nothing(by_file, balanced, n_train, expected):
    sizes = {**SIZES, "n_train": n_train, "n_train_is_ceiling": True}
    splits = draw(request(**sizes, balanced=balanced), 0, by_file).splits
    assert [list(np.bincount(split.answers)) for split in splits] == expected
    assert len({serial for split in splits for serial in split.table[:, 0]}) == np.sum(expected)


@given(st.integers(3, 4000), st.sampled_from([3000, 150_000]))
def test_a_short_class_is_equally_rare_in_all_sets_however_large_they_are(n_events, n_train):
    sizes = {"n_train": n_train, "n_validation": 15_000, "n_test": 30_000}
    settings = request(n_train_is_ceiling=True, **sizes)
    rich, poor = (Population.of(Path(), None, *[np.arange(n)] * 2) for n in (20_000, n_events))
    full, *_, short = sizes_by_class(settings, [*[rich] * 14, poor])
    assert full == (n_train // 15, 1000, 2000)
    assert min(short) >= 1
    assert sum(short) == min(n_events, sum(full))
    assert np.abs(short - np.array(full) * sum(short) / sum(full)).max() < 2
