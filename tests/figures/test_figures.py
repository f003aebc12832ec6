"""Figures of made-up records, with the failures and odd sweeps that real studies have."""

from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader

from redescent.analysis.claims.findings import DOCUMENTS
from redescent.analysis.sweeps import sweeps_of
from redescent.analysis.tables import read_tables
from redescent.errors import InputError
from redescent.figures import draw
from redescent.figures.documents import gauge, place
from redescent.figures.labelling import settle_ticks
from redescent.figures.registry import FIGURES
from redescent.figures.study import study_figure

COMMON = {"width": [2, 8, 32], "seeds": 3}
MLP = {**COMMON, "task": "classification", "dataset": "simulated_events4", "n_train": 64}
STUDIES = {
    "hep_fig1_jet_pt": {**MLP, "task": "regression", "dataset": "simulated_jets"},
    "hep_fig2_class_prior": MLP,
    "hep_fig3_early_stopping": MLP,
    "nqs_small_lattice": {**COMMON, "task": "vmc", "lattice": 2},
    "nqs_3x3": {**COMMON, "task": "vmc"},
    "nqs_fig1_supervised": {**COMMON, "task": "supervised"},
    "nqs_explanation": {**COMMON, "task": "supervised", "training": "vmc"},
}
# No claim of the documents rests on these.
OUR_OWN = {
    "nqs_reuse": {**COMMON, "task": "supervised", "training": "fixed_sample"},
    "nqs_place_network": {**COMMON, "task": "supervised"},
    "nqs_place_features": {**COMMON, "task": "random_features"},
}
STUDIES |= OUR_OWN


@pytest.fixture(autouse=True)
def only_pdf(monkeypatch):
    monkeypatch.setattr(draw, "FIGURE_FORMATS", ["pdf"])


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
        (lambda run: "stalled", "Of 9 runs, 9 stalled"),
    ],
)
def test_failed_runs_are_counted_on_every_figure(tabulate, figure, status, sentence):
    if "stalled" in sentence and STUDIES[figure]["task"] == "random_features":
        pytest.skip("A fit that is solved exactly never stalls.")
    plan = tabulate({**STUDIES[figure], "figure": figure}, status)
    for name in (figure, "s"):
        assert sentence in text_of(plan.figures[name])


def test_failed_runs_are_marked_and_not_averaged(tabulate):
    tables = read_tables(tabulate(MLP, some_fail).tables["s"].folder)
    curve, *others = study_figure([tables]).axes[0].lines
    assert list(curve.get_ydata()) == [2.5 / 2, 1.5 / 8, 2 / 32]
    marks = {
        line.get_marker(): line.get_xydata().tolist() for line in others if len(line.get_xdata())
    }
    assert (marks["x"], marks["^"][0][0]) == ([[2, 1000]], 8)


def test_stalled_runs_are_shown_as_such_and_make_no_line(tabulate):
    tables = read_tables(tabulate(MLP, lambda run: "stalled").tables["s"].folder)
    figure = study_figure([tables])
    final, _, training, *_ = figure.axes
    marks = [line.get_xydata().tolist() for line in final.lines if line.get_marker() == ">"]
    assert [points for points in marks if points] == [[[width, 1000]] * 3 for width in (2, 8, 32)]
    assert np.isnan(final.lines[0].get_ydata()).all()
    assert "stalled runs" in [text.get_text() for text in figure.legends[0].texts]
    assert training.get_ylim()[0] < 1000 < training.get_ylim()[1]


def test_a_run_that_two_studies_share_is_counted_once(tabulate):
    study = {**STUDIES["nqs_3x3"], "figure": "nqs_3x3"}
    plan = tabulate(study, some_fail, wide={**study, "width": [8, 64]})
    assert "Of 12 runs, 1 collapsed and 1 diverged" in text_of(plan.figures["nqs_3x3"])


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


@pytest.mark.parametrize(("widths", "lengths"), [([64, 128], [5]), ([32, 64], [4])])
def test_wider_states_that_are_evaluated_less_often_continue_the_curve(tabulate, widths, lengths):
    study = STUDIES["nqs_3x3"]
    plan = tabulate(study, wide={**study, "width": widths, "evaluations": 2})
    studies = [read_tables(t.folder) for t in plan.tables.values()]
    lines = gauge.across_the_transition(studies).axes[0].lines
    assert [len(line.get_xdata()) for line in lines if "SR" in line.get_label()] == lengths
    assert [len(sweep.curve("energy").places) for sweep in sweeps_of(studies)] == lengths


def test_a_study_has_one_colour_in_all_panels(tabulate):
    study = STUDIES["nqs_3x3"]
    plan = tabulate({**study, "coupling": [0.5, 1]}, deep={**study, "coupling": [1, 2], "depth": 4})
    figure = gauge.across_the_transition([read_tables(t.folder) for t in plan.tables.values()])
    lines = [line for axes in figure.axes for line in axes.lines if "SR" in line.get_label()]
    looks = {line.get_label(): line.get_color() for line in lines}
    assert list(looks) == ["invariant, SR, depth 2", "invariant, SR, depth 4"]
    assert len({(line.get_label(), line.get_color()) for line in lines}) == len({*looks.values()})


def test_a_single_point_is_visible_on_a_sane_axis(tabulate):
    plan = tabulate({**MLP, "width": 4, "evaluations": 1})
    for axes in study_figure([read_tables(plan.tables["s"].folder)]).axes:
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
    figure = gauge.across_the_transition([read_tables(t.folder) for t in plan.tables.values()])
    (line,) = [line for line in figure.axes[0].lines if "SR" in line.get_label()]
    assert line.get_xydata().tolist() == [[w**2, 2 / w] for w in (2, 8, 32, 64)]


