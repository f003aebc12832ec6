import shutil
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader


@pytest.mark.alters_jobs
def test_a_task_that_is_only_registered_reaches_a_verdict_and_a_figure(project, tmp_path):
    shutil.copy(Path(__file__).with_name("toy_task.py"), tmp_path)
    with (tmp_path / "sitecustomize.py").open("a") as hooks:
        hooks.write("import toy_task\n")
    project.study.clear()
    project.study |= {"task": "toy", "width": [2, 20, 200], "seeds": 20, "seeds_per_job": 20}
    project.suite["by points"] = {**project.study, "width": 20, "points": [2, 20, 200]}
    project.snakemake()

    verdicts = pd.read_csv("results/mine/verdicts.csv")
    assert verdicts[["study", "x", "y", "verdict", "peak_at"]].to_numpy().tolist() == [
        ["my study", "width", "risk", "peak", 20],
        ["by points", "points", "risk", "peak", 20],
    ]
    assert "excess risk by number of points" in Path("results/mine/report.html").read_text("utf-8")
    text = PdfReader("results/mine/figures/my study.pdf").pages[0].extract_text()
    for words in ("Excess risk", "as many features as points", "Suite mine; random numbers"):
        assert words in text
