"""What the workflow makes of tables, as far as the config and the planner must know it."""

from collections.abc import Mapping

# The least height of a peak above its valleys that counts.
MINIMUM_EFFECT = 0.1

# The documents' figures. A study goes into one by naming it in its setting `figure`.
FIGURE_TASKS = {
    "hep_fig1_jet_pt": "regression",
    "hep_fig2_class_prior": "classification",
    "hep_fig3_early_stopping": "classification",
    "nqs_fig1_supervised": "supervised",
    "nqs_explanation": "supervised",
    "nqs_small_lattice": "vmc",
    "nqs_3x3": "vmc",
}

# These need no runs, and are drawn along with any of the poster's results.
SCHEMATICS = ("nqs_fig2_plaquette", "nqs_fig3_network")

_CAPTIONS = {
    "hep_fig1_jet_pt": "The paper's Figure 1. A transformer's training and test loss over width "
    "and epoch, and cuts through the test loss along each.",
    "hep_fig2_class_prior": "The paper's Figure 2. Test loss and error rate of MLPs over "
    "training, for each prior of the classes.",
    "hep_fig3_early_stopping": "The paper's Figure 3. An MLP's test loss by width, at the last "
    "epoch and stopped early, and its error rate.",
    "nqs_fig1_supervised": "The poster's Figure 1, after Moss et al. A network is fitted to the "
    "most probable amplitudes of the Ising chain's ground state, and tested on the rest.",
    "nqs_explanation": "The poster's explanation, put to the test. From left to right one thing "
    "changes at a time, from the supervised fit to variational Monte Carlo.",
    "nqs_small_lattice": "The poster's small lattice. Errors of the energy, of the state and of "
    "Gauss's law by the number of parameters, for both networks.",
    "nqs_3x3": "The poster's larger lattice. Errors of the energy and of the state by the number "
    "of parameters, with a column for each coupling.",
    "nqs_fig2_plaquette": "The poster's Figure 2. The links around a plaquette, and their product.",
    "nqs_fig3_network": "The poster's Figure 3. The network that gives an amplitude.",
}


def caption(figure: str) -> str:
    return _CAPTIONS.get(figure, "Each sweep of this study: how it ends, and how it got there.")


def figure_members(figures: Mapping[str, str | None]) -> dict[str, list[str]]:
    """The studies in each figure, given each study's setting `figure`."""
    members = {study: [study] for study in figures}
    for study, figure in figures.items():
        if figure:
            members.setdefault(figure, []).append(study)
            if FIGURE_TASKS[figure] == "vmc":
                members |= {schematic: [] for schematic in SCHEMATICS}
    return members
