"""Prints the JSON schema of a config: python -m redescent.schema."""

from redescent.config import json_schema

if __name__ == "__main__":
    print(json_schema.as_json(), end="")