def test_the_axis_with_the_most_values_is_drawn_along(tabulate):
    plan = tabulate({**MLP, "width": [2, 8], "n_train": [64, 128, 256]})
    figure = study_figure([read_tables(plan.tables["s"].folder)])
    crossed, _, across, alone, *_ = (axes for axes in figure.axes)
    lines = {line.get_label(): line.get_xydata().tolist() for line in crossed.lines}
    assert lines == {f"width {w}": [[n, 2 / w] for n in (64, 128, 256)] for w in (2, 8)}
    assert (across.get_xlabel(), alone.get_xlabel()) == ("Width", "Training set size")


@pytest.mark.parametrize(("steps", "is_shown"), [(720_000, True), (1000, False)])
def test_published_values_stand_only_beside_the_same_settings(tabulate, steps, is_shown):
    plan = tabulate({**STUDIES["nqs_fig1_supervised"], "steps": steps})
    assert ("Moss et al., published" in text_of(plan.figures["s"])) == is_shown


@pytest.mark.parametrize(
    ("n", "name", "message"),
    [(1, "hep_fig3", "no figure"), (2, "", "Give one study"), (1, "nqs_3x3", "the task vmc")],
)
def test_a_notebook_is_told_its_mistake(tabulate, n, name, message):
    tables = read_tables(tabulate(MLP).tables["s"].folder)
    with pytest.raises(InputError, match=message):
        draw.draw(*[tables] * n, name=name)


@pytest.mark.parametrize("figure", ["hep_fig2_class_prior", "hep_fig3_early_stopping"])
def test_a_users_network_is_called_by_its_name(tabulate, figure):
    Path("nets.py").write_text("def build(width, n_inputs, n_outputs): ...")
    plan = tabulate({**MLP, "model": ["mlp", "nets:build"], "figure": figure})
    text = text_of(plan.figures[figure])
    assert ("3 layers, 57 events" in text, "nets:build, 57 events" in text) == (True, True)
    assert "nan" not in text


@pytest.mark.parametrize(("dataset", "rows"), [("masses", "events"), ("simulated_jets", "jets")])
def test_the_rows_of_a_table_are_not_called_jets(tabulate, bundled_config, dataset, rows):
    masses = {"kind": "events", "files": "bundled:st.root", "features": "m_T", "target": "m_bb"}
    bundled_config["datasets"]["masses"] = masses
    plan = tabulate({**STUDIES["hep_fig1_jet_pt"], "dataset": dataset, "figure": "hep_fig1_jet_pt"})
    text = text_of(plan.figures["hep_fig1_jet_pt"])
    assert f"Training on 64 {rows}" in text
    assert ("linear fit" in text) == (rows == "events")


def test_every_document_figure_is_tested_here_and_claims_name_only_those():
    assert {name for name, figure in FIGURES.items() if figure.task} == {*STUDIES}
    claims = [claim for claims in DOCUMENTS.values() for claim in claims]
    needed = {figure for claim in claims for needs in claim.needs for figure in needs.figures}
    assert needed == {*STUDIES} - {*OUR_OWN}


def test_each_hilbert_space_has_a_panel_and_each_training_set_one_colour(tabulate):
    study = {**STUDIES["nqs_place_network"], "sites": [6, 8], "n_train": [10, 20]}
    figure = place.of_the_network([read_tables(tabulate(study).tables["s"].folder)])
    small, large = ({line.get_label(): line for line in axes.lines} for axes in figure.axes)
    assert (small["states"].get_xdata()[0], large["states"].get_xdata()[0]) == (64, 256)
    colours = [
        [tuple(p[f"training set of {n}"].get_color()) for n in (10, 20)] for p in (small, large)
    ]
    assert colours[0] == colours[1] != colours[0][::-1]


def test_a_saved_figure_keeps_the_numbers_on_its_axes(tabulate):
    tables = read_tables(tabulate({**STUDIES["nqs_3x3"], "width": [2, 30, 900]}).tables["s"].folder)

    def numbers(figure):
        figure.draw_without_rendering()
        axes = [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
        return [
            (tick, label.get_text())
            for axis in axes
            for tick, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
            if axis.get_view_interval()[0] <= tick <= axis.get_view_interval()[1]
        ]

    figure = study_figure([tables])
    before = numbers(figure)
    settle_ticks(figure)
    assert numbers(figure) == before != []


def test_a_long_title_widens_the_saved_figure(tabulate):
    def inches(name):
        Path("nets.py").write_text(f"def {name}(width, n_inputs, n_outputs): ...")
        plan = tabulate({**MLP, "model": f"nets:{name}", "figure": "hep_fig2_class_prior"})
        draw.write_figure(spec := plan.figures["hep_fig2_class_prior"])
        return PdfReader(spec.folder / f"{spec.name}.pdf").pages[0].mediabox.width / 72

    assert inches("m" * 120) > inches("m") + 2


def test_the_seeds_that_a_second_study_adds_are_counted(tabulate):
    study = {**STUDIES["nqs_3x3"], "figure": "nqs_3x3"}
    plan = tabulate(study, more={**study, "width": 8, "first_seed": 3, "evaluations": 2})
    assert "range of 3 or 6 seeds" in text_of(plan.figures["nqs_3x3"])
