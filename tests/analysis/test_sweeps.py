import dataclasses

import pytest

from redescent.analysis.sweeps import sweeps_of
from redescent.analysis.tables import read_tables

MLP = {"task": "classification", "dataset": "simulated_events4", "n_train": 64, "seeds": 2}


@pytest.fixture
def sweeps(tabulate):
    def of_studies(study, along=("width",), **others):
        plan = tabulate(study, **others)
        return sweeps_of([read_tables(table.folder) for table in plan.tables.values()], along)

    return of_studies


def test_only_studies_that_agree_in_all_else_are_joined(sweeps):
    found = sweeps(
        {**MLP, "width": [2, 4], "depth": [1, 2]},
        wide={**MLP, "width": [4, 8], "depth": 2, "seeds": 3},
        longer={**MLP, "width": 16, "depth": 2, "epochs": 5},
        finer={**MLP, "width": 16, "depth": 2, "evaluations": 5},
        other={**MLP, "width": 16, "depth": 2, "dataset": "simulated_events8"},
    )
    assert [(s.studies, s.name, s.places("width"), len(s.runs)) for s in found] == [
        (("s",), "depth 1", [2, 4], 4),
        (("s", "wide"), "depth 2", [2, 4, 8], 8),
        (("longer",), "", [16], 2),
        (("finer",), "", [16], 2),
        (("other",), "", [16], 2),
    ]


def test_a_study_that_only_crosses_a_sweep_is_not_named(sweeps):
    by_noise = {**MLP, "width": 4, "label_noise": [0, 0.1]}
    joined, _ = sweeps({**MLP, "width": [2, 4, 8]}, by_noise=by_noise, one={**MLP, "width": 16})
    assert (joined.studies, joined.places("width")) == (("s", "one"), [2, 4, 8, 16])


def test_two_names_for_the_same_data_keep_their_own_sweeps(sweeps, bundled_config):
    datasets = bundled_config["datasets"]
    datasets["NA"] = datasets["007"] = datasets["simulated_events4"]
    study = {**MLP, "width": [2, 4]}
    found = sweeps({**study, "dataset": "NA"}, twin={**study, "dataset": "007"})
    assert [(s.settings["dataset"], len(s.runs)) for s in found] == [("NA", 4), ("007", 4)]


def test_a_setting_that_follows_from_another_is_in_no_name(sweeps):
    found = sweeps(
        {"task": "vmc", "width": 2, "optimizer": ["adam", "sr"], "coupling": [1, "critical"]}
    )
    assert [sweep.name for sweep in found] == [
        "coupling 1, optimizer adam",
        "coupling critical, optimizer adam",
        "coupling 1, optimizer sr",
        "coupling critical, optimizer sr",
    ]


def test_the_threshold_is_the_first_width_that_fits_better_than_guessing(sweeps):
    (sweep,) = sweeps({**MLP, "width": [2, 8, 16]})

    def threshold(errors, guessing):
        by_run = sweep.runs.width.map(dict(zip([2, 8, 16], errors, strict=True)))
        runs = sweep.runs.assign(train_error=by_run, guessing_error=guessing)
        return dataclasses.replace(sweep, runs=runs).interpolation_threshold()

    assert threshold([0.3, 0.005, 0], 0.5) == 8
    assert threshold([0.3, 0.2, 0.1], 0.5) is None
    assert threshold([0.006, 0.006, 0], 0.006) == 16


def test_a_misspelt_metric_is_no_empty_curve(sweeps):
    (sweep,) = sweeps({**MLP, "width": 2})
    with pytest.raises(KeyError, match="Did you mean 'test_loss'"):
        sweep.curve("test_los")
