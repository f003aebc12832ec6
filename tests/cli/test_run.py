from pathlib import Path

import pytest
from snakemake.cli import get_argument_parser

from redescent import __version__, bundle
from redescent.cli.launch import snakemake_arguments
from redescent.cli.main import main
from redescent.cli.merging import merged_config
from redescent.errors import InputError


def parsed(*arguments):
    return get_argument_parser().parse_args(snakemake_arguments(list(arguments)))


def test_arguments_reach_snakemake():
    Path("redescent.yaml").touch()
    options = parsed("tables", "--config", "max_seeds=1", "-n")
    assert (options.targets, options.config, options.dryrun) == (["tables"], ["max_seeds=1"], True)
    assert list(map(str, options.configfile)) == ["redescent.yaml"]
    assert options.cores >= 1
    assert list(map(str, parsed("--configfile", "other.yaml").configfile)) == ["other.yaml"]
    assert parsed("-c1").cores == 1
    assert list(map(str, parsed("-d", "there").configfile)) == ["redescent.yaml"]
    Path("there").mkdir()
    Path("there/redescent.yaml").touch()
    assert list(map(str, parsed("-d", "there").configfile)) == ["there/redescent.yaml"]


@pytest.mark.parametrize("arguments", [("--profile", "slurm"), ("--profile=slurm",)])
def test_the_bundled_profile_is_found_unless_the_folder_has_its_own(arguments):
    options = parsed(*arguments, "--executor", "slurm")
    assert (options.profile, options.executor) == ([str(bundle.SLURM_PROFILE)], "slurm")
    Path("slurm").mkdir()
    Path("slurm/config.yaml").touch()
    assert parsed(*arguments).profile == ["slurm"]


def test_the_version_is_told(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"redescent {__version__}\n"


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfsuite: smoke\r\nmax_seeds: 1\r\n",
        b"---\n# caf\xc3\xa9\nsuite:   'smoke'  \n\nmax_seeds: 1e0",
        b'{"suite": "smoke", "max_seeds": 1}',
    ],
)
def test_yaml_as_people_save_it(text):
    Path("redescent.yaml").write_bytes(text)
    config = merged_config([], [])
    assert (config.suite, config.studies["mlp"].options.seeds) == ("smoke", 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"suites:\n  a:\n    x: {}\n    x: {}\n", "line 4: 'x' was already given in line 3"),
        (b"suites:\n\ta: 1\n", "line 2 is not YAML.*Indent with spaces"),
        (b"suite: [a\nmax_seeds: 1\n", "line 2 is not YAML"),
        (b"# nothing yet\n", "has no settings"),
        (b"suite: caf\xe9\n", "not UTF-8"),
    ],
)
def test_a_config_that_would_be_misread_is_refused(text, message):
    Path("redescent.yaml").write_bytes(text)
    with pytest.raises(InputError, match=message):
        merged_config([], [])
    with pytest.raises(SystemExit, match=message):
        main(["run"])
