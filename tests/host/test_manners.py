"""What every command has: examples, a version and a settings file."""

import importlib.metadata
import re
import shlex
from pathlib import Path

import pytest

from nanet_tools import cli
from support import nanet

# They print no report of their own.
WITHOUT_JSON = {"simulate", "wireshark"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("detector.toml").touch()


def printed(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        nanet(*arguments)
    return capsys.readouterr().out


def examples(text):
    """Each `nanet` of each example, up to a pipe or a redirection."""
    commands = re.split(r"\n| \| ", text.partition("\nexamples:\n")[2])
    words = (shlex.split(command.partition(" > ")[0], comments=True) for command in commands)
    return [each[1:] for each in words if each[:1] == ["nanet"] and "--help" not in each]


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_a_command_has_examples_that_parse_and_checks_the_settings(name, capsys):
    text = printed(capsys, name, "--help")
    assert ("--json" in text) or name in WITHOUT_JSON
    own = [words for words in examples(text) if words[0] == name]
    assert own
    for words in own:
        assert cli.parse(words).run.__module__ == "nanet_tools.commands." + name.replace("-", "_")

    if name != "doctor":
        Path("detector.toml").write_text("colour = 1\n")
        assert nanet(name, "--settings", "detector.toml", *own[0][1:]) == 1
        assert capsys.readouterr().err.startswith("nanet: detector.toml:1: unknown key 'colour'")


def test_the_help_lists_every_command_and_its_own_examples_parse(capsys):
    modules = Path(cli.__file__).with_name("commands").glob("*.py")
    assert {
        path.stem.replace("_", "-") for path in modules if "\ndef run(" in path.read_text()
    } == cli.COMMANDS.keys()
    assert len([cli.parse(words) for words in examples(printed(capsys, "--help"))]) >= 3


@pytest.mark.parametrize("command", ["--version", "run --version"])
def test_the_version_is_the_package_s(capsys, command):
    assert printed(capsys, *command.split()) == f"nanet {importlib.metadata.version('nanet-hls')}\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("generat", "the nearest is generate"),
        ("--settings detector.toml run", "--settings goes after the command"),
        ("run a --out b --min-hits 128", "--min-hits: 128 does not fit the register ring_reco.min_hits"),
    ],
)
def test_a_slip_is_named(capsys, command, cause):
    with pytest.raises(SystemExit, match="2"):
        nanet(*command.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("name", cli.COMMANDS)
def test_a_value_that_the_host_refuses_is_named_with_its_option(capsys, name):
    """A parser of the host's that lacks `option_type` would raise its own error instead."""
    for option in re.findall(r"^  (--[\w-]+) \S", printed(capsys, name, "--help"), re.MULTILINE):
        with pytest.raises(SystemExit, match="2"):
            cli.parse([name, f"{option}=?", "--no-such-option"])
        assert "invalid parsed value" not in capsys.readouterr().err
