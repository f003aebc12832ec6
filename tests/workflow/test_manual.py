"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from made_up import write_events, write_jets

from redescent import __version__, bundle
from redescent.cli.merging import merged_config

PAGES = [*bundle.WORKFLOW.glob("*.md"), *bundle.WORKFLOW.glob("docs/*.md")]
BLOCK = re.compile(r"```(?:yaml|python)\n(# (\w+\.\w+)\n.*?)```", re.DOTALL)
EXAMPLES = {name: text for page in PAGES for text, name in BLOCK.findall(page.read_text("utf-8"))}
# The pages whose commands are run as they are written, by the config that they hold.
JOBS = {"search.yaml": "searches", "tagging.yaml": "jets", "heisenberg.yaml": "quantum-systems"}


def follow(project, *pages):
    """Saves the pages' files and runs their commands in a shell."""
    text = "".join((bundle.WORKFLOW / "docs" / f"{page}.md").read_text("utf-8") for page in pages)
    for content, name in BLOCK.findall(text):
        Path(name).write_text(content, "utf-8")
    environment = project.environment | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    }
    del environment["XLA_FLAGS"]
    for commands in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        subprocess.run(["bash", "-ec", commands], env=environment, check=True)


@pytest.mark.slow
def test_a_search_and_its_figures(project, bundled_config):
    write_events(bundled_config["datasets"]["higgsml"]["features"])
    follow(project, "searches", "figures")
    report = Path("results/search/report.html").read_text("utf-8")
    for words in ("1 − AUC", "the class signal as the signal", "of 4,000 in the test set"):
        assert words in report
    assert float(subprocess.check_output([sys.executable, "use_network.py"])) < 1e-5
    subprocess.run([sys.executable, "thesis.py"], check=True)
    assert len(pd.read_csv("auc.csv")) == 6
    assert all(Path(name).stat().st_size for name in ("auc.pdf", "training.png", "rejection.pdf"))


@pytest.mark.slow
def test_flavour_tagging(project):
    jets = write_jets()
    follow(project, "jets")
    by_flavour = pd.read_parquet("tags.parquet").groupby(jets.flavour).score_5.mean()
    assert by_flavour[5] > 1.3 * by_flavour[0]
    assert "the class 5 as the signal" in Path("results/tagging/report.html").read_text("utf-8")


@pytest.mark.slow
def test_an_rbm_on_the_heisenberg_chain(project):
    follow(project, "quantum-systems")
    runs = pd.read_csv("results/heisenberg/tables/rbm/runs.csv")
    # The Bethe ansatz gives -4.515446354 for ten spins of length 1/2, and NetKet's have length 1.
    assert runs.exact_energy.tolist() == pytest.approx([4 * -4.515446354] * 9)
    assert runs.relative_error[runs.width == 10].max() < 2e-3
    assert "energy error" in Path("results/heisenberg/report.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "config", [name for name in EXAMPLES if name.endswith(".yaml") and name not in JOBS]
)
def test_an_example_ends_in_a_report(project, bundled_config, config):
    write_events(bundled_config["datasets"]["higgsml"]["features"])
    for name, text in EXAMPLES.items():
        Path(name).write_text(text, "utf-8")
    project.config = yaml.safe_load(EXAMPLES[config]) | {"max_seeds": 1}
    project.snakemake()
    folder = Path("results", project.config["suite"])
    # A curve that two studies share names both.
    judged = pd.read_csv(folder / "verdicts.csv").study.str.split(", ").explode()
    assert set(judged) == {*project.config["suites"][folder.name]}
    assert (folder / "report.html").exists()
    if str(folder) in EXAMPLES["restyle.py"]:
        subprocess.run([sys.executable, "restyle.py"], check=True)
        assert Path("mass.pdf").read_bytes().startswith(b"%PDF")


def test_the_other_examples_change_the_paper_suite():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    fragments = re.findall(r"```yaml\n(?!# )(.*?)```", text, re.DOTALL)
    assert len(fragments) + len(EXAMPLES) == len(re.findall("```(yaml|python)", text))
    for fragment in fragments:
        Path("fragment.yaml").write_text(fragment)
        changed, plain = (merged_config(f, ["suite=paper"]) for f in ([Path("fragment.yaml")], []))
        assert changed.datasets != plain.datasets


def test_links_lead_to_a_page_and_its_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, (page.name, name, anchor)


def test_the_version_is_the_same_everywhere():
    citation = yaml.safe_load((bundle.WORKFLOW / "CITATION.cff").read_text("utf-8"))
    newest = re.search("## (.*)", (bundle.WORKFLOW / "CHANGELOG.md").read_text("utf-8"))[1]
    assert citation["version"] == newest == __version__


def test_the_picture_of_the_pipeline_has_the_arrows_of_the_rules(project):
    graph = project.snakemake("--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+?)(?:_\d+)?"', graph))
    arrows = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    page = (bundle.WORKFLOW / "docs" / "architecture.md").read_text("utf-8")
    drawn = re.findall(r"^ +(\w+).* --> (\w+)$", page, re.MULTILINE)
    assert {*drawn} == {(a, b) for a, b in arrows if b != "all"}
