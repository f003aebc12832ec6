"""What the workflow makes of tables, as far as the config and the planner must know it."""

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
