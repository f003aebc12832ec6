import gzip
import os
import re
import shutil
import signal
from functools import partial
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot

from redescent import store
from redescent.data.sources import locate

pytestmark = pytest.mark.slow


def shards():
    return list(store.SHARDS.glob("*.h5"))


def test_every_passing_fault_is_overcome(project, portal, assert_whole):
    portal.faults |= {
        "28100": [502, "page", 429, None, *[502] * 8],
        "ttbar_0.root": [502, 503, "redirect"],
        "ttbar_1.root": ["cut", "page", "untyped page", "cut"],
        "ttbar_2.root": ["cut", "ignore range"],
        "W_1.root": ["flip"],
        "W_2.root": ["cut", "wrong range"],
    }
    with uproot.recreate(portal.path("W_histograms.root")) as file:
        file["cut_flow"] = np.histogram([1.0])
    portal.publish(28100, "W_histograms.root", project.dataset["classes"]["W"])
    checksum = portal.listed["W_0.root"]["checksum"]
    portal.listed["W_0.root"]["checksum"] = checksum.removeprefix("adler32:").lstrip("0")
    output = project.snakemake("tables")
    assert_whole()
    assert not any(portal.faults.values())
    assert list(project.table().n_train_by_class) == ["20 ttbar; 20 W"]

    third = portal.listed["ttbar_1.root"]["size"] // 3
    assert portal.asked_for("ttbar_1.root") == [0, third, third, third, 2 * third]
    assert portal.asked_for("W_1.root") == [0, 0]
    assert not portal.asked_for("ttbar_allhad_1.root")
    assert portal.most_on_disk == 1
    refused, again = (when for _, _, when in portal.requests[2:4])
    assert again - refused >= 1
    assert re.search(r"ttbar_2.root: ([\d.]+ kB) of \1, .*B/s", output)

    # Finished runs need no data, so nothing is fetched for them again.
    shutil.rmtree(store.SHARDS)
    portal.requests.clear()
    project.snakemake("data", "tables")
    assert not portal.requests


def test_all_jobs_together_keep_to_the_rate(project, portal):
    project.config["seconds_per_request"] = 0.4
    portal.faults["W_2.root"] = ["redirect"]
    project.snakemake("data")
    times = sorted(when for _, _, when in portal.requests)
    assert len(times) == 10
    # A request arrives a little after its turn, so allow for that over each two gaps.
    assert min(b - a for a, b in [*pairwise(times[::2]), *pairwise(times[1::2])]) > 0.5


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        (["flip"] * 2, "has twice had the wrong checksum"),
        (["page"] * 10, "answers with a web page in place of the file"),
        ([404], "To do without it, list 'W_2.root'"),
    ],
)
def test_a_damaged_file_reaches_no_shard(project, portal, assert_whole, faults, message):
    portal.faults["W_2.root"] = faults
    assert message in project.error("data", "--keep-going")
    assert len(shards()) == 1
    project.snakemake("data")
    assert_whole()
    assert portal.asked_for("W_1.root") == [0]


@pytest.mark.alters_jobs
def test_a_kill_in_mid_file_loses_nothing(project, portal, assert_whole):
    portal.publish_events("W_3.root", "W", 3000)
    portal.faults["W_3.root"] = ["stall"]
    third = portal.listed["W_3.root"]["size"] // 3
    process = project.start("data")
    parts = partial(store.DOWNLOADS.glob, "*W_3.root.part")
    project.wait_for(lambda: [part.stat().st_size for part in parts()] == [third], process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()

    project.snakemake("--unlock")
    project.snakemake("data")
    assert_whole()
    assert [portal.asked_for(f"W_{i}.root") for i in range(4)] == [[0], [0], [0], [0, third]]


def test_a_file_on_tape_stops_everything_before_the_first_byte(project, portal, assert_whole):
    portal.listed["W_2.root"]["availability"] = "on demand"
    assert "'W_2.root' is on tape (`on demand`). Request it at" in project.error("data")
    assert {name for name, _, _ in portal.requests} == {"28100"}
    portal.listed["W_2.root"]["availability"] = "online"
    project.snakemake("data")
    assert_whole()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tree": "CollectionTree_PFlow"}, "Did you mean 'CollectionTree_PFlow_'"),
        ({"features": ["a", "B"]}, "has no column 'B'. Did you mean 'b'?"),
        ({"record": 7}, "answers 404 Not Found. Check the settings `portal` and `record`"),
        ({"classes": {"a": "W_1.root", "b": "Wh_24_01_28_tt.json"}}, "has no file or index"),
        (
            {"classes": {"a": "W_1.root", "b": "Wh_24_01_28_W_samples_root_file_index.json"}},
            "'W_1.root' is also in the class 'a'",
        ),
    ],
)
def test_a_mistake_shows_before_the_bulk(project, portal, change, message):
    project.dataset |= change
    assert message in project.error("--keep-going")
    assert not portal.asked_for("ttbar_2.root") + portal.asked_for("W_2.root")


