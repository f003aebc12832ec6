"""Draws a figure by its name, from the tables alone."""

from collections.abc import Callable, Sequence

import matplotlib as mpl
from matplotlib.figure import Figure

from redescent import store
from redescent.analysis.tables import Tables, read_tables
from redescent.figures import general, hep, nqs, schematics, style
from redescent.figures.footer import add_footer, footer_text
from redescent.specs import FigureSpec

FIGURES: dict[str, Callable[[Sequence[Tables]], Figure]] = {
    "hep_fig1_jet_pt": hep.jet_pt,
    "hep_fig2_class_prior": hep.class_prior,
    "hep_fig3_early_stopping": hep.early_stopping,
    "nqs_fig2_plaquette": schematics.plaquette,
    "nqs_fig3_network": schematics.network,
    "nqs_small_lattice": nqs.small_lattice,
    "nqs_3x3": nqs.across_the_transition,
}


def write_figure(spec: FigureSpec) -> None:
    studies = [read_tables(store.tables(spec.suite, study)) for study in spec.tables]
    caption = footer_text(spec.suite, studies)
    with mpl.rc_context(style.RC):
        figure = FIGURES.get(spec.name, general.study_figure)(studies)
        is_partial = spec.suite.endswith(store.PARTIAL)
        add_footer(figure, caption, style.VERMILION if is_partial else style.GREY)
        for path in spec.files:
            with store.replacing(path) as scratch:
                metadata = {"Title": spec.name, "Subject": caption}
                figure.savefig(scratch, format=path.suffix[1:], metadata=metadata)
    store.write(spec.copy_path, spec.text)
