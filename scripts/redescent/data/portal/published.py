"""What is published about the portal's data, so that planning needs no network."""

from typing import NamedTuple


class Size(NamedTuple):
    n_bytes: int
    n_rows: int


UNKNOWN = Size(0, 10**6)
# A guess: some files of Wh1Lbb may exceed 10 GB.
LARGEST_FILE = 15 * 10**9

_FILES: dict[tuple[int | str, str], Size] = {
    (328, "atlas-higgs-challenge-2014-v2.csv.gz"): Size(65_630_848, 818_238),
    (93940, "mc-flavtag-ttbar-small.h5"): Size(3_055_139_850, 5_619_475),
    (93940, "mc-flavtag-ttbar-medium.h5"): Size(13_935_881_976, 25_637_537),
    (93940, "mc-flavtag-ttbar-large.h5"): Size(90_797_951_148, 168_495_316),
}

_WH1LBB_RECORD = 28100
_WH1LBB = Size(619 * 10**9, 463_056 + 12_380_322)
_WH1LBB_EVENTS = {"Signal": 463_056, "ttbar": 6_093_298, "st": 242_614}
_WH1LBB_CLASSES = 15


def size(record: int | str, name: str) -> Size:
    """The size of a file or an index. Most classes of Wh1Lbb get equal shares of their total."""
    if record != _WH1LBB_RECORD:
        return _FILES.get((record, name), UNKNOWN)
    process = name.removeprefix("Wh_24_01_28_").removesuffix("_samples_root_file_index.json")
    rest = _WH1LBB.n_rows - sum(_WH1LBB_EVENTS.values())
    n_rows = _WH1LBB_EVENTS.get(process, rest // (_WH1LBB_CLASSES - len(_WH1LBB_EVENTS)))
    return Size(_WH1LBB.n_bytes * n_rows // _WH1LBB.n_rows, n_rows)
