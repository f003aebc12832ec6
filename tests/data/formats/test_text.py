import bz2
import lzma
import re
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pytest

from redescent.data.formats.registry import list_tables
from redescent.errors import InputError

PLAIN = "pt,eta,y\n10.5,-0.25,s\n3,2,b\n7,2.5,s\n"
BODY = PLAIN.partition("\n")[2]
VALUES = [[10.5, -0.25], [3, 2], [7, 2.5]]


def write(content, name="a.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def listed(name):
    (table,) = list_tables(Path(name), "FILE")
    return [column for column, _ in table.columns if column], table.shape[0]


@pytest.mark.parametrize("block", [4, 2**21])
@pytest.mark.parametrize(
    "content",
    [
        "My events\n" + PLAIN,
        "My events,,\n,,\n" + PLAIN,
        "Run 2, 2018\n\n" + PLAIN,
        "Run 2, year 2018, all muons\n" + PLAIN,
        'A 5" disk; run 2\n' + PLAIN.replace(",", ";").replace(".", ","),
        "# by me, today, here\n" * 200 + PLAIN + "# done, at last, bye\n",
        PLAIN.replace("\n3,", '\n# a 5" gap\n3,'),
        "sep=;\r\n" + PLAIN.replace(",", ";").replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "# made today\n# " + PLAIN,
        "#" + PLAIN,
        "pt  eta  y\n--  ---  -\n" + BODY.replace(",", "  "),
        "# " + PLAIN.replace(",b", ",pt"),
        "My events\n" + PLAIN.replace(",s", ',"two\nlines"'),
        "# " + PLAIN.replace(",", "\t").replace(".", ",").replace("\ts", "\trun 1 2"),
        "pt,eta,y\nGeV,-,\n" + BODY,
        "   pt    eta  y\n 10.5  -0.25  s\n    3 \t    2  b\n\n    7    2.5  s  \n",
        "Two words\n" + PLAIN.replace(",", " ").replace(" s", ' "a  signal"'),
        "# " + PLAIN.replace(",", " "),
        '"pt" "eta" "y"\n"1" 10.5 -0.25 "s"\n"2" 3 2 "b"\n"3" 7 2.5 "s"\n',
        PLAIN.replace(",s", ', "s, too" '),
        PLAIN.replace("-", "−"),
        PLAIN.replace(",", ";").replace(".", ",").replace("-", "−"),
        *(PLAIN.encode(encoding) for encoding in ("utf-16", "utf-32", "utf-8-sig")),
        ("\ufeff" + PLAIN).encode("utf-16-be"),
        PLAIN.replace(",b", ",é").encode("cp1252"),
        PLAIN.replace(",b", ",фон").encode("cp1251"),
        PLAIN.replace(",b", ",è").encode("mac_roman"),
    ],
    ids=lambda content: ascii(content[:24]),
)
def test_text_as_people_save_it(features, content, block, monkeypatch):
    monkeypatch.setattr("redescent.data.formats.decoding.BLOCK_BYTES", block)
    assert listed(write(content, "a.dat")) == (["pt", "eta", "y"], 3)
    assert features("a.dat", ["pt", "eta"]) == VALUES


@pytest.mark.parametrize(
    ("label", "encoding"),
    [*((label, "utf-8") for label in ("Ω", "é", "±", "сигнал", "−±²§")), ("Genève", "cp1252")],
)
@pytest.mark.parametrize("n_before", [0, 500])
def test_the_first_letter_beyond_ascii_may_be_anywhere(
    shards, monkeypatch, label, encoding, n_before
):
    monkeypatch.setattr("redescent.data.formats.decoding.BLOCK_BYTES", 1000)
    write(("x,y\n" + "1.5,b\n" * n_before + f"2,{label}\n" * 300 + "1,b\n").encode(encoding))
    with h5py.File(shards(kind="events", files="a.csv", features="x", label="y")[0]) as shard:
        assert set(shard.attrs["classes"]) == {"b", label}


def test_two_encodings_in_one_file_are_refused(features, monkeypatch):
    monkeypatch.setattr("redescent.data.formats.decoding.BLOCK_BYTES", 16)
    write((PLAIN + "1,1,é\n" + BODY).encode() + "1,1,é\n".encode("cp1252"))
    with pytest.raises(InputError, match="not in one encoding"):
        features("a.csv", "pt")


def test_spaces_before_quotes_do_not_spoil_a_cut(features):
    write('x, y, channel\n1, 0, "e"\n2, 1, "mu"\n3, 0, "a, ""e"""\n')
    assert features("a.csv", "x", cut='channel != "e"') == [[2], [3]]


def test_a_row_may_start_with_the_sign_of_a_comment(features):
    write("id,x,y\n#1,1.5,s\n#2,2.5,b\n")
    assert (features("a.csv", "x"), listed("a.csv")[1]) == ([[1.5], [2.5]], 2)
    write("# note\nx,y\n#N/A,s\n2.5,b\n")
    assert features("a.csv", "x", missing=np.nan) == [[None], [2.5]]


@pytest.mark.parametrize("delimiter", [",", " ", "\t"])
@pytest.mark.parametrize("names", [["pt", "eta", "y"], []])
def test_numpy_savetxt(shards, delimiter, names):
    table = np.c_[VALUES, [1, 0, 10]]
    np.savetxt("a.txt", table, delimiter=delimiter, header=delimiter.join(names))
    *inputs, label = names or ["0", "1", "2"]
    assert listed("a.txt") == ([*inputs, label], 3)
    with h5py.File(shards(kind="events", files="a.txt", features=inputs, label=label)[0]) as shard:
        assert shard["features"][:].tolist() == VALUES
        assert list(shard.attrs["classes"]) == ["1", "0", "10"]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (BODY, "0 1 2"),
        ("My events\n" + BODY, "0 1 2"),
        ("# a note\n" + BODY.replace(",", ";").replace(".", ","), "0 1 2"),
        ("0,5;s\n-1,25;b\n2,5;s\n", "0 1"),
        ("0,5 1,5\n-1,25 2,5\n2,5 0,5\n", "0 1"),
        ("1.5,run 1\n2.5,run 2\n3.5,run 2\n", "0 1"),
        ("5,7,1\n4,9,0\n3,3,1\n", "0 1 2"),
        ("0,1,s\n4,9,b\n3,3,s\n", "0 1 2"),
        ("0,1,2\n5,7,1\n4,9,0\n3,3,1\n", "0 1 2"),
        (",0,1\n0,7.5,1\n1,9.5,0\n2,3.5,1\n", "0 1"),
        ("0,1,kind\n" + BODY, "0 1 kind"),
        ("2,0,1\n1.5,2.5,1\n4.5,9.5,0\n3.5,3.5,1\n", "2 0 1"),
        ("# a,b\n0,1\n2,3\n4,5\n", "a b"),
    ],
)
def test_a_header_is_told_from_a_first_row(content, names):
    assert listed(write(content)) == (names.split(), 3)


