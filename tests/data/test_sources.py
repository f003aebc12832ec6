import math
import re
from pathlib import Path

import pytest

from redescent.data.datasets import Events
from redescent.data.portal.access import Access
from redescent.data.sources import find_files, resolve
from redescent.errors import InputError
from redescent.planning.planner import make_plan
from redescent.planning.studies import load
from redescent.specs.jobs import ShardSpec

REMOTE = {"record": 1, "features": "x", "classes": {"a": ["1.root", "2.root"], "b": "3.root"}}


def first_source(**changes):
    return resolve("sample", Events(**REMOTE | changes)).sources[0]


def test_markers_that_are_no_numbers_reach_the_job_and_tell_data_apart():
    ids = set()
    for marker in (math.nan, math.inf, -math.inf):
        spec = ShardSpec(source=first_source(missing=marker), access=Access())
        spec.write()
        read = ShardSpec.read(spec.path).source
        assert (repr(read.selection.missing), read.id) == (f"({marker},)", spec.source.id)
        ids.add(read.id)
    assert len(ids) == 3


def test_portal_data_are_named_by_record_and_selection_alone():
    same = [{"folder": "copy"}, {"classes": {"z": ["2.root", "1.root"], "y": "4.root"}}]
    same += [{"exclude": {"b": "3.root"}}, {}]
    other = [{"record": 2}, {"features": "y"}, {"exclude": {"a": "1.root"}}, {}]
    assert len({first_source(**changes).id for changes in same}) == 1
    assert len({first_source(**changes).id for changes in other}) == len(other)


def test_null_removes_a_class(bundled_config):
    bundled_config["datasets"]["wh1lbb15"]["classes"]["other"] = None
    assert len(load(bundled_config).datasets["wh1lbb15"].classes) == 14


def test_the_two_sets_of_wh1lbb_share_their_shards_and_a_folder(bundled_config):
    bundled_config["datasets"]["wh1lbb4"]["folder"] = "copy"
    shards = make_plan({**bundled_config, "suite": "paper"}).shards.values()
    assert len(shards) == 15 + 1
    copied = {shard.source.class_name for shard in shards if shard.source.remote.folder}
    assert copied == {"Signal", "st", "ttbar", "W"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"record": None, "folder": "copy"}, "`folder` is for the files of a `record`"),
        ({"exclude": {"c": "1.root"}}, "`exclude` lists files of a `record` under the names"),
        ({"classes": {"a": "1.root", "b": "1.root"}}, "classes.b: '1.root' has the same content"),
    ],
)
def test_a_wrong_origin_is_explained(bundled_config, changes, message):
    bundled_config["datasets"]["sample"] = {"kind": "events", **REMOTE, **changes}
    with pytest.raises(InputError, match=re.escape(message)):
        resolve("sample", load(bundled_config).datasets["sample"])


def test_studies_without_data_do_not_wait_for_a_download(bundled_config):
    plan = make_plan({**bundled_config, "suite": "paper"})
    awaited = {(bool(job.data), job.after) for job in plan.jobs}
    assert awaited == {(True, (plan.check.marker,)), (False, (plan.peek.marker,))}


def test_a_pattern_finds_its_files_in_order_unless_it_is_a_name():
    Path("é/deep.csv").mkdir(parents=True)
    for name in ("é/b.csv", "é/deep.csv/c.csv", "é/a.csv", "x[1].csv", "x1.csv"):
        Path(name).touch()

    def found(pattern):
        return [str(path) for path in find_files(pattern, "files")]

    assert found("é/**/*.csv") == ["é/a.csv", "é/b.csv", "é/deep.csv/c.csv"]
    assert (found("x[1].csv"), found("x[12].csv")) == (["x[1].csv"], ["x1.csv"])
    assert found(f"{Path.cwd()}/x?.csv") == [f"{Path.cwd()}/x1.csv"]
    assert [Path(path).name for path in found("bundled:tt*")] == ["ttH.root", "ttbar.root"]
    with pytest.raises(InputError, match=re.escape("files: no file matches '*.root'")):
        found("*.root")
