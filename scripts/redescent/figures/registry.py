"""The list of the documents' figures. Planning reads it, so it imports no Matplotlib."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from redescent.tasks.base import Task
from redescent.tasks.hep.classification.task import CLASSIFICATION
from redescent.tasks.hep.regression.task import REGRESSION
from redescent.tasks.nqs.random_features.task import RANDOM_FEATURES
from redescent.tasks.nqs.supervised.task import SUPERVISED
from redescent.tasks.nqs.vmc.task import VMC


@dataclass(frozen=True)
class DocumentFigure:
    name: str
    # The task of the studies that may go into it by their setting `figure`. A schematic has none.
    task: Task[Any] | None
    # "module:function" of what draws it from a list of `Tables`.
    draw: str
    caption: str
    # Schematics that are drawn along with it.
    companions: tuple[str, ...] = ()
    # Whether its studies are our own small experiments, which reproduce nothing at any size.
    is_miniature: bool = False
    # Whether it can show runs of a user's network or system.
    takes_user_code: bool = True


_POSTERS_SCHEMATICS = ("nqs_fig2_plaquette", "nqs_fig3_network")
_FIGURES = (
    DocumentFigure(
        "hep_fig1_jet_pt",
        REGRESSION,
        "redescent.figures.documents.paper:jet_pt",
        "The paper's Figure 1. A network's training and test loss over width and epoch, and cuts "
        "through the test loss along each.",
    ),
    DocumentFigure(
        "hep_fig2_class_prior",
        CLASSIFICATION,
        "redescent.figures.documents.paper:class_prior",
        "The paper's Figure 2. Test loss and error rate over training, for each prior of the "
        "classes.",
    ),
    DocumentFigure(
        "hep_fig3_early_stopping",
        CLASSIFICATION,
        "redescent.figures.documents.paper:early_stopping",
        "The paper's Figure 3. The test loss by width, at the last epoch and stopped early, and "
        "the error rate.",
    ),
    DocumentFigure(
        "nqs_fig1_supervised",
        SUPERVISED,
        "redescent.figures.documents.ising:supervised",
        "The poster's Figure 1, after Moss et al. A network is fitted to the most probable "
        "amplitudes of the Ising chain's ground state, and tested on the rest.",
    ),
    DocumentFigure(
        "nqs_explanation",
        SUPERVISED,
        "redescent.figures.documents.ising:explanation",
        "The poster's explanation, put to the test. From left to right one thing changes at a "
        "time, from the supervised fit to variational Monte Carlo.",
        is_miniature=True,
    ),
    DocumentFigure(
        "nqs_reuse",
        SUPERVISED,
        "redescent.figures.documents.ising:reuse",
        "From a fixed sample to fresh ones. Each line uses a sample for so many steps, and then "
        "draws another.",
        is_miniature=True,
    ),
    DocumentFigure(
        "nqs_place_network",
        SUPERVISED,
        "redescent.figures.documents.place:of_the_network",
        "What places the peak of a trained network? Each panel has one Hilbert space, and each "
        "line one size of the training set.",
        is_miniature=True,
    ),
    DocumentFigure(
        "nqs_place_features",
        RANDOM_FEATURES,
        "redescent.figures.documents.place:of_random_features",
        "What places the peak of random features? Each panel has one Hilbert space, and each line "
        "one size of the training set.",
        is_miniature=True,
    ),
    DocumentFigure(
        "nqs_small_lattice",
        VMC,
        "redescent.figures.documents.gauge:small_lattice",
        "The poster's small lattice. Errors of the energy, of the state and of Gauss's law by the "
        "number of parameters, for both networks.",
        companions=_POSTERS_SCHEMATICS,
        takes_user_code=False,
    ),
    DocumentFigure(
        "nqs_3x3",
        VMC,
        "redescent.figures.documents.gauge:across_the_transition",
        "The poster's larger lattice. Errors of the energy and of the state by the number of "
        "parameters, with a column for each coupling.",
        companions=_POSTERS_SCHEMATICS,
        takes_user_code=False,
    ),
    DocumentFigure(
        "nqs_fig2_plaquette",
        None,
        "redescent.figures.documents.schematics:plaquette",
        "The poster's Figure 2. The links around a plaquette, and their product.",
    ),
    DocumentFigure(
        "nqs_fig3_network",
        None,
        "redescent.figures.documents.schematics:network",
        "The poster's Figure 3. The network that gives an amplitude.",
    ),
)
FIGURES = {figure.name: figure for figure in _FIGURES}


def caption(name: str) -> str:
    """The caption of a document's figure, or of the figure that a study of this name gets."""
    if name in FIGURES:
        return FIGURES[name].caption
    return "The results of this study, with a row of panels for each of its sweeps."


def figure_members(figures: Mapping[str, str | None]) -> dict[str, list[str]]:
    """The studies in each figure, given each study's setting `figure`."""
    members = {study: [study] for study in figures}
    for study, figure in figures.items():
        if figure:
            members.setdefault(figure, []).append(study)
            members |= {schematic: [] for schematic in FIGURES[figure].companions}
    return members
