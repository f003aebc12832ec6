"""What a release has stored still opens. freeze.py wrote each archive with that release's code."""

import hashlib
import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from redescent import bundle, store
from redescent.analysis.tables import aggregate, read_tables
from redescent.data.preparation import make_shard
from redescent.notebook import draw
from redescent.planning.planner import make_plan
from redescent.store.records import read_record
from redescent.training.job import train_job

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))
TABLES = Path("results/kept/tables")
STUDIES = ["cut", "own_network", "flat_regression", "transformer", "vmc_sr", "vmc_adam"]
STUDIES += ["supervised", "random_features", "search", "redrawn"]
WITH_NETKET = ["netket_sr", "netket_adam", "own_system"]
STUDIES += [pytest.param(name, marks=pytest.mark.slow) for name in WITH_NETKET]
NEWER_THAN = {"0.2.1": ["search", "redrawn", "own_system"]}


@pytest.fixture(params=RELEASES, ids=lambda archive: archive.stem)
def plan(request, bundled_config, monkeypatch):
    """Unpacks a release's project, and plans it with today's code."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall()
    config = yaml.safe_load(Path("redescent.yaml").read_text())
    config["datasets"] |= bundled_config["datasets"]
    # The upgrade step of 0.3.0, where the dense network's default changed.
    for study in config["suites"]["kept"].values():
        if study.get("network") == "dense" and request.param.stem == "0.2.1":
            study.setdefault("chains", 16)
    yield lambda **changes: make_plan(config | changes)
    for module in ("nets", "spins"):
        sys.modules.pop(module, None)


def stored_runs(folder):
    return json.loads((folder / "study.json").read_text())["runs"]


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        ("demo", (1145, "a5f22a28b7a459c2")),
        ("higgs_excerpt", (450, "7f9ff4ec5aef1440")),
        ("paper", (7217, "9cd393b14e3da4b7")),
    ],
)
def test_the_reference_runs_keep_their_names(bundled_config, sample_file, suite, expected):
    """A change here makes every user train everything again."""
    if suite == "higgs_excerpt":
        Path(suite).symlink_to(sample_file("higgsml"))
    names = []
    for folder in sorted(bundle.REFERENCE.glob(f"{suite}/tables/*")):
        seeds = json.loads((folder / "study.json").read_text())["seeds"]
        chosen = {"suite": folder.parts[-3], "studies": folder.name, "max_seeds": seeds}
        planned = make_plan(bundled_config | chosen).tables[folder.name].runs
        assert list(planned) == stored_runs(folder), folder
        names += planned
    # So that new reference tables cannot hide a change of the names.
    assert (len(names), hashlib.sha256("".join(names).encode()).hexdigest()[:16]) == expected


def test_every_reference_table_opens():
    folders = list(bundle.REFERENCE.glob("*/tables/*"))
    assert len(folders) == 32
    for folder in folders:
        tables = read_tables(folder)
        assert list(tables.study.runs) == list(tables.runs.run) == stored_runs(folder)


def test_a_stored_project_needs_no_training_and_gives_the_same_tables(plan):
    planned = plan()
    assert (planned.jobs, planned.shards) == ([], {})
    assert {*planned.tables} == {folder.name for folder in TABLES.iterdir()}
    for name, spec in planned.tables.items():
        stored, made = read_tables(TABLES / name), aggregate(spec)
        assert stored.study.content == spec.content
        for file, table in (("runs.csv", made.runs), ("curves.csv", made.curves)):
            # 0.2.1 called stalled runs "ok". Its tables gain that status when they are read.
            columns = pd.read_csv(TABLES / name / file).columns
            texts = table[columns].to_csv(index=False), (TABLES / name / file).read_text()
            assert len({text.replace(",stalled,", ",ok,") for text in texts}) == 1
        assert list(stored.runs.status) == list(made.runs.status)


@pytest.mark.parametrize("study", STUDIES)
def test_a_stored_checkpoint_resumes_to_the_stored_result(plan, study, request):
    if study in NEWER_THAN.get(request.node.callspec.params["plan"].stem, ()):
        pytest.skip("This release did not have the settings of this study.")
    (run,) = stored_runs(TABLES / study)
    expected = read_record(run)
    shutil.move(store.record(run).parent, "finished")
    store.checkpoint(run).parent.mkdir()
    shutil.copy(f"checkpoints/{run}.npz", store.checkpoint(run))

    planned = plan(studies=study)
    for spec in planned.shards.values():
        make_shard(spec.source, spec.access)
    train_job(*planned.jobs)

    found = read_record(run)
    assert found.resumed_from_step == (expected.curves[-1]["step"] + 1) // 2
    assert (found.status, found.n_params) == (expected.status, expected.n_params)
    for name, value in expected.metrics.items():
        # Rounding differs between processors.
        near = value if isinstance(value, str) else pytest.approx(value, rel=2e-3, abs=1e-9)
        assert found.metrics[name] == near, name
    curves = (pd.DataFrame(r.curves)[[*expected.curves[0]]] for r in (found, expected))
    pd.testing.assert_frame_equal(*curves, rtol=2e-3, atol=1e-9)
    with np.load(store.weights(run)) as weights, np.load("finished/weights.npz") as kept:
        assert weights.files == kept.files
        for name in {*kept.files} - {"header"}:
            # Adam magnifies the rounding of a gradient that is zero, as that of the keys' bias is.
            compared = slice(-1) if study == "transformer" else ...
            np.testing.assert_allclose(weights[name][compared], kept[name][compared], atol=2e-3)


@pytest.mark.parametrize("study", ["cut", "transformer"])
def test_a_table_from_before_a_setting_existed_is_drawn(plan, study):
    """The tables of 0.1.0 have no columns for `model` and `label_noise`."""
    path = TABLES / study / "runs.csv"
    table = pd.read_csv(path, dtype=str)
    table.drop(columns=["model", "model_digest", "label_noise"]).to_csv(path, index=False)
    tables = read_tables(path.parent)
    assert (tables.runs.model.item(), tables.runs.label_noise.item()) == (table.model.item(), 0)
    assert draw(tables).axes[0].lines[0].get_ydata() == [tables.runs.test_loss.item()]
