"""What is known of the identical rows in a data set. data/copies.py finds them."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from redescent import store
from redescent.store.identity import digest

# The revision of a split that keeps copies together. Before it, and without copies, it is 1.
SPLIT_OF_COPIES = 2


class Copies(BaseModel):
    format: int = 1
    # The rows that repeat an earlier one.
    count: int = 0
    split: int = 1


def path_of(shards: Iterable[Path]) -> Path:
    return store.COPIES / f"{digest([shard.name for shard in shards])}.json"


def known_copies(shards: Iterable[Path]) -> Copies | None:
    try:
        return Copies.model_validate_json(path_of(shards).read_bytes())
    except FileNotFoundError:
        return None
