import pytest

from redescent import store
from redescent.errors import InputError
from redescent.store import atomic
from redescent.store.records import read_record


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 1, "sta', "damaged"), ('{"format": 2}', "later release")]
)
def test_an_unreadable_record_is_explained(text, message):
    atomic.write(store.record("abc"), text)
    with pytest.raises(InputError, match=message):
        read_record("abc")