def test_the_config_settles_whether_numbers_are_names(features):
    write("100,200,300\n1.5,2.5,1\n4.5,9.5,0\n")
    assert features("a.csv", "200", label="300") == [[2.5], [9.5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("100,200,300\n1.5,2.5,1\n4.5,9.5,0\n", "line 1 has 100, 200, 300, which may be names or"),
        ("1.5,high,1.5\n1.5,2.5,1\n4.5,9.5,0\n", "may be names or values"),
        ("pt,eta\n1,5,2,5\n3,5,4,5\n", "line 2 has 4 cells, but line 1 names 2 columns"),
        ("pt\n1,5\n3,5\n", "line 2 has 2 cells"),
        ("a b c\n1 2 3\n4   6\n7 8 9\n", "line 3 has 2 cells, but line 1 names 3 columns"),
    ],
)
def test_an_ambiguous_table_is_refused(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        listed(write(content))


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zst", "zip"])
def test_compressed_text(features, suffix):
    name, content = f"a.csv.{suffix}", PLAIN.encode("utf-16")
    if suffix == "zip":
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("in/a.csv", content)
            archive.writestr("__MACOSX/in/._a.csv", b"\0")
    else:
        packers = {"bz2": bz2.compress, "xz": lzma.compress}
        write(packers.get(suffix, lambda raw: pa.compress(raw, "zstd", True))(content), name)
    assert features(name, ["pt", "eta"]) == VALUES
    with pytest.raises(InputError, match="cannot be read"):
        features(write(Path(name).read_bytes()[:-9], name), "pt")


def test_an_archive_of_several_files_is_refused(features):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in ("s.csv", "b.csv"):
            archive.writestr(name, PLAIN)
    with pytest.raises(InputError, match=r"holds 2 files\. Unpack it"):
        features("a.zip", "pt")
