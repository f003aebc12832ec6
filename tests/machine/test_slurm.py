import pytest

from redescent.machine.slurm import parse_seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0:59\n", 59), ("1:00:01", 3601), ("2-03:00:00", 183_600), ("UNLIMITED", None), ("", None)],
)
def test_slurms_times(text, seconds):
    assert parse_seconds(text) == seconds
