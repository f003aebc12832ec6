import os
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from redescent import datasets, store
from redescent.config import Access
from redescent.data.preparation import make_shard
from redescent.job import THREAD_VARIABLES
from redescent.sources import resolve
from redescent.specs import ShardSpec

ROOT = Path(__file__).parents[1]

# Two test processes share the cores.
os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"), JAX_ENABLE_X64="1")
settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def workdir(tmp_path, monkeypatch):
    folder = tmp_path / "my études"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def bundled_config():
    return yaml.safe_load((ROOT / "config.yaml").read_text())


@pytest.fixture
def sample_file():
    """Real files that the project may not carry, from a folder beside the clone."""

    def find(name):
        path = ROOT.parent / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"the sample file {name} is not on this machine")
        return path

    return find


@pytest.fixture
def shards():
    """Takes a data set as the config gives it, and returns the paths of its shards."""

    def write(**given):
        dataset = datasets.DATASETS[given["kind"]](**given)
        sources = resolve("sample", dataset).sources
        for source in sources:
            make_shard(ShardSpec(source=source, access=Access()))
        return [store.shard(source.id) for source in sources]

    return write
