import re

import pytest

from redescent.errors import InputError
from redescent.planning.studies import load
from redescent.tasks.nqs.settings import CRITICAL_COUPLING

MLP = {"task": "classification", "dataset": "simulated_events4", "n_train": 64, "width": 4}
JETS = {**MLP, "task": "regression", "dataset": "simulated_jets"}
VMC = {"task": "vmc", "width": 4}


@pytest.fixture
def study(bundled_config):
    def parse(given, **top):
        config = {**bundled_config, "suite": "mine", "suites": {"mine": {"s": given}}, **top}
        return load(config).studies["s"]

    return parse


def test_defaults_are_the_papers(study):
    (mlp,), (transformer,) = study(MLP).points, study(JETS).points
    for settings in (mlp, transformer):
        assert (settings.batch_size, settings.learning_rate) == (128, 1e-4)
    assert (mlp.depth, mlp.warmup, mlp.schedule) == (3, 0, "constant")
    assert (transformer.depth, transformer.warmup) == (2, 0.05)


def test_lists_are_swept_and_strings_are_cast(study):
    points = study({**VMC, "width": ["2", 8], "coupling": ["5e-1", "critical"]}).points
    assert [(p.width, p.coupling) for p in points] == [
        (2, 0.5),
        (2, CRITICAL_COUPLING),
        (8, 0.5),
        (8, CRITICAL_COUPLING),
    ]
    assert pytest.approx(3.04438**-0.25, abs=1e-13) == CRITICAL_COUPLING


def test_a_count_may_have_an_exponent(study):
    assert study({**MLP, "n_train": "1.5e5"}).points[0].n_train == 150_000


def test_no_run_is_counted_twice(study):
    given = {**VMC, "width": [4, 4.0], "optimizer": ["adam", "sr"], "diag_shift": [0.1, 0.01]}
    points = [(p.optimizer, p.diag_shift, p.learning_rate) for p in study(given).points]
    assert points == [("adam", None, 0.003), ("sr", 0.1, 0.02), ("sr", 0.01, 0.02)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({**MLP, "epoch": 3}, "s.epoch: unknown setting. Did you mean 'epochs'"),
        ({**MLP, "seed": 3}, "s.seed: unknown setting. Did you mean 'seeds'"),
        ({"task": "vmc", "widht": 3}, "s.widht: unknown setting. Did you mean 'width'"),
        ({"task": "vmc"}, "s.width: this setting has no default"),
        ({"width": 4}, "s.task: this setting has no default. Choose from 'classification'"),
        ({**MLP, "width": [4, 0]}, "s.width: should be greater than or equal to 1, not 0"),
        ({**MLP, "width": True}, "s.width: should be a number, not true"),
        ({**MLP, "width": 2.5}, "s.width: should be a valid integer"),
        ({**MLP, "width": []}, "s.width: the list is empty"),
        ({**MLP, "seeds": [0, 1]}, "s.seeds: should be a valid integer, not [0, 1]"),
        ({**MLP, "seeds": 10**9}, "more than the limit of 200,000"),
        ({**MLP, "learning_rate": "inf"}, "s.learning_rate: should be a finite number"),
        ({**MLP, "dataset": "simulated_event4"}, "s.dataset: there is no data set"),
        ({**MLP, "dataset": "simulated_jets"}, "needs a data set with `classes`"),
        ({**MLP, "figure": "nqs_3x3"}, "s.figure: there is no classification figure"),
        ({**JETS, "model": "mlp"}, "s.model: jets need `transformer`"),
        ({**JETS, "dataset": "simulated_events4"}, "regression needs a data set with a `target`"),
        ({**MLP, "depth": None}, "s.depth: it is empty"),
        ({**MLP, "label_noise": 1}, "s.label_noise: should be less than 1"),
        ({**JETS, "heads": 3}, "`heads` (3) must divide `width` (4)"),
        ({**VMC, "dataset": "simulated_jets"}, "s.dataset: vmc reads no data"),
        ({**VMC, "lattice": 6}, "s.lattice: should be less than or equal to 5"),
        ({**VMC, "samples": 100}, "`chains` (16) must divide `samples` (100)"),
        ({**VMC, "optimizer": "lbfgs"}, "s.optimizer: should be 'sgd', 'adam' or 'sr'"),
    ],
)
def test_a_wrong_study_is_named(study, given, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(given)


EVENTS = {"kind": "events", "features": ["a"], "classes": {"s": "s.csv", "b": "b.csv"}}
LABELLED = {"kind": "events", "features": ["a", "y"], "files": "all.csv", "label": "y"}


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"devise": "cpu"}, "devise: unknown setting. Did you mean 'device'"),
        ({"suite": "mien"}, "suite: there is no suite 'mien'. Did you mean 'mine'"),
        ({"suite": "reference"}, "the name 'reference' is taken"),
        ({"studies": ["t"]}, "studies: there is no study 't'"),
        ({"suites": {"mine": {"../s": VMC}}}, "'../s' cannot be a name"),
        ({"suites": {"mine": {"nqs_3x3": VMC}}}, "the name 'nqs_3x3' is taken"),
        ({"datasets": {"=1+1": EVENTS}}, "'=1+1' cannot be a name"),
        ({"datasets": {"d": {**EVENTS, "features": []}}}, "d.features: the list is empty"),
        ({"datasets": {"d": {**EVENTS, "features": ["a", "a"]}}}, "lists 'a' twice"),
        ({"datasets": {"d": {**EVENTS, "label": "y"}}}, "either `classes`, or `files`"),
        ({"datasets": {"d": {**EVENTS, "cut": "a = 1"}}}, "d.cut: '=' at character 3"),
        ({"datasets": {"d": LABELLED}}, "the label 'y' is the answer"),
        ({"datasets": {"d": {"kind": "jets", "files": "j", "features": "ptfrac"}}}, "target away"),
    ],
)
def test_a_wrong_top_level_is_named(study, top, message):
    with pytest.raises(InputError, match=re.escape(message)):
        study(VMC, **top)


def test_a_flat_regression_has_the_mlps_defaults_and_none_of_the_transformers(study):
    datasets = {"d": {"kind": "events", "features": "a", "files": "a.csv", "target": "m"}}
    given = {**JETS, "dataset": "d", "heads": [1, 3], "pooling": ["sum", "mean"]}
    (point,) = study(given, datasets=datasets).points
    assert (point.depth, point.warmup, point.init, point.on_jets) == (3, 0, "he", False)
    with pytest.raises(InputError, match="has a target to regress"):
        study({**MLP, "dataset": "d"}, datasets=datasets)


def test_no_noise_is_the_run_without_the_setting(study):
    clean, noisy = study({**MLP, "label_noise": [0, None, 0.0, 0.1]}).points
    assert (clean, noisy.label_noise) == (*study(MLP).points, 0.1)
    assert "label_noise" not in clean.model_dump(exclude_none=True)


def test_the_limit_holds_for_the_suite_before_any_sweep_is_expanded(study):
    # Expanding the first would find its width of 0.
    suite = {name: {**VMC, "width": [0, 1], "seeds": 40_000} for name in "stu"}
    with pytest.raises(InputError, match="bring the suite to 240,000"):
        study(VMC, suites={"mine": suite})
