"""Figures of made-up records, with the failures and odd sweeps that real studies have."""

import pytest
from pypdf import PdfReader

from redescent import store
from redescent.analysis.tables import METRICS, read_tables, write_tables
from redescent.figures import draw, general, nqs
from redescent.planner import make_plan
from redescent.runs import Record
from redescent.trainer import evaluation_steps

COMMON = {"width": [2, 8, 32], "seeds": 3}
MLP = {**COMMON, "task": "classification", "dataset": "simulated_events4", "n_train": 64}
STUDIES = {
    "hep_fig1_jet_pt": {**MLP, "task": "regression", "dataset": "simulated_jets"},
    "hep_fig2_class_prior": MLP,
    "hep_fig3_early_stopping": MLP,
    "nqs_small_lattice": {**COMMON, "task": "vmc", "lattice": 2},
    "nqs_3x3": {**COMMON, "task": "vmc"},
}


def made_up(run, status):
    value = 1000 if status == "collapsed" else (1 + run.seed) / run.settings.width
    row = dict.fromkeys(METRICS[run.settings.task], None if status == "diverged" else value)
    steps = evaluation_steps(9, run.settings.evaluations)
    return Record(
        identity=run.identity,
        status=status,
        n_params=run.settings.width**2,
        train_counts={"vmc": [], "regression": [64]}.get(run.settings.task, [16, 16, 16, 9]),
        train_seconds=1,
        metrics=row,
        curves=[{**row, "step": step, "epoch": step} for step in steps],
        provenance={},
    )


@pytest.fixture
def tabulate(bundled_config):
    def plan_with_tables(study, status=lambda run: "ok", **others):
        plan = make_plan({**bundled_config, "suites": {"demo": {"s": study, **others}}})
        for run in (run for job in plan.jobs for run in job.runs):
            store.write(store.record(run.id), made_up(run, status(run)).model_dump_json())
        for table in plan.tables.values():
            write_tables(table)
        return plan

    return plan_with_tables


def text_of(spec):
    draw.write_figure(spec)
    return " ".join(PdfReader(spec.files[0]).pages[0].extract_text().split())


def some_fail(run):
    return {(2, 0): "collapsed", (8, 2): "diverged"}.get((run.settings.width, run.seed), "ok")


@pytest.mark.parametrize("figure", STUDIES)
@pytest.mark.parametrize(
    ("status", "sentence"),
    [
        (some_fail, "Of 9 runs, 1 collapsed and 1 diverged"),
        (lambda run: "diverged", "Of 9 runs, 9 diverged"),
    ],
)
def test_failed_runs_are_counted_on_every_figure(tabulate, figure, status, sentence):
    plan = tabulate({**STUDIES[figure], "figure": figure}, status)
    for name in (figure, "s"):
        assert sentence in text_of(plan.figures[name])


def test_failed_runs_are_marked_and_not_averaged(tabulate):
    tables = read_tables(tabulate(MLP, some_fail).tables["s"].folder)
    curve, *others = general.study_figure([tables]).axes[0].lines
    assert list(curve.get_ydata()) == [2.5 / 2, 1.5 / 8, 2 / 32]
    marks = {
        line.get_marker(): line.get_xydata().tolist() for line in others if len(line.get_xdata())
    }
    assert (marks["x"], marks["^"][0][0]) == ([[2, 1000]], 8)


def test_only_seeds_are_pooled(tabulate):
    study = {**MLP, "depth": [1, 2], "balanced": [True, False], "width": 4, "seeds": 1}
    text = text_of(tabulate(study).figures["s"])
    for depth in (1, 2):
        for prior in ("balanced", "natural prior"):
            assert f"depth {depth}, {prior}" in text
    assert "1 seed." in text


def test_users_words_stay_text(tabulate):
    note = r"costs $5 or $\frac{ 50% _x^"
    assert note in text_of(tabulate({**STUDIES["nqs_3x3"], "note": note}).figures["s"])


def test_studies_that_would_share_a_title_are_named(tabulate):
    study = {**MLP, "figure": "hep_fig3_early_stopping"}
    plan = tabulate(study, torch_default={**study, "init": "torch"})
    assert "torch_default" in text_of(plan.figures["hep_fig3_early_stopping"])


def test_a_study_has_one_colour_in_all_panels(tabulate):
    study = STUDIES["nqs_3x3"]
    plan = tabulate({**study, "coupling": [0.5, 1]}, deep={**study, "coupling": [1, 2], "depth": 4})
    figure = nqs.across_the_transition([read_tables(t.folder) for t in plan.tables.values()])
    lines = [line for axes in figure.axes for line in axes.lines if "SR" in line.get_label()]
    looks = {line.get_label(): line.get_color() for line in lines}
    assert list(looks) == ["invariant, SR, depth 2", "invariant, SR, depth 4"]
    assert len({(line.get_label(), line.get_color()) for line in lines}) == len({*looks.values()})


def test_a_single_point_is_visible_on_a_sane_axis(tabulate):
    plan = tabulate({**MLP, "width": 4, "evaluations": 1})
    for axes in general.study_figure([read_tables(plan.tables["s"].folder)]).axes:
        low, high = axes.get_xlim()
        assert 2 < high / low < 100
        assert any(line.get_marker() == "o" for line in axes.lines)


def test_tables_and_figures_give_the_true_counts(tabulate):
    plan = tabulate({**MLP, "figure": "hep_fig2_class_prior"}, some_fail)
    runs = read_tables(plan.tables["s"].folder).runs
    assert set(runs.n_train_by_class) == {"16 Signal; 16 st; 16 ttbar; 9 W"}
    assert "57 events in 4 classes" in text_of(plan.figures["hep_fig2_class_prior"])
    assert "57 of the 64 asked for training, 9 in the rarest class" in text_of(plan.figures["s"])


def test_studies_that_differ_only_in_width_make_one_curve(tabulate):
    study = STUDIES["nqs_3x3"]
    plan = tabulate(study, wide={**study, "width": [32, 64]})
    figure = nqs.across_the_transition([read_tables(t.folder) for t in plan.tables.values()])
    (line,) = [line for line in figure.axes[0].lines if "SR" in line.get_label()]
    assert line.get_xydata().tolist() == [[w**2, 2 / w] for w in (2, 8, 32, 64)]
