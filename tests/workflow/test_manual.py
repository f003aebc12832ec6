"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from redescent import __version__, bundle
from redescent.cli.merging import merged_config

PAGES = [*bundle.WORKFLOW.glob("*.md"), *bundle.WORKFLOW.glob("docs/*.md")]
BLOCK = re.compile(r"```(?:yaml|python)\n(# (\w+\.\w+)\n.*?)```", re.DOTALL)
EXAMPLES = {name: text for page in PAGES for text, name in BLOCK.findall(page.read_text("utf-8"))}


def write_events(columns):
    """Made up, with the names and the marker of the Higgs challenge."""
    rng = np.random.default_rng(0)
    for number, name in enumerate(("background", "signal")):
        events = pd.DataFrame(rng.normal(number / 3, 1, (6000, len(columns))), columns=columns)
        events["PRI_jet_num"] = rng.integers(4, size=len(events))
        events.loc[::9, "DER_mass_MMC"] = -999
        events.assign(EventId=2 * events.index + number, Label=name[0]).to_csv(f"{name}.csv")


@pytest.mark.slow
@pytest.mark.parametrize("config", [name for name in EXAMPLES if name.endswith(".yaml")])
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
