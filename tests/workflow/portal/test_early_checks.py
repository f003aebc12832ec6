"""What must show before the bulk of a download."""

import re
import sys

import numpy as np
import pytest
import uproot

from redescent.data.preparation import make_shard, peek
from redescent.errors import InputError
from redescent.planning.planner import make_plan


@pytest.fixture
def survey(project, portal, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def first_job():
        plan = make_plan(project.config)
        peek(plan.peek.sources, plan.peek.access, plan.peek.demands)
        return plan

    return first_job


def test_a_new_record_id_is_asked_for_and_renames_no_run(project, portal, survey):
    before = make_plan(project.config).index
    project.dataset["record"] = "atlas-28100"
    assert (survey().index, len(portal.asked_for("atlas-28100"))) == (before, 1)
    project.dataset["record"] = "../28100"
    with pytest.raises(InputError, match="should be a record's id"):
        survey()


@pytest.mark.parametrize("is_on_tape", [True, False])
def test_the_state_of_a_direct_file_is_that_in_files_with_an_underscore(
    project, portal, survey, is_on_tape
):
    states = ["online", "on demand"][:: 1 if is_on_tape else -1]
    for name in ("W_1.root", "ttbar_1.root"):
        portal.publish(7, name)
    portal.listed["W_1.root"]["availability"] = states[0]
    portal.records[7]["_files"] = [{"key": "W_1.root", "availability": states[1]}]
    project.dataset |= {"record": 7, "classes": {"a": "W_1.root", "b": "ttbar_1.root"}}
    if is_on_tape:
        with pytest.raises(InputError, match="is on tape"):
            survey()
    else:
        survey()
    assert bool(portal.asked_for("W_1.root")) != is_on_tape


def test_a_marker_shows_in_the_first_piece(portal, survey):
    with uproot.recreate(portal.path("W_9.root")) as file:
        values = np.random.default_rng(0).normal(size=40)
        file.mktree("CollectionTree_PFlow_", {"a": values, "b": np.r_[values[1:], -999]})
    portal.publish(28100, "W_9.root", "Wh_24_01_28_W_samples_root_file_index.json")
    with pytest.raises(InputError, match="-999 stands apart from all other values of 'b'"):
        survey()
    assert not portal.asked_for("W_2.root")


@pytest.mark.parametrize("is_ceiling", [False, True])
def test_a_small_class_is_named_before_the_large_ones_are_read(
    project, portal, survey, capsys, is_ceiling
):
    portal.publish_events("rare_0.root", "rare", 50)
    portal.publish_events("rare_1.root", "rare", 60)
    project.dataset["classes"]["rare"] = "Wh_24_01_28_rare_samples_root_file_index.json"
    project.study |= {"n_train": 540, "n_train_is_ceiling": is_ceiling}
    message = "classes.rare: it has 110 events, and suites.mine.my study asks for 200."
    if is_ceiling:
        survey()
        assert message in capsys.readouterr().out
    else:
        with pytest.raises(InputError, match=re.escape(message)):
            survey()
        spec = [*make_plan(project.config).shards.values()][-1]
        with pytest.raises(InputError, match=re.escape(message)):
            make_shard(spec.source, spec.access, spec.demands)
    assert not portal.asked_for("ttbar_2.root")


def test_a_config_that_needs_xrootd_says_how_to_get_it(project, survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "XRootD", None)
    project.config["transport"] = "xrootd"
    with pytest.raises(InputError, match="pip install xrootd fsspec-xrootd"):
        survey()
