import math
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from redescent.data.cuts import grammar
from redescent.data.cuts.evaluation import CutInputs
from redescent.data.datasets import Events
from redescent.data.sources import resolve
from redescent.errors import InputError

TABLE = """n,pt,eta,pass,jet.m,E (GeV),kind,y
0,10,-2.5,True,-999,1,e,s
1,20,0.5,False,80,2,mu,b
2,30,-1,True,120,3,a && b,s
3,40,2,True,,4,e,b
"""


@pytest.fixture
def kept(shards):
    def rows(cut, table=TABLE, **options):
        Path("a.csv").write_text(table)
        given = {"features": "n", "label": "y", "missing": [-999, math.nan], **options}
        (path,) = shards(kind="events", files="a.csv", cut=cut, **given)
        with h5py.File(path) as shard:
            return shard["features"][:, 0].tolist()

    return rows


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("10 < pt <= 30", [1, 2]),
        ("pt > 15 && abs(eta) < 1.5 || n == 0", [0, 1, 2]),
        ("not pt > 15 or\n(eta**2 + 1) / 5 == 1", [0, 3]),
        ("!pass", [1]),
        ("!n == 1", [0]),
        ("pass == true and n % 2 != 0", [3]),
        ("-eta * 2 >= 2e0", [0, 2]),
        ("`E (GeV)` > 3", [3]),
        ("kind == 'a && b' || \"mu\" == kind", [1, 2]),
        ("kind != 'e' && y == 'b'", [1]),
        # A missing value passes neither a condition nor its opposite.
        ("jet.m < 100", [1]),
        ("!(jet.m < 100)", [2]),
        ("jet.m < 100 || pt > 35", [1, 3]),
        ("missing(jet.m)", [0, 3]),
        ("jet.m == -999 or jet.m > 100", [0, 2]),
        ("jet.m != -999", [1, 2]),
        ("n / n > 0", [1, 2, 3]),
    ],
)
def test_a_cut_keeps_these_events(kept, cut, expected):
    assert kept(cut) == expected


TERMS = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5"]),
    lambda term: (
        st.builds("({} {} {})".format, term, st.sampled_from("+-*"), term)
        | st.builds("abs(-{})".format, term)
    ),
    max_leaves=3,
)
CONDITIONS = st.recursive(
    st.builds("a {} {}".format, st.sampled_from(["<", ">=", "==", "!=", "< b <="]), TERMS),
    lambda part: (
        st.builds("{} {} {}".format, part, st.sampled_from(["and", "or"]), part)
        | st.builds("not ({})".format, part)
    ),
    max_leaves=4,
)


@given(CONDITIONS)
def test_a_cut_means_what_it_does_in_pandas(cut):
    table = pd.DataFrame(np.random.default_rng(0).integers(-3, 4, (50, 2)) / 2, columns=["a", "b"])
    columns = CutInputs({name: table[name].to_numpy() for name in table}, {})
    np.testing.assert_array_equal(columns.passes(grammar.parse(cut).tree), table.eval(cut))


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ("pt = 3", "'=' at character 4 has no meaning. Write =="),
        ("pt > 3 & eta < 2", "Write &&"),
        ("pt > ", "not a complete condition"),
        ("pt > 3 GeV", "not a complete condition"),
        ("pt > ()", "not a complete condition"),
        ("", "not a complete condition"),
        ("jets[-1] > 3", "'[' at character 5 has no meaning. Write an entry as in"),
        ("open('made')", "there is no function 'open'"),
        ("__import__('os').getcwd()", "has no meaning"),
        ("kind > 'e'", "text can only be compared with a column"),
        ("1 < 2", "names no column"),
        ("pt - 3", "not a condition"),
        ("pt > 1" + " " * 2000, "limit of 2,000 characters"),
        ("-" * 1900 + "pt > 1", "nested too deeply"),
        ("(1<" * 40 + "pt" + "<2)" * 40, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_cut_is_explained(cut, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        grammar.parse(cut)


def test_only_kept_events_are_checked_and_they_keep_their_numbers(kept):
    table = TABLE.replace("-2.5", "junk").replace("-1,", "bad,")
    assert kept("n % 2 == 1", table, features="eta") == [0.5, 2]
    with pytest.raises(InputError, match="event 3, column 'eta': 'bad'"):
        kept("n > 0", table, features="eta")


def test_an_undeclared_nan_stops_only_a_cut_that_it_leaves_open(kept):
    assert kept("pt < 35 && jet.m > 100", missing=[]) == [2]
    with pytest.raises(InputError, match=r"event 4, column 'jet\.m': .* cut cannot be decided"):
        kept("jet.m > 100", missing=[])


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ("Pt > 3", "sample.cut: 'a.csv' has no column 'Pt'. Did you mean 'pt'"),
        ("pt > 99", "0 usable events in 'a.csv'. events that fail the cut: 4"),
        ("`E (GeV)` % 2 == 1", "event 4, column 'E (GeV)': a cut cannot hold a whole number"),
    ],
)
def test_a_cut_that_does_not_fit_the_file_is_explained(kept, cut, message):
    with pytest.raises(InputError, match=re.escape(message)):
        kept(cut, TABLE.replace(",4,e", f",{2**53 + 1},e"))


def test_data_are_named_by_the_meaning_of_their_cut():
    Path("a.csv").write_text(TABLE)
    spellings = ["pt>1&&!(n<2)", "(pt > 1.0) and not n < 2", "pt>1||!(n<2)", None]
    datasets = [Events(files="a.csv", features="n", label="y", cut=cut) for cut in spellings]
    ids = [resolve("d", dataset).sources[0].id for dataset in datasets]
    assert [ids.index(name) for name in ids] == [0, 0, 2, 3]
