import shutil
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from redescent import bundle, store
from redescent.analysis.claims.findings import findings
from redescent.analysis.reference import archive, reference_suites
from redescent.analysis.report import write_report
from redescent.analysis.verdicts import judge_curves, verdict_table
from redescent.errors import InputError
from redescent.figures.draw import redraw_reference
from redescent.figures.registry import caption
from redescent.figures.verdict import verdict_svg
from redescent.store import atomic

MLP = {"task": "classification", "dataset": "simulated_events4", "n_train": 64, "seeds": 4}
MARKUP = "<script>alert(1)</script> & <img src=x>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.words, self.tags, self.addresses = [], set(), []
        self.feed(Path(path).read_text("utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


@pytest.fixture
def report(tabulate):
    def write(study, **others):
        plan = tabulate(study, **others)
        for figure in plan.figures.values():
            atomic.write(figure.files[1], "a picture")
        write_report(plan.report, caption, verdict_svg)
        return Page("results/demo/report.html")

    return write


def test_the_page_answers_first_and_needs_nothing_else(report):
    page = report({**MLP, "width": [2, 8, 3200], "figure": "hep_fig3_early_stopping"})
    parts = ["No. Between 2 and 3200", "The documents’ claims", "Figures", "Settings", "abc123"]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    assert page.addresses == ["data:image/png;base64,YSBwaWN0dXJl"] * 2
    assert "width 2, 8, 3200" in page.text
    assert "support no claim about ATLAS data" in page.text


def test_the_answer_is_not_no_where_nothing_was_fitted(report):
    assert "Not so far. No network has fitted" in report({**MLP, "width": [2, 8, 32]}).text
    page = report({**MLP, "width": [3, 9, 27]}, status=lambda run: "diverged")
    assert "Inconclusive. 12 values of the test loss by width are missing" in page.text


def test_good_runs_that_cannot_be_judged_are_not_called_failures(report):
    large = {"task": "vmc", "lattice": 5, "width": [2, 4, 8], "seeds": 3}
    page = report(large)
    assert "This cannot be tested." in page.text
    assert "known only up to lattice: 4 . 9 of 9 runs ended well" in page.text
    assert "missing, as runs diverged" not in page.text
    verdicts = pd.read_csv("results/demo/verdicts.csv")
    assert verdicts[["verdict", "missing"]].to_numpy().tolist() == [["inconclusive", 0]]
    page = report(large, small={**large, "lattice": 2})
    assert "For 1 of the curves the relative energy error cannot be measured" in page.text


def test_the_page_names_its_study_and_where_most_runs_failed(report):
    def status(run):
        return "diverged" if run.settings.width == 8 and run.seed else "ok"

    page = report({**MLP, "width": [2, 8, 32, 3200]}, status=status)
    assert "Is there double descent in the study s ?" in page.text
    assert "Inconclusive. 3 values of the test loss by width are missing" in page.text
    assert "Most runs failed at width 8, so the curve is unknown there." in page.text


def test_the_advice_fits_the_cause(report):
    def narrowest_fails(run):
        return "collapsed" if run.settings.width == 1 else "ok"

    assert (
        "Raise epochs or width"
        in report({**MLP, "width": [1, 2, 8, 32]}, status=narrowest_fails).text
    )
    page = report({**MLP, "width": [3, 9, 3200]}, trial={**MLP, "width": 6, "seeds": 1})
    assert "The test needs three seeds, and there are fewer at width 6." in page.text
    page = report({**MLP, "width": [5, 6, 7], "depth": [1, 2]}, status=lambda run: "diverged")
    assert "For 2 of the curves, too many runs diverged or collapsed" in page.text
    assert "beyond the sweep" not in page.text


def test_users_words_stay_text(report, bundled_config):
    classes = bundled_config["datasets"]["simulated_events4"]["classes"]
    classes[MARKUP] = classes.pop("W")
    page = report({**MLP, "width": 2, "note": f"Note {MARKUP}"})
    assert f"9 {MARKUP}" in page.text
    assert f"Note {MARKUP}" in page.text
    assert "script" not in page.tags
    assert len(page.addresses) == 1
    assert "claims" not in page.text.removesuffix("claims.csv, beside this page, hold its numbers.")


def test_each_swept_axis_gets_its_verdicts(report):
    report({**MLP, "width": [2, 8, 32], "n_train": [64, 128, 256], "depth": [1, 2]})
    verdicts = pd.read_csv("results/demo/verdicts.csv")
    main = verdicts[verdicts.main]
    assert main.x.value_counts().to_dict() == {"width": 6, "n_train": 6}
    assert {"n_train 64, depth 2", "width 8, depth 1"} < set(main.curve)
    assert (verdicts.x == "epoch").sum() == 18


def test_archived_studies_add_up_and_are_drawn_without_their_runs(report):
    with pytest.raises(InputError, match="Run the suite to its end"):
        archive(Path("results/demo"))
    gauge = {"task": "vmc", "width": [2, 4, 8], "seeds": 3}
    report({**MLP, "width": 2}, gauge=gauge)
    archive(Path("results/demo"))
    report({**MLP, "width": 3})
    archive(Path("results/demo"))
    runs = Path("results/demo/tables/s/runs.csv").read_text()
    shutil.move(store.REFERENCE, "elsewhere")
    shutil.rmtree("results")

    assert Path("elsewhere/demo/tables/s/runs.csv").read_text() == runs
    redraw_reference(Path("elsewhere"))
    assert {path.name for path in Path("results").rglob("*.pdf")} == {"s.pdf", "gauge.pdf"}
    assert "abc123" in Page("results/reference_figures/demo/report.html").text


def test_the_committed_findings_are_those_of_the_committed_tables():
    suites = list(reference_suites(bundle.REFERENCE))
    assert [suite.name for suite in suites] == ["demo", "paper"]
    for suite in suites:
        kept, computed = pd.read_csv(bundle.REFERENCE / suite.name / "claims.csv"), findings(suite)
        assert list(kept.finding) == list(computed.finding)
        assert list(kept.effect) == pytest.approx(list(computed.effect), rel=1e-5, nan_ok=True)
        kept = pd.read_csv(bundle.REFERENCE / suite.name / "verdicts.csv")
        computed = verdict_table(judge_curves([s.tables for s in suite.studies.values()], 0.1))
        for column in ("study", "verdict", "missing"):
            assert list(kept[column]) == list(computed[column])
        commits = [c for study in suite.studies.values() for c in study.provenance["commit"]]
        assert not [commit for commit in commits if "dirty" in commit or commit == "unknown"]
    assert sum(path.stat().st_size for path in bundle.REFERENCE.rglob("*.*")) < 10**7
