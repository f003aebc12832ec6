import h5py
import pytest


@pytest.fixture
def features(shards):
    """The features that a data set gives, as a list of rows in which None is a missing value."""

    def read(file, features, label="y", **options):
        (path,) = shards(kind="events", files=[file], features=features, label=label, **options)
        with h5py.File(path) as shard:
            return [[v if v == v else None for v in row] for row in shard["features"][:].tolist()]

    return read
