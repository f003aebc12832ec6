import re

import pytest

from redescent.machine import memory


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        (
            "study",
            {"widht": 4},
            "suites.mine.my study.widht: unknown setting. Did you mean 'width'",
        ),
        ("study", {"width": [4, 0]}, "my study.width: should be greater than or equal to 1, not 0"),
        (
            "dataset",
            {"classes": {"s": "lost.csv", "b": "my background.csv"}},
            "datasets.sample.classes.s: there is no file 'lost.csv'. Correct the path",
        ),
        (
            "dataset",
            {"features": ["a", "B"]},
            "datasets.sample.features: 'my signal.csv' has no column 'B'. Did you mean 'b'?",
        ),
        (
            "study",
            {"n_train": 142},
            "my study.n_train: the class 'signal' of the data set 'sample' has 100 events, and 101 "
            "are needed: 71 to train, 10 to validate and 20 to test. Add files, or set "
            "`n_train: 140`",
        ),
        ("study", {"n_test": 1}, "my study.n_test: the class 'background' would get none"),
    ],
)
def test_a_mistake_gets_one_message_before_any_training(project, part, change, message):
    getattr(project, part).update(change)
    project.suite["needs no data"] = {"task": "vmc", "width": 2, "seeds": 1, "steps": 1}
    assert message in project.error("--keep-going")
    assert not project.records()


def test_status_shows_why_the_data_failed(project):
    project.dataset["features"] = ["a", "B"]
    message = project.error()
    status = project.redescent("status")
    assert f"{message}\n    log: results/store/logs/peek.log" in status
    assert "Snakemake is not running" in status


def test_a_class_may_be_used_to_its_last_event(project):
    project.study["n_train"] = 140
    project.snakemake("tables")
    assert list(project.table().n_train) == [140]


def test_a_network_too_large_for_this_machine_is_refused_before_any_job(project):
    del project.config["suite"]
    project.study["width"] = [2, 10**6]
    assert project.jobs()["train_network"] == 2
    widest = re.search(r"GB of memory.*up to ([\d,]+) would fit", project.error())[1]
    # An MLP of three layers keeps five numbers of 4 bytes for each of its 2 width² weights.
    assert 0.3 < 40 * int(widest.replace(",", "")) ** 2 / (1e6 * memory.host_mb()) < 1
    assert not project.records()
    project.snakemake("data")
