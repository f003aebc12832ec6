import re
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

from redescent import store


@pytest.mark.slow
def test_status_and_partial_results_after_one_bad_run(project):
    project.study |= {
        "width": [2, 3],
        "seeds": 2,
        "seeds_per_job": 2,
        "figure": "hep_fig2_class_prior",
    }
    project.suite["later"] = {**project.study, "width": 4}
    assert "no run of these studies has finished" in project.error("--config", "partial=true")

    # The first seed of a job finds a checkpoint that it must not touch.
    project.config["studies"] = ["my study"]
    project.snakemake("data")
    (spec,) = store.SPECS.glob("table/*.json")
    first = re.search(r'"runs": \[\s+"(\w+)"', spec.read_text())[1]
    store.checkpoint(first).mkdir(parents=True)
    project.snakemake("--keep-going", succeeds=False)

    del project.config["studies"]
    assert "train_network" not in project.jobs("--config", "partial=true")
    status = project.redescent("status")
    assert re.search(r"my study +3 +0 +1 +0\s+later +0 +0 +0 +2", status)
    assert re.search(r"my study, width 2, seed 0: starting\s+IsADirectoryError", status)
    assert "Traceback" in Path(status.split("log: ")[1].splitlines()[0]).read_text()

    project.snakemake("--config", "partial=true")
    runs = pd.read_csv("results/mine.partial/tables/my study/runs.csv")
    assert (len(runs), set(runs.partial)) == (3, {True})
    text = (
        PdfReader("results/mine.partial/figures/hep_fig2_class_prior.pdf").pages[0].extract_text()
    )
    assert "PARTIAL: 3 of 4 runs" in text
    assert not Path("results/mine/tables").exists()
