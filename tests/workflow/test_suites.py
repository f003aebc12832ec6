from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

RESULTS = [
    "hep_fig1_jet_pt",
    "hep_fig2_class_prior",
    "hep_fig3_early_stopping",
    "nqs_fig1_supervised",
    "nqs_small_lattice",
    "nqs_3x3",
]
SCHEMATICS = ["nqs_fig2_plaquette", "nqs_fig3_network"]
# The settings that a bundled study may leave unset, and the metrics that need weights.
UNSET = {"diag_shift", "init", "inputs", "heads", "feedforward_ratio", "pooling", "max_step"}
UNSET |= {
    f"{key}{end}" for key in ("model", "hamiltonian", "sampler") for end in ("", "_args", "_digest")
}
UNSET |= {"n_train_effective", "n_test_effective"}
UNSET |= {"warmup", "n_train", "steps_per_sample"}


def words(suite, figure):
    path = Path("results", suite, "figures", figure + ".pdf")
    assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    return " ".join(PdfReader(path).pages[0].extract_text().split())


@pytest.mark.slow
def test_the_smoke_suite_ends_in_figures_that_say_what_they_show(project, bundled_config):
    project.config = {"suite": "smoke"}
    assert "The report is results/smoke/report.html" in project.snakemake()
    assert "Nothing to be done" in project.snakemake()
    studies = list(bundled_config["suites"]["smoke"])
    for figure in RESULTS + studies:
        text = words("smoke", figure)
        assert "Suite smoke; simulated data" in text
        assert "of 2 seeds" in text
    for figure in SCHEMATICS:
        assert "Suite smoke" in words("smoke", figure)
    for study in studies:
        runs, curves = project.table(study), project.table(study, "curves")
        assert set(runs.columns[runs.isna().any()]) <= UNSET
        last = curves.groupby("run", sort=False).last().reset_index()
        shared = [column for column in last if column in runs]
        pd.testing.assert_frame_equal(last[shared], runs[shared])
    assert set(pd.read_csv("results/smoke/claims.csv").finding) == {"not_tested"}

    project.snakemake("--report", "snakemake.html")
    page = Path("snakemake.html").read_text()
    assert "claims.csv" in page
    assert "after Moss et al." in page


@pytest.mark.slow
def test_atlas_events_show_a_peak_by_width(project, sample_file):
    classes = {name: str(sample_file(f"higgsml/{name}.csv")) for name in ("signal", "background")}
    features = [c for c in pd.read_csv(classes["signal"]) if c.startswith(("DER_", "PRI_"))]
    project.dataset |= {"classes": classes, "features": features, "missing": -999}
    project.dataset["credit"] = "ATLAS open data"
    project.study |= {"n_train": 512, "n_validation": 1000, "n_test": 4000, "epochs": 1500}
    project.study |= {"learning_rate": "3e-3", "width": [2, 8, 64], "seeds": 3, "seeds_per_job": 3}
    project.snakemake()
    narrow, peak, wide = project.table().groupby("width").test_loss.median()
    assert narrow < 1
    assert peak > 1.3 * wide > 1.3 * narrow
    text = words("mine", "my study")
    assert "Suite mine; ATLAS open data" in text
    assert "simulated" not in text
