"""`redescent init`: a first config for a user's own files."""

from collections.abc import Sequence


def write_config(
    files: Sequence[str], label: str | None, target: str | None, tree: str | None
) -> None:
    raise NotImplementedError