def test_too_small_a_disk_shows_before_the_first_byte(project, portal):
    portal.listed["W_2.root"]["size"] = 10**16
    assert "free, and the data needs 10.0 PB" in project.error("data")
    assert len(portal.requests) == 1


def test_one_odd_file_can_be_left_out_without_fetching_the_others_again(
    project, portal, assert_whole
):
    portal.publish_events("W_3.root", "W", 3000, tree="other")
    message = project.error("data", "--keep-going")
    assert "list 'W_3.root' in datasets.sample.exclude.W" in message
    project.dataset["exclude"] = {"W": "W_3.root"}
    portal.requests.clear()
    project.snakemake("data")
    assert {name for name, _, _ in portal.requests} == {"28100"}
    assert_whole(leaving_out=["W_3.root"])


def test_a_folder_takes_the_place_of_all_downloads(project, portal, assert_whole):
    project.dataset["folder"] = str(portal.root / "eos" / "opendata")
    damaged = portal.path("W_2.root")
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "checksum of" in project.error("data", "--keep-going")
    assert [name for name, _, _ in portal.requests] == ["28100"]

    # With the record's list saved, no network is needed at all.
    del project.environment["MOCK_PORTAL"]
    damaged.unlink()
    assert "does not hold 'W_2.root'" in project.error("data")
    damaged.write_bytes(whole)
    project.snakemake("data")
    assert_whole()


def test_labels_keep_their_classes_over_several_files(project, portal):
    for name, labels in (("1.csv", "sb"), ("2.csv", "xbs")):
        rows = "".join(f"{ord(label)},{i % 97},{label}\n" for i, label in enumerate(labels * 100))
        portal.path(name).write_text(f"a,b,y\n{rows}")
        portal.publish(5, name)
    del project.dataset["classes"]
    project.dataset |= {"record": 5, "files": ["2.csv", "1.csv"], "label": "y", "allow_leaks": "a"}
    project.snakemake("data")
    with h5py.File(*shards()) as shard:
        labels = [ord(shard.attrs["classes"][i]) for i in shard["label"]]
        assert labels == list(shard["features"][:, 0]) == [*b"sb" * 100, *b"xbs" * 100]


def test_the_higgs_suite(project, portal, bundled_config):
    features = bundled_config["datasets"]["higgsml"]["features"]
    events = pd.DataFrame(np.random.default_rng(0).normal(size=(7000, 30)), columns=features)
    events = events.assign(Label=np.where(events.PRI_met > 0, "s", "b"), KaggleSet="t")
    name = "atlas-higgs-challenge-2014-v2.csv.gz"
    portal.path(name).write_bytes(gzip.compress(events.to_csv().encode(), 1))
    portal.publish(328, name)
    short = {"higgs": {"width": 8, "epochs": 40, "seeds": 1}}
    project.config |= {"suite": "higgs", "suites": {"higgs": short}}
    project.config["datasets"] = {"higgsml": {"allow_leaks": "PRI_met"}}
    project.snakemake("tables")
    assert project.table("higgs").test_error.item() < 0.2
    assert {asked for asked, _, _ in portal.requests} == {"328", name}

    # The one file is kept, so other features need no second download.
    project.config["datasets"]["higgsml"] = {"features": features[:3]}
    project.snakemake("data")
    assert (len(shards()), portal.asked_for(name)) == (2, [0])


def test_the_paper_suite_on_its_own_data_sets(project, portal, bundled_config):
    """Only the networks are shrunk. The data are far too few, which the ceiling must bear."""
    wh1lbb = bundled_config["datasets"]["wh1lbb15"]
    portal.records.clear()
    for process in [*wh1lbb["classes"], "theory"]:
        n_events = 700 if process == "triboson" else 4000
        portal.publish_events(f"{process}.root", process, n_events, wh1lbb["features"])
    shutil.copy(locate("bundled:jets.h5"), portal.path("mc-flavtag-ttbar-small.h5"))
    portal.publish(93940, "mc-flavtag-ttbar-small.h5")
    tiny = {"width": [4, 8], "epochs": 1, "evaluations": 2, "n_validation": 300, "n_test": 600}
    studies = [name for name, s in bundled_config["suites"]["paper"].items() if "dataset" in s]
    project.config |= {"suite": "paper", "max_seeds": 1}
    project.config["suites"] = {"paper": dict.fromkeys(studies, tiny)}

    project.config["studies"] = ["prior_natural"]
    project.snakemake("data")
    assert len(shards()) == 4
    project.config["studies"] = studies
    project.snakemake()
    fetched = [name for name, _, _ in portal.requests if "." in name]
    assert len(fetched) == len(set(fetched)) == len(shards()) == 16
    assert "theory.root" not in fetched
    used = {study: project.table(study).n_train_used[0] for study in studies}
    assert used["mlp_shallow"] == 3000
    # Each class holds out 60 events in 4,000.
    assert used["mlp_deep"] == 14 * 3940 + 689
    assert used["prior_balanced"] == used["prior_natural"] == 16_000 - 900
    assert len(list(Path("results/paper/figures").glob("hep_fig*.pdf"))) == 3
