"""Each kind of log, written as text, gives the curve that it should or a message."""

import re
from pathlib import Path

import numpy as np
import pytest

from redescent.cli.descent import names
from redescent.cli.descent.curves import read_curves
from redescent.cli.descent.query import Query
from redescent.errors import InputError

NAN = np.nan


def read(*texts, x="width", y="loss", notes=None, **options):
    """A slash with spaces around it ends a line. All files have the same name, as in Lightning."""
    files = [Path(f"version_{i}", "metrics.csv") for i in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.parent.mkdir(exist_ok=True)
        file.write_text(text.replace(" / ", "\n") + "\n")
    return read_curves(Query(files, x, y, **options), [] if notes is None else notes)


def curve(*texts, **options):
    ((_, found),) = read(*texts, **options)
    return found


def check(found, values, n_failed=0):
    np.testing.assert_allclose(found.values.to_numpy(), values, atol=1e-9)
    assert found.n_failed == n_failed


@pytest.mark.parametrize(
    ("texts", "options"),
    [
        (["width,loss / 1,1 / 2,2", "loss;width / 4;2 / 3;1"], {}),
        (["width,loss / 1,1 / 2,2", "width,loss / 1,3 / 2,4", "width,loss / 1,1 / 2,2"], {}),
        (["width,loss / 1,1 / 1,3", "width,loss / 2,2 / 2,4"], {}),
        (["seed,width,loss / 2,1,1 / 10,1,3", "seed,width,loss / 10.0,2,4 / 2.0,2,2"], {}),
        (["seed,width,loss / 71,1,1 / 5,1,3 / 32,2,2 / 9,2,4"], {}),
        (["width,loss / 1,1 / 2,2 / 1,3 / 2,4"], {}),
        (["Seed,width,loss / 1,1,3 / 0,1,1 / 0,2,2 / 1,2,4"], {}),
        (["run_id,width,loss / a,1,1 / a,2,2 / b,1,3 / b,2,4"], {}),
        (["Name,width,loss,Runtime / a,1,1,7 / a,2,2,7 / a,1,3,8 / a,2,4,8"], {}),
        (["Name,epoch,width,loss / a,31,1,1 / b,17,2,2 / c,45,1,3 / d,80,2,4"], {}),
        ([",width,loss,norm / 0,1,1,.1 / 1,2,2,.2 / 2,1,3,.3 / 3,2,4,.4"], {}),
        (["n,lr,width,loss / 0,.1,1,1 / 1,.2,2,2 / 2,.3,1,3 / 3,.4,2,4"], {"seed": "n"}),
        (["width,a - loss,b - loss / 1,1,3 / 2,2,4"], {"y": "* - loss"}),
        (["width,loss[0],loss[1] / 1,1,3 / 2,2,4"], {"y": "loss[*]"}),
        (["width,seed0,seed1 / 1,1,3 / 2,2,4"], {"y": "*"}),
        (["width,a - loss / 1,1 / 2,2", "width,b - loss / 1,3 / 2,4"], {"y": "* - loss"}),
        (["width,l*,l2 / 1,1,9 / 2,2,9 / 1,3,9 / 2,4,9"], {"y": "l*"}),
        (["width,loss,train / 1,1, / 1,,9 / 2,2, / 2,,9 / 1,3, / 1,,9 / 2,4, / ,,9"], {}),
        (["seed,width,loss,train / 0,1,,9 / 0,1,1, / 0,2,2, / 1,1,3, / 1,2,4, / 1,2,,9"], {}),
        (
            ["net,n,width,loss / a,9,1,1 / a,9,2,2 / b,9,1,x / a,5,1,7 / a,9,1,3 / a,9,2,4"],
            {"where": ["net == 'a'", "n > 8"]},
        ),
    ],
)
def test_two_runs_at_two_widths_in_every_layout(texts, options):
    found = curve(*texts, **options)
    assert np.sort(found.values, axis=0).tolist() == [[1, 2], [3, 4]]
    assert found.n_missing == 0


def test_lightning_logs_each_metric_in_rows_of_its_own():
    head = "epoch,lr-Adam,step,train_loss,loss / ,0.1,0,, / 0,,4,9, / 1,,8,9, / 1,,9,,"
    rest = " / 2,,12,9, / 3,,16,9, / 3,,19,,"
    texts = f"{head}1{rest}2", f"{head}3{rest}nan", f"{head}5"
    for x, places in (("epoch", [1, 3]), ("step", [9, 19])):
        found = curve(*texts, x=x)
        check(found, [[1, 2], [3, NAN], [5, NAN]], n_failed=1)
        assert found.places == places


def test_keras_writes_na_without_validation_and_schedules_the_learning_rate():
    texts = (f"epoch,lr,loss / 0,1,NA / 1,1,{n} / 2,{1 / n},NA / 3,{1 / n},4" for n in (1, 2))
    check(curve(*texts, x="epoch"), [[1, 4], [2, 4]])


def test_a_chart_of_weights_and_biases_with_runs_of_different_lengths():
    kinds = [f"{m}{end}" for m in ("_step", "loss") for end in ("", "__MIN", "__MAX")]
    head = ",".join(["epoch", *(f'"{run} [v2] - {kind}"' for run in "ab" for kind in kinds)])
    text = f"{head} / 0,7,7,7,1,1,1,7,7,7,3,3,3 / 1,8,8,8,2,2,2,,,,,,"
    for pattern in ("* - loss", "* [v2] - *"):
        check(curve(text, x="epoch", y=pattern), [[1, 2], [3, NAN]])


@pytest.mark.parametrize(
    ("rows", "values"),
    [
        ("0,1 / 0,3 / 1,2 / 1,4", [[1, 2], [3, 4]]),
        ("0,1 / 0,3 / 1,4", [[1, NAN], [3, 4]]),
    ],
)
def test_runs_without_names_keep_their_rows_along_training(rows, values):
    check(curve(f"Step,loss / {rows}", x="Step"), values)


@pytest.mark.parametrize("cell", ["", "nan", "inf", "NA"])
@pytest.mark.parametrize("first", ["seed", "run", ""])
def test_a_run_without_a_value_is_counted_and_a_width_without_any_is_a_gap(cell, first):
    text = f"{first},width,loss / 0,1,1 / 1,1,3 / 0,2,{cell} / 1,2,{cell} / 0,3,2 / 1,3,{cell}"
    check(curve(text), [[1, NAN, 2], [3, NAN, NAN]], n_failed=3)


def test_a_width_with_only_other_metrics_is_a_gap():
    found = curve("width,loss,train / 1,1, / 1,3, / 1,,9 / 2,,9 / 3,2, / 3,4,")
    assert found.unknown_places == [2]


@pytest.mark.parametrize(
    "state",
    ["crashed", "FAIL", "Diverged", "stalled", "running", "OUT_OF_MEMORY", "CANCELLED by 12"],
)
def test_a_run_that_did_not_end_well_has_no_value(state):
    rows = f"0,1,1,finished / 1,1,3,COMPLETE / 0,2,-2,{state} / 1,2,4, / ,,,{state}"
    check(curve(f"seed,width,loss,State / {rows}"), [[1, NAN], [3, 4]], n_failed=1)


def test_a_finished_repeat_replaces_a_crash_but_a_row_without_a_state_does_not():
    rows = "0,1,9,killed / 0,1,1,ok / 1,1,3,ok / 0,2,2, / 0,2,,killed / 1,2,4,ok"
    check(curve(f"seed,width,loss,status / {rows}"), [[1, NAN], [3, 4]], n_failed=1)


def test_a_run_is_running_until_its_last_row():
    check(curve("epoch,loss,status / 0,1,running / 1,2,done", x="epoch"), [[1, 2]])


def test_training_that_ends_in_a_crash_is_cut_short():
    assert curve("epoch,loss,status / 0,1, / 1,2, / 2,,crashed", x="epoch").is_cut_short


def test_an_unknown_state_is_kept_if_all_share_it_or_a_cut_names_it():
    check(curve("width,loss,state / 1,1,ground / 2,2,ground"), [[1, 2]])
    cut = "state == 'ok' or state == 'stopped'"
    check(curve("width,loss,state / 1,1,ok / 2,2,stopped", where=[cut]), [[1, 2]])


def test_groups_keep_their_order_and_their_first_spelling():
    found = read("lr,width,loss / 1.0,1,1 / 1e-3,1,3 / 1,2,2 / 0.001,2,4", by=["lr"])
    assert [(key, c.values.to_numpy().tolist()) for key, c in found] == [
        ({"lr": "1.0"}, [[1, 2]]),
        ({"lr": "1e-3"}, [[3, 4]]),
    ]


@pytest.mark.parametrize(
    ("y", "cells", "options", "metric", "errors"),
    [
        ("val_acc", "0.9 0.75", {}, "1 - val_acc", [0.1, 0.25]),
        ("top1", "93 75", {}, "100 - top1", [7, 25]),
        ("acc", "0.5% 0.75%", {}, "100 - acc", [99.5, 99.25]),
        ("acc", "0.9 0.75", {"higher_is_better": False}, "acc", [0.9, 0.75]),
        ("1 - acc", "0.1 0.25", {}, "1 - acc", [0.1, 0.25]),
        ("q", "0.9 -0.5", {"higher_is_better": True}, "1 - q", [0.1, 1.5]),
        ("q", "300 450", {"higher_is_better": True, "reference": 500}, "500 - q", [200, 50]),
        ("auc", "0.8 0.7", {"reference": 0.9}, "0.9 - auc", [0.1, 0.2]),
        ("E", "-19 -19.5", {"reference": -20}, "E + 20", [1, 0.5]),
        ("E", "5 3.99", {"reference": 4}, "|E - 4|", [1, 0.01]),
    ],
)
def test_the_error_that_is_tested(y, cells, options, metric, errors):
    first, second = cells.split()
    notes = []
    found = curve(f"width,{y} / 1,{first} / 2,{second}", y=y, notes=notes, **options)
    check(found, [errors])
    assert found.metric == metric
    assert metric == y or metric in notes[-1]


def test_an_accuracy_is_found_wherever_its_name_is():
    check(curve("width,1 - acc,2 - acc / 1,0.9,0.8", y="* - acc"), [[0.1], [0.2]])
    mlflow = "key,value,step / val_acc,0.9,0 / loss,5,0"
    check(curve(mlflow, x="step", y="value", where=["key == 'val_acc'"]), [[0.1]])
    (file := Path("run-a-tag-val_acc.csv")).write_text("Wall time,Step,Value\n1e9,0,0.9\n")
    check(read_curves(Query([file], "Step", "Value"), [])[0][1], [[0.1]])


def test_energies_may_scatter_around_the_exact_one():
    energies = np.random.default_rng(0).normal(-20, 0.01, (10, 12))
    rows = (f"{s},{w},{e}" for (s, w), e in np.ndenumerate(energies))
    check(curve(" / ".join(["seed,width,loss", *rows]), reference=-20), abs(energies + 20))


def test_what_a_name_says():
    accuracies = ["val_acc", "Accuracy/test", "top1", "valAcc", "testAUC", "F1", "fidelity", "mAP"]
    others = ["acc_loss", "top1_error", "acceptance", "infidelity", "laptop1", "acc_std", "loss"]
    assert list(filter(names.is_accuracy, accuracies + others)) == accuracies
    times = ["Epoch", "step", "_step", "global_step", "trainer/global_step", "iteration", "ITER"]
    assert list(filter(names.is_time, [*times, "epochs", "best_epoch", "step_size"])) == times


def grid(name, first, second):
    rows = (f"{value},{width},1" for value in (first, second) for width in (1, 2, 3))
    return " / ".join([f"{name},width,loss", *rows])


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([grid("epoch", 0, 1)], {}, "--by 'epoch', or keep one with --where 'epoch == 1'"),
        ([grid("split", "train", "test")], {}, """--where 'split == "test"'"""),
        ([grid("g/J", 0.5, 1)], {}, "--where '`g/J` == 1'"),
        (["lr,width,loss / 1,1,1", "lr,width,loss / 2,1,1"], {}, "differ in 'lr'"),
        (["number,params_x,width,loss / 0,.12,1,1 / 1,.57,1,1"], {}, "differ in 'params_x'"),
        (["seed,model,width,loss / 0,a,1,1 / 1,b,1,1"], {}, "differ in 'model'"),
        (["seed,g,width,loss / 0,1,1,1 / 0,2,1,2"], {}, "seed 0 and width 1. They differ in 'g'"),
        (["seed,Name,width,loss / 0,a,1,1 / 0,b,1,2"], {}, "give --seed 'Name'"),
        ([f"seed,width,loss / 0,1,{n}" for n in "12"], {}, "and 'version_1/metrics.csv', row 1"),
        (["epoch,step,loss / 0,1,1 / 0,2,1"], {"x": "epoch"}, "--x 'step'"),
        ([f"step,loss / 0,1 / 0,{n}" for n in "12"], {"x": "step"}, "2 rows of one run"),
        (["width,loss / 1,1"], {"seed": "seed"}, "has no column 'seed'"),
        (["seed,width,loss / 0,1,1", "width,loss / 1,1"], {}, "has no column 'seed'"),
        (["seed,width,loss / 0,1,1 / ,1,2"], {}, "row 2 has no 'seed'"),
        (["width,loss / 1,"], {}, "no row has a value"),
        (["width,train_loss,val_loss / 1,1,1"], {"y": "*_loss"}, "do not look like two runs"),
        (["width,a - loss,a - acc / 1,1,1"], {"y": "a - *"}, "do not look like two runs"),
        (["width,top1,top5 / 1,1,1"], {"y": "top*"}, "do not look like two runs"),
        (["width,loss_depth1,loss_depth2 / 1,1,1"], {"y": "loss*"}, "do not look like two runs"),
        (["width,lr: 1 - loss,lr: 2 - loss / 1,1,1"], {"y": "*loss"}, "do not look like two runs"),
        (["seed,width,l1,l2 / 0,1,1,1"], {"y": "l*"}, "Name one column"),
        (["width,loss / 1,1"], {"y": "* - loss"}, "no column of"),
        (["width,loss,state / 1,1,ok / 2,1,stopped"], {}, "has 'stopped', which may or may not"),
        (["width,loss / 1,1"], {"where": ["width > 1"]}, "no row passes 'width > 1'"),
        (["width,loss / 1,1"], {"where": ["width = 1"]}, "Write =="),
        (["width,loss / 1,1"], {"where": ["depth > 1"]}, "has no column 'depth'"),
        (["width,reward / 1,1"], {"y": "reward"}, "Say so with --higher-is-better"),
        (["width,loss / 1,300"], {"higher_is_better": True}, "with --reference"),
        (["width,loss / 1,-3"], {"higher_is_better": True}, "with --reference"),
        (["width,acc / 1,90", "width,acc / 1,0.9"], {"y": "acc"}, "fractions with percentages"),
        (["width,acc / 1,90% / 2,0.9"], {"y": "acc"}, "row 2 has no % sign"),
        (["width,loss / 1,-21 / 2,-22"], {"reference": -20}, "cannot be the best possible"),
        (
            ["width,loss / 1,-19 / 1,-18 / 1,-17 / 2,-20.5 / 2,-20.51 / 2,-20.52"],
            {"reference": -20},
            "reach -20.52 at width 2",
        ),
        (["width,loss / 1,-0.4 / 2,-0.5"], {"reference": -20}, "the same units"),
        (["width,loss" + "".join(f" / {i},1" for i in range(2001))], {}, "more than 2,000 values"),
    ],
)
def test_a_log_that_could_be_misread_is_refused(texts, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(*texts, **options)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [("diverged", "False", "True"), ("exit_code", "0:0", "137"), ("finished", "1.0", "0.0")],
)
def test_a_flag_marks_a_failed_run(column, good, bad):
    text = f"seed,width,loss,{column} / 0,1,1,{good} / 0,2,9,{bad} / 1,1,3,{good} / 1,2,4,{good}"
    check(curve(text), [[1, NAN], [3, 4]], n_failed=1)


@pytest.mark.parametrize("crashed", ["epoch,loss", "epoch,train_loss / 0,5"])
def test_a_run_that_crashed_before_its_first_value_is_left_out(crashed):
    notes = []
    found = curve(
        crashed, "epoch,loss / 0,1 / 1,2", "epoch,loss / 0,3 / 1,4", x="epoch", notes=notes
    )
    check(found, [[1, 2], [3, 4]])
    assert "version_0" in notes[0]


@pytest.mark.parametrize(
    ("text", "y", "message"),
    [
        ("Wall time,width,Value / 1,1,0.5 / 2,2,0.7", "Value", "may be a score"),
        ("width,acc / 1,0.5 / 2,-1", "acc", "placeholder"),
    ],
)
def test_a_doubtful_metric_is_refused(text, y, message):
    with pytest.raises(InputError, match=message):
        curve(text, y=y)
