import jsonschema
import pytest
import yaml

from redescent import bundle
from redescent.config import json_schema

VALIDATOR = jsonschema.Draft7Validator(json_schema.config_schema())


def test_the_committed_schema_is_current():
    remedy = "./run python -m redescent.schema > config.schema.json"
    is_current = (bundle.WORKFLOW / "config.schema.json").read_text() == json_schema.as_json()
    assert is_current, remedy


def test_the_bundled_config_is_valid(bundled_config):
    VALIDATOR.check_schema(VALIDATOR.schema)
    VALIDATOR.validate(bundled_config)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("suites: {demo: {jet_pt: {width: [2, 4], n_train: 1e3, learning_rate: 3e-3}}}", True),
        ("suites: {a: {b: {task: vmc, coupling: [0.5, critical], seeds: 3}}}", True),
        ("suites: {a: {b: {model: [mlp, 'nets:build'], label_noise: [0, 0.1]}}}", True),
        ("datasets: {wh1lbb4: {folder: copy, classes: {W: null}, missing: .nan}}", True),
        ("datasets: {d: {files: a.csv, features: [1, pt], target: m, cut: pt > 3}}", True),
        ("{time_limit: 12h, studies: jet_pt, max_seeds: 1}", True),
        ("devise: cpu", False),
        ("time_limit: 30", False),
        ("suites: {a: {b: {widht: 3}}}", False),
        ("suites: {a: {b: {width: [2, 0]}}}", False),
        ("suites: {a: {b: {width: wide}}}", False),
        ("suites: {a: {b: {label_noise: 1.5}}}", False),
        ("suites: {a: {b: {seeds: [1, 2]}}}", False),
        ("suites: {a: {b: {task: vmc, epochs: 3}}}", False),
        ("suites: {a: {b: {task: clasification}}}", False),
        ("datasets: {d: {kind: jets, tree: y}}", False),
        ("datasets: {d: {feature: [a]}}", False),
    ],
)
def test_what_people_type_is_valid_and_typos_are_not(text, is_valid):
    assert VALIDATOR.is_valid(yaml.safe_load(text)) == is_valid
