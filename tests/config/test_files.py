from pathlib import Path

import pytest

from redescent.cli.merging import merged_config
from redescent.errors import InputError


def read(width="2", top="", others=""):
    text = f"{top}suites:\n  mine:\n    s: {{task: vmc, coupling: 1, width: {width}}}\n{others}"
    Path("mine.yaml").write_text(text)
    return merged_config([Path("mine.yaml")], [])


@pytest.mark.parametrize(
    ("width", "message"),
    [
        ("016", "line 3: YAML reads 016 as an octal number"),
        ("[8, 016]", "octal"),
        ("[1,024]", "Write 1024 for one number"),
        ("[512, 8,192]", "Write 8192"),
        ("[512,8,192]", "Write 8192"),
        ("1,024", "Write 1024"),
    ],
)
def test_numbers_that_yaml_would_misread_are_refused(width, message):
    with pytest.raises(InputError, match=message):
        read(width)


@pytest.mark.parametrize("width", ["[8,64,128]", "[128,64,8]", "[8, 64, 128]", "[08, 64, 128]"])
def test_plain_lists_are_read(width):
    assert {point.width for point in read(width).studies["s"].points} == {8, 64, 128}


def test_a_file_with_one_suite_runs_it():
    assert (read().suite, read(top="suite: smoke\n").suite) == ("mine", "smoke")
    with pytest.raises(InputError, match=r"several suites\. Choose from 'mine', 'other'"):
        read(others="  other: {}")
