import dataclasses
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from redescent import bundle, store
from redescent.analysis.claims.findings import findings
from redescent.analysis.reference import archive, reference_suites
from redescent.analysis.report import write_page, write_report
from redescent.analysis.verdicts import judge_curves, verdict_table
from redescent.errors import InputError
from redescent.figures.redraw import redraw_reference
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
    def write(study, value=lambda run: (1 + run.seed / 1000) / run.settings.width, **others):
        plan = tabulate(study, value=value, **others)
        for figure in plan.figures.values():
            atomic.write(figure.files[1], "a picture")
        write_report(plan.report, caption, verdict_svg)
        return Page("results/demo/report.html")

    return write


def test_the_page_answers_first_and_needs_nothing_else(report):
    page = report({**MLP, "width": [2, 8, 3200], "figure": "hep_fig3_early_stopping"})
    parts = ["No. In the study s, the test loss has no peak from width 2 to 3,200.", "How sure"]
    parts += ["What next?", "The numbers", "The documents’ claims", "Figures", "Settings", "abc123"]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    curve, *others = page.addresses
    assert curve.startswith("data:image/svg+xml;base64,")
    assert others == ["#claims", *["data:image/png;base64,YSBwaWN0dXJl"] * 2]
    assert "width 2, 8, 3200" in page.text
    assert "support no claim about ATLAS data" in page.text


def reference_page(*names):
    (demo, *_) = reference_suites(bundle.REFERENCE)
    studies = {name: demo.studies[name] for name in names}
    write_page(dataclasses.replace(demo, studies=studies), {}, verdict_svg, Path())
    return Page("report.html")


def test_the_opening_says_which_metrics_lack_the_peak_and_what_to_do():
    opening = reference_page("mlp_shallow").text.partition("The numbers")[0]
    for sentence in (
        "Yes. In the study mlp_shallow, the test loss peaks at width 20",
        "(95% interval: 1.97 to 2.17; 10 seeds; p < 0.0001)",
        "The early-stopped test loss has no peak.",
        "The temperature-scaled test loss has no confirmed peak, and none higher than 1.21.",
        "The test error rate has no confirmed peak, and none higher than 1.15.",
        "Stop training early, at the lowest validation loss: at width 20 that lowers",
    ):
        assert sentence in opening


def test_an_open_answer_says_how_many_seeds_it_needs():
    page = reference_page("jet_pt")
    assert "Inconclusive. In the study jet_pt, a peak in the test loss by width is" in page.text
    assert "Set seeds: 10 and run again." in page.text


def test_several_curves_are_summed_up_and_each_is_drawn():
    page = reference_page("jet_pt", "mlp_shallow", "prior_natural")
    assert "confirmed in 1 of the 3 curves of the suite demo, in mlp_shallow." in page.text
    assert "The curve is still rising in 1 and the verdict is open in 1." in page.text
    assert sum("svg" in address[:20] for address in page.addresses) == 4


def test_the_answer_is_not_no_where_the_sweep_ends_too_soon(report):
    page = report({**MLP, "width": [1, 2, 8, 32]})
    assert "Not so far. In the study s, the test loss has no peak from width 1 to 32" in page.text
    assert "Raise epochs or width" in page.text
    page = report({**MLP, "width": [3, 9, 27]}, value=lambda run: run.settings.width / 100)
    assert "Not so far. In the study s, the test loss is still rising at width 27." in page.text
    assert "Extend the curve with wider networks" in page.text


def test_good_runs_that_cannot_be_judged_are_not_called_failures(report):
    large = {"task": "vmc", "lattice": 5, "width": [2, 4, 8], "seeds": 3}
    assert "variance of the energy" in report(large).text
    page = report({**large, "metric": "relative_error"})
    assert "This cannot be tested." in page.text
    assert "known only up to lattice: 4" in page.text
    assert "9 of 9 runs ended well" in page.text
    assert "runs failed" not in page.text
    verdicts = pd.read_csv("results/demo/verdicts.csv").query("main")
    assert verdicts[["verdict", "missing"]].to_numpy().tolist() == [["inconclusive", 0]]


@pytest.mark.parametrize(
    ("failure", "cause", "advice"),
    [
        (
            "diverged",
            "Most runs failed at width 8, so the curve is unknown",
            "Try a lower learning",
        ),
        ("stalled", "Most runs stalled at width 8, and learned next to", "Train them for longer"),
    ],
)
def test_the_advice_fits_the_failure(report, failure, cause, advice):
    def status(run):
        return failure if run.settings.width == 8 and run.seed else "ok"

    opening = report({**MLP, "width": [2, 8, 32, 3200]}, status=status).text.split("The numbers")[0]
    assert ("Inconclusive." in opening, cause in opening, advice in opening) == (True, True, True)
    page = report({**MLP, "width": [5, 6, 7], "depth": [1, 2]}, status=lambda run: failure)
    assert "No peak is confirmed in any of the two curves of the study s." in page.text
    assert "at every width" in page.text
    assert "may lie beyond" not in page.text


def test_a_width_with_too_few_seeds_is_named(report):
    page = report({**MLP, "width": [3, 9, 3200]}, trial={**MLP, "width": 6, "seeds": 1})
    assert "needs at least 3 seeds with a value, and has 1 at width 6." in page.text


def test_users_words_stay_text(report, bundled_config):
    classes = bundled_config["datasets"]["simulated_events4"]["classes"]
    classes[MARKUP] = classes.pop("W")
    page = report({**MLP, "width": 2, "note": f"Note {MARKUP}"})
    assert f"9 {MARKUP}" in page.text
    assert f"Note {MARKUP}" in page.text
    assert "script" not in page.tags
    assert [address[:11] for address in page.addresses] == ["data:image/"] * 2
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
    shutil.move(store.REFERENCE, "elsewhere")
    shutil.rmtree("results")

    assert list(pd.read_csv("elsewhere/demo/tables/s/runs.csv").width.unique()) == [2, 3]
    redraw_reference(Path("elsewhere"))
    assert {path.name for path in Path("results").rglob("*.pdf")} == {"s.pdf", "gauge.pdf"}
    assert "abc123" in Page("results/reference_figures/demo/report.html").text


def test_the_committed_findings_are_those_of_the_committed_tables():
    suites = list(reference_suites(bundle.REFERENCE))
    assert [suite.name for suite in suites] == ["demo", "higgs_excerpt", "paper"]
    for suite in suites:
        kept, computed = pd.read_csv(bundle.REFERENCE / suite.name / "claims.csv"), findings(suite)
        assert list(kept.finding) == list(computed.finding)
        assert list(kept.effect) == pytest.approx(list(computed.effect), rel=1e-5, nan_ok=True)
        kept = pd.read_csv(bundle.REFERENCE / suite.name / "verdicts.csv")
        computed = verdict_table(judge_curves([s.tables for s in suite.studies.values()], 0.1))
        for column in ("study", "verdict", "missing", "reason"):
            assert list(kept[column]) == list(computed[column])
        commits = [c for study in suite.studies.values() for c in study.provenance["commit"]]
        assert not [commit for commit in commits if "dirty" in commit or commit == "unknown"]
    assert sum(path.stat().st_size for path in bundle.REFERENCE.rglob("*.*")) < 15 * 10**6
