import pytest
from hypothesis import given
from hypothesis import strategies as st

from redescent import store
from redescent.data.datasets import Events
from redescent.data.portal.access import Access
from redescent.data.portal.listing import Entry, Listing, entries
from redescent.data.portal.needs import Needs, needs, piece_path
from redescent.data.sources import resolve
from redescent.errors import InputError


def source(**options):
    given = {"record": 1, "features": "x", "label": "y", "files": "index.json", **options}
    return resolve("sample", Events(**given)).sources[0]


def listed(uri, checksum="adler32:0000001f"):
    file = {"uri": uri, "size": 1, "checksum": checksum, "key": "../k", "filename": "/etc/f"}
    index = {"key": "index.json", "files": [file]}
    (entry,) = entries(source(), Listing(metadata={"_file_indices": [index]}))
    return entry


@pytest.mark.parametrize("server", ["eospublic.cern.ch", "eospublic.cern.ch:1094"])
@pytest.mark.parametrize("checksum", ["adler32:0000001f", "1f"])
def test_addresses_and_checksums_as_records_give_them(server, checksum):
    entry = listed(f"root://{server}//eos/opendata/a b.root", checksum)
    assert (entry.uri, entry.adler32) == (f"root://{server}//eos/opendata/a b.root", 31)
    assert Access().url(entry.path) == "https://opendata.cern.ch/eos/opendata/a%20b.root"


@pytest.mark.parametrize(
    "uri", ["file:///a.root", "root://s//eos/../../a.root", "root://s//eos/..", "root://s//a::b"]
)
def test_an_address_that_leads_elsewhere_is_refused(uri):
    with pytest.raises(InputError, match="no plain address"):
        listed(uri)


@given(st.text(st.sampled_from("./\\~a:%$é \n"), max_size=300))
def test_no_name_leads_out_of_the_downloads(path):
    entry = Entry("server", path, 1, 1)
    for written in (entry.download, entry.partial, piece_path(source(), entry)):
        assert written.resolve().is_relative_to(store.DOWNLOADS.resolve())
        assert len(written.name.encode()) < 255


@pytest.mark.parametrize(
    ("transport", "options", "indexed", "expected"),
    [
        # A million rows of one feature make 4 MB, which twice are on disk for a moment.
        ("xrootd", {}, True, Needs(4e6, 8e6)),
        ("https", {}, True, Needs(4e9, 3e9 + 4e6)),
        ("https", {}, False, Needs(4e9, 4e9 + 8e6)),
        ("https", {"folder": "copy"}, True, Needs(0, 8e6)),
    ],
)
def test_the_disk_holds_one_file_of_an_index_at_a_time(transport, options, indexed, expected):
    files = [Entry("s", f"/{n}.root", n * 10**9, 1, indexed=indexed) for n in (1, 3)]
    assert needs([(source(**options), files)], Access(transport=transport)) == expected
