"""The JSON schema of a user's config, for editors.

A config is merged over the bundled one, so no key is required.
"""

import json
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel

from redescent.config.models import StudyOptions, TopLevel
from redescent.data.datasets import DATASETS
from redescent.tasks.registry import TASKS

Schema = dict[str, Any]

# YAML 1.1 reads 3e-3 as text.
_NUMBER_AS_TEXT = {"type": "string", "pattern": r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"}
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_DURATION = {"type": "string", "pattern": r"^\d+(\.\d+)? *(m|min|h|d)$"}


def _as_typed(schema: Schema) -> list[Schema]:
    """The ways in which people may write a value of this schema."""
    schema = {_BOUNDS.get(k, k): v for k, v in schema.items() if k not in ("title", "default")}
    match schema:
        case {"anyOf": options}:
            return [way for option in options for way in _as_typed(option)]
        case {"type": "array", "items": item}:
            return [*_as_typed(item), {**schema, "items": {"anyOf": _as_typed(item)}}]
        case {"type": "object", "additionalProperties": dict(value)}:
            # Null removes an entry of the bundled config.
            ways = [*_as_typed(value), {"type": "null"}]
            return [{**schema, "additionalProperties": {"anyOf": ways}}]
        case {"type": "integer" | "number"}:
            return [schema, _NUMBER_AS_TEXT]
        case {"type": "string"} if schema.keys().isdisjoint(("enum", "const", "format")):
            return [{**schema, "type": ["string", "number"]}]
    return [schema]


def _properties(model: type[BaseModel], swept: Collection[str] = ()) -> dict[str, Schema]:
    properties = {}
    for key, field in model.model_json_schema()["properties"].items():
        # Pydantic describes the minutes into which a validator turns the duration.
        ways = [_DURATION] if key == "time_limit" else _as_typed(field)
        if key in swept:
            ways = [*ways, {"type": "array", "minItems": 1, "items": {"anyOf": ways}}]
        properties[key] = ways[0] if len(ways) == 1 else {"anyOf": ways}
    return properties


def _closed(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "additionalProperties": False, "properties": properties}


def _by_name(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def config_schema() -> Schema:
    datasets = [_closed(_properties(kind)) for kind in DATASETS.values()]
    studies = [
        _closed(
            _properties(model, model.model_fields.keys() - {"task"}) | _properties(StudyOptions)
        )
        for model in (task.settings for task in TASKS.values())
    ]
    named = {
        "datasets": _by_name({"anyOf": datasets}),
        "suites": _by_name(_by_name({"anyOf": studies})),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "redescent config",
        **_closed(_properties(TopLevel) | named),
    }


def as_json() -> str:
    """On one line, as it is for editors and not for people."""
    return json.dumps(config_schema(), sort_keys=True, separators=(",", ":")) + "\n"
