import re
from pathlib import Path

import pytest

from redescent import store
from redescent.cli.main import main
from redescent.planning.planner import make_plan
from redescent.planning.studies import load
from redescent.store import atomic


@pytest.fixture
def plan(capsys, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", None)

    def text(*arguments):
        main(["plan", *arguments])
        return capsys.readouterr().out

    return text


def row(text, study):
    return re.search(rf"^{study} (.*)", text, re.MULTILINE)[1].split()


def test_the_paper_suite_is_priced_offline(plan):
    text = plan("--config", "suite=paper", "transport=https")
    assert row(text, "mlp_deep")[:4] == ["0", "70", "1.5k-1.01B", "1.17M"]
    assert "To download: 622.1 GB" in text
    assert not store.STORE.exists()
    assert re.search(r"To download: 4\.\d GB", plan("--config", "suite=paper"))
    assert "To download: 65.6 MB" in plan("--config", "suite=higgs")


def test_one_seed_comes_first_and_counts_towards_five(plan, bundled_config):
    for job in make_plan({**bundled_config, "suite": "paper", "max_seeds": 1}).jobs:
        atomic.write(store.record(job.runs[0].id), "")
    assert "To download: nothing" in plan("--config", "suite=paper", "max_seeds=1")
    Path("mine.yaml").write_text("suite: paper\nstudies: [jet_pt]")
    text = plan("--configfile", "mine.yaml")
    assert row(text, "jet_pt")[:2] == ["14", "56"]
    assert "To download: 3.1 GB" in text


def test_the_paper_suite_has_the_documents_sizes(bundled_config):
    studies = load({**bundled_config, "suite": "paper"}).studies
    largest = {name: study.points[-1] for name, study in studies.items()}
    jets = largest["jet_pt"]
    assert (jets.n_train, jets.epochs, jets.width) == (40_000, 4000, 2048)
    mlps = [(p.n_train, p.depth, p.balanced) for p in largest.values() if hasattr(p, "balanced")]
    assert mlps == [(800_000, 3, True), (7 * 10**6, 3, False), (3000, 3, True), (150_000, 16, True)]
    for name, study in studies.items():
        assert study.options.seeds >= (5 if study.options.dataset else 10)
        assert study.options.seeds_per_job == (10 if name.startswith("random_features") else 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--configfile", "lost.yaml"], "config 'lost.yaml' cannot be read"),
        (["--config", "suite"], "config cannot be read"),
        (["--config", "suite=papers"], "Did you mean 'paper'"),
    ],
)
def test_a_wrong_config_is_explained(plan, arguments, message):
    with pytest.raises(SystemExit, match=message):
        plan(*arguments)
