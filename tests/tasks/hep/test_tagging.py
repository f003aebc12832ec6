"""Classes of jets, with the transformer and with a user's network."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
import yaml
from made_up import FLAVOUR, write_jets
from studies import checked_plan, trained

from redescent import store
from redescent.cli.main import main
from redescent.data.splits import allot, populations
from redescent.errors import InputError
from redescent.training.job import make_trainer

JETS = {"kind": "jets", "files": "jets.h5", "label": FLAVOUR, "cut": f"{FLAVOUR} < 15 && eta > -1"}
STUDY = {"task": "classification", "width": 8, "n_train": 300, "n_validation": 60, "n_test": 300}
STUDY |= {"epochs": 15, "learning_rate": 0.01, "evaluations": 5}
NETS = """
from torch import nn

class Sets(nn.Module):
    def __init__(self, width, n_inputs, n_outputs):
        super().__init__()
        self.phi, self.rho = nn.Linear(n_inputs, width), nn.Linear(width, n_outputs)

    def forward(self, tracks, mask):
        return self.rho((self.phi(tracks).abs() * mask[..., None]).sum(1) / mask.sum(1, True))

def flat(width, n_inputs, n_outputs):
    return nn.Linear(n_inputs, n_outputs)
"""


@pytest.fixture(autouse=True)
def jets(workdir, monkeypatch):
    monkeypatch.syspath_prepend(workdir)
    Path("nets.py").write_text(NETS)
    return write_jets(n_jets=4000)


def test_each_jet_keeps_its_label_weight_and_tracks_through_a_cut(shards, jets):
    (path,) = shards(**JETS, weight="pt")
    kept = jets.query("flavour < 15 and eta > -1 and n_tracks > 0")
    with h5py.File(path) as shard:
        assert list(shard.attrs["classes"][shard["label"][:]]) == list(kept.flavour.astype(str))
        for name, column in {
            "n_tracks": "n_tracks",
            "weight": "pt",
            "group": "eventNumber",
        }.items():
            np.testing.assert_array_equal(shard[name], kept[column])


def test_no_collision_falls_in_two_sets_whatever_the_flavours_of_its_jets():
    (run,) = checked_plan(STUDY, JETS).jobs[0].runs
    path, rng = store.shard(run.data[0]), np.random.default_rng(0)
    drawn = [c.split(sizes, rng) for c, sizes in allot(run.settings.sample(), populations([path]))]
    with h5py.File(path) as shard:
        events = [set(shard["group"][:][np.concatenate(rows)]) for rows in zip(*drawn, strict=True)]
    assert len(set.union(*events)) == sum(map(len, events)) < 660


def test_both_networks_learn_to_tag():
    study = STUDY | {"model": ["transformer", "nets:Sets"], "epochs": 60, "pooling": "mean"}
    runs = trained(study, JETS | {"signal": 0, "features": ["d0", "deta"]}).runs
    assert list(runs.model) == study["model"]
    assert (runs.early_stopped_test_auc > 0.75).all()


def test_a_users_network_gets_each_jets_own_tracks_and_zeros_after_them():
    (run,) = checked_plan(STUDY | {"model": "nets:Sets"}, JETS).jobs[0].runs
    inputs, rows = make_trainer(run, "cpu").inputs, np.array([7, 0, 299, 3])
    (tracks, mask), _ = inputs.select(0, *inputs.batches(0, rows, [4]))
    own = inputs.jets[0].tracks[:, :-1].split(list(inputs.jets[0].lengths))
    expected = torch.nn.utils.rnn.pad_sequence([own[row] for row in rows], batch_first=True)
    assert torch.equal(tracks, expected)
    assert torch.equal(mask, expected.any(dim=2))


@pytest.mark.parametrize(
    ("study", "dataset", "message"),
    [
        (
            {"model": "nets:flat"},
            {},
            "must give a module that takes (tracks, mask). Its source is '",
        ),
        (
            {"model": "nets:Sets", "model_args": {"deep": 2}},
            {},
            "Sets(width, n_inputs, n_outputs, deep=...)",
        ),
        ({"model_args": {"deep": 2}}, {}, "there is no `model` of yours"),
        ({}, {"label": "flavor"}, "d.label: the jets of 'jets.h5' have no field 'flavor'"),
        ({}, {"cut": "d0 > 1"}, "d.cut: the jets of 'jets.h5' have no field 'd0'"),
        ({}, {"target": "pt"}, "either a `label` or a `target`"),
        ({}, {"cut": None}, "the class '15' of the data set 'd' has"),
    ],
)
def test_a_mistake_is_named_before_training(study, dataset, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checked_plan(STUDY | study, JETS | dataset)


@pytest.mark.parametrize("options", [[], ["--target", "pt_btagJes"]])
def test_init_proposes_a_study_that_passes_the_checks(options):
    main(["init", "jets.h5", *options])
    config = yaml.safe_load(Path("redescent.yaml").read_text())
    dataset, study = config["datasets"]["my_data"], config["suites"]["mine"]["by_width"]
    assert checked_plan(study, dataset).jobs[0].settings.heads == 1
    assert ("ptfrac" in dataset["features"]) == (not options)
    if not options:
        assert (dataset["label"], dataset["signal"]) == (FLAVOUR, "5")
        assert dataset["cut"] == f"`{FLAVOUR}` != 15"
