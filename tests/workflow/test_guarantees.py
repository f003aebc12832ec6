"""What must always hold, in the order of docs/architecture.md. The eighth is in test_suites.py."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NOTHING = "Nothing to be done"
TRAINING = r"Shell command: (.* -m redescent.job train .*)"


def test_a_result_belongs_to_its_settings(project):
    project.snakemake("train")
    Path("my signal.csv").rename("moved.csv")
    project.dataset["classes"] = {"renamed": ["moved.csv"], "background": ["my background.csv"]}
    project.study |= {"learning_rate": "1e-4", "width": 2, "seeds_per_job": 7}
    project.config |= {"suite": "other", "suites": {"other": {"new": project.study}}}
    project.config["device"] = "cuda"
    assert "train_network" not in project.jobs()

    for part, key, value in ((project.study, "init", "torch"), (project.dataset, "missing", -1)):
        part[key] = value
        assert project.jobs()["train_network"] == 1
        del part[key]
    with Path("moved.csv").open("a") as file:
        file.write("100,0,0\n")
    assert project.jobs()["train_network"] == 1


def test_a_job_reads_the_settings_that_it_was_planned_with(project):
    project.study["seeds"] = 2
    project.snakemake("data")
    commands = re.findall(TRAINING, project.snakemake("-np"))
    project.study["width"] = 16
    project.snakemake("--dry-run")
    project.study["width"] = "not even valid"

    # One job is pasted into a shell. The other starts as a cluster's executor starts it.
    subprocess.run(commands[0], shell=True, check=True)
    job = re.search(r"(\w+)\.json", commands[1])[1]
    target = ["--target-jobs", f"train_network:job={job}"]
    project.snakemake(*target, "--allowed-rules", "train_network", "--force", "--mode", "remote")
    identities = [json.loads(text)["identity"] for _, text in project.records().values()]
    assert sorted((i["settings"]["width"], i["seed"]) for i in identities) == [(2, 0), (2, 1)]


def test_a_finished_run_is_never_trained_again(project, tmp_path):
    project.study |= {"seeds": 2, "seeds_per_job": 2}
    first = project.snakemake("tables", "--printshellcmds")
    finished = project.records()
    assert len(finished) == 2
    assert NOTHING in project.snakemake("tables")

    shutil.rmtree(".snakemake")
    shutil.rmtree("results/store/shards")
    project.study["seeds_per_job"] = 1
    assert NOTHING in project.snakemake("tables")

    # Installed elsewhere, with the rule's text edited, and everything forced.
    elsewhere = tmp_path / "new place"
    shutil.copytree(project.source / "rules", elsewhere / "rules")
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(project.source / name, elsewhere)
    rule = elsewhere / "rules" / "train.smk"
    rule.write_text(rule.read_text().replace('"trap', '"true; trap'))
    project.source = elsewhere
    assert not {"train_network", "shard"} & set(project.jobs("--forceall"))

    project.study["width"] = [2, 3]
    assert project.jobs()["train_network"] == 2
    project.snakemake("tables")
    # A job that was queued before its runs ended returns at once.
    subprocess.run(re.findall(TRAINING, first)[0], shell=True, check=True)
    logs = "".join(log.read_text() for log in Path("results/store/logs/train").iterdir())
    assert logs.count("already finished") == 2
    assert len(project.records()) == 4
    assert finished.items() <= project.records().items()


def test_a_deleted_run_is_trained_again(project):
    project.snakemake("tables")
    (record,) = project.records()
    record.unlink()
    project.config["keep_weights"] = True
    project.snakemake("tables")
    assert record.exists()
    with np.load(record.with_name("weights.npz")) as weights:
        assert sum(weights[f"layer_{i}"].size for i in range(4)) == project.table().n_params.item()


@pytest.mark.parametrize("keep_metadata", [True, False])
def test_results_match_the_config_also_after_going_back(project, keep_metadata):
    figure = Path("results/mine/figures/my study.png")
    pictures = []
    for rate in (0.01, 0.1, 0.01):
        project.study["learning_rate"] = rate
        project.snakemake()
        assert list(project.table().learning_rate) == [rate]
        pictures.append(figure.read_bytes())
        if not keep_metadata:
            shutil.rmtree(".snakemake")
    assert pictures[0] == pictures[2] != pictures[1]
    assert len(project.records()) == 2


@pytest.mark.slow
@pytest.mark.alters_jobs
def test_a_change_to_the_code_makes_tables_and_figures_again(project, tmp_path):
    clone = tmp_path / "clone"
    for folder in ("rules", "scripts"):
        shutil.copytree(project.source / folder, clone / folder)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(project.source / name, clone)
    project.source = clone
    project.snakemake()
    for file, rules in (
        ("tasks/hep/reporting.py", {"table", "figure", "findings"}),
        ("analysis/tables.py", {"table", "figure", "findings"}),
        ("figures/style.py", {"figure", "findings"}),
        ("analysis/report.html", {"findings"}),
    ):
        path = clone / "scripts" / "redescent" / file
        original = path.read_text("utf-8")
        path.write_text(original + "\n", "utf-8")
        jobs = project.jobs().keys()
        assert (rules <= jobs, "train_network" in jobs) == (True, False), file
        path.write_text(original, "utf-8")
    assert NOTHING in project.snakemake()


@pytest.mark.slow
def test_results_of_other_settings_are_removed_and_nothing_else(project):
    def standing():
        files = Path("results/mine").rglob("*.*")
        return {p.parent.name if p.suffix == ".csv" else p.name for p in files if p.suffix in kinds}

    kinds = (".csv", ".png", ".txt", ".html")
    project.suite["twin"] = dict(project.study)
    assert project.jobs()["train_network"] == 1
    project.snakemake()
    Path("results/mine/tables/twin/notes.txt").write_text("mine")
    everything = standing()

    project.config["studies"] = ["my study"]
    project.snakemake()
    assert standing() == everything

    del project.suite["twin"]
    project.snakemake("--dry-run")
    assert standing() == everything
    # A workflow that runs beside the dry run would miss it.
    assert Path("results/mine/suite.json").exists()
    project.snakemake()
    assert standing() == {"my study", "my study.png", "notes.txt", "mine", "report.html"}

    project.study["epochs"] = 4
    project.snakemake("data")
    assert standing() == {"notes.txt"}
    assert len(project.records()) == 1


@pytest.mark.slow
def test_a_table_asked_for_by_name_goes_with_its_study(project):
    project.snakemake("tables")
    project.suite["twin"] = dict(project.study)
    project.snakemake("results/mine/tables/twin/runs.csv")
    del project.suite["twin"]
    project.snakemake("tables")
    assert [path.name for path in Path("results/mine/tables").iterdir()] == ["my study"]

    # But a table that could not be made again stays.
    Path("my signal.csv").unlink()
    project.suite["other"] = {"task": "vmc", "width": 2}
    project.config["studies"] = "other"
    project.snakemake("data")
    assert len(project.table()) == 1


@pytest.mark.parametrize("vmc", [False, True])
def test_one_job_per_width_and_seed_and_the_same_results_in_fewer(project, vmc):
    if vmc:
        project.study.clear()
        project.study |= {"task": "vmc", "lattice": 2, "steps": 10, "evaluations": 3}
    project.study |= {"width": [2, 3], "seeds": 3}
    assert project.jobs()["train_network"] == 6
    project.study["seeds_per_job"] = 2
    assert project.jobs()["train_network"] == 4

    tables = []
    for seeds_per_job in (1, 2):
        project.study |= {"width": 3, "seeds": 2, "seeds_per_job": seeds_per_job}
        project.snakemake("tables")
        tables.append([project.table().drop(columns="train_seconds"), project.table(name="curves")])
        shutil.rmtree("results")
    for alone, together in zip(*tables, strict=True):
        pd.testing.assert_frame_equal(alone, together, check_exact=True)


@pytest.mark.parametrize(("device", "gpus"), [("cpu", "0"), ("cuda", "1")])
def test_jobs_ask_for_resources_by_their_size(project, device, gpus):
    project.config["device"] = device
    project.study |= {"width": [2, 8192], "epochs": 10_000}
    output = project.snakemake("train", "--dry-run")
    lines = re.findall(r"threads=.*gpu=.*", output)
    asked = [dict(re.findall(r"(\w+)=(\d+)", line)) for line in lines]
    small, large = sorted(asked, key=lambda resources: int(resources["mem_mb"]))
    assert (small["gpu"], large["gpu"]) == (gpus, gpus)
    assert int(large["mem_mb"]) > int(small["mem_mb"]) + 2000
    assert int(large["runtime"]) > int(small["runtime"])


def test_planning_is_light_and_offline(project):
    # Snakemake's Slurm plugin imports pandas; import-linter keeps it out of the planner.
    project.environment["FORBIDDEN_IMPORTS"] = "torch jax netket h5py uproot matplotlib"
    project.config["suite"] = "demo"
    assert project.jobs()["train_network"] > 50
    project.config["suite"] = "paper"
    jobs = project.jobs()
    assert (jobs["train_network"], jobs["shard"]) == (6570, 16)
    project.environment["FORBIDDEN_IMPORTS"] = "pydantic"
    assert "Forbidden: import" in project.snakemake("--dry-run", succeeds=False)


def test_no_rule_produces_reference_results(project):
    table = "results/{}/tables/my study/runs.csv"
    assert project.jobs(table.format("mine"))["train_network"] == 1
    assert "No rule to produce" in project.snakemake(table.format("reference"), succeeds=False)
    project.config |= {"suite": "reference", "suites": {"reference": project.suite}}
    assert "'reference' is taken" in project.snakemake(succeeds=False)
