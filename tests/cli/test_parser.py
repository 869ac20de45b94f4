"""Tests of the flags and of `--help`."""

import inspect
import re
import subprocess
import sys
from collections import Counter

import pytest

from explorer.cli import main
from explorer.cli.commands import COMMANDS
from explorer.cli.parser import parse_arguments
from explorer.core.errors import InputError
from explorer.core.import_options import ImportOptions


@pytest.fixture
def get_help(capsys, monkeypatch):
    """Return a function that gives the `--help` text of a command, without line wrapping."""
    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.setenv("PYTHON_COLORS", "0")

    def get_help_text(*arguments):
        with pytest.raises(SystemExit, match="0"):
            main([*arguments, "--help"])
        return capsys.readouterr().out

    return get_help_text


def parse_sections(help_text):
    """Return the text of each section of `help_text`, by title."""
    _, *titles_and_texts = re.split(r"^(\S.*):$", help_text, flags=re.MULTILINE)
    return dict(zip(titles_and_texts[::2], titles_and_texts[1::2], strict=True))


@pytest.mark.parametrize("arguments", [[], *([name] for name in COMMANDS)], ids=str)
def test_help_lists_import_options(get_help, arguments):
    assert "--label" in parse_sections(get_help(*arguments))["opening the file"]


@pytest.mark.parametrize(
    ("command_name", "flag", "expected_title"),
    [
        ("train", "--model", "model"),
        ("train", "--hidden", "model"),
        ("train", "--teleport", "filter"),
        ("train", "--lr", "training"),
        ("train", "--batch-size", "sampling"),
        ("train", "--dropnode", "model grand"),
        ("sweep", "--seeds", "sweep"),
        ("export", "--hops", "view neighborhood"),
        ("export", "--paper", "page"),
    ],
)
def test_help_groups_flags_under_titles(get_help, command_name, flag, expected_title):
    assert f"\n  {flag} " in parse_sections(get_help(command_name))[expected_title]


@pytest.mark.parametrize(
    ("flag", "expected_default"),
    [
        ("--lr", "0.01; depends on the model and the preset"),
        ("--hidden", "64; depends on the model and the preset"),
        ("--depth", "16 for gcnii; depends on the model and the preset"),
        ("--temperature", "0.5; depends on the preset"),
        ("--fanout", "10"),
    ],
)
def test_train_help_gives_default_value(get_help, flag, expected_default):
    default = re.search(rf"  {flag} .*?Default: ([^\n]*)\.\n", get_help("train"), re.DOTALL)[1]
    assert default == expected_default


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_command_describes_default_of_each_automatic_setting(command):
    flags = command.declare_flags()
    automatic_names = {
        name for name, declaration, _ in flags.settings.iter_options() if declaration.optional
    }
    assert automatic_names - set(flags.excluded_settings) <= flags.default_descriptions.keys()


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_command_keywords_and_import_options_have_unique_names(command):
    flags = command.declare_flags()
    names = [name for group in flags.settings.groups for name in vars(group)]
    assert len(names) == len(set(names))
    flag_names = [name for name in names if name not in flags.excluded_settings]
    flag_names += [flag.name for flag in flags.extra_flags]
    flag_names += vars(ImportOptions())
    assert [name for name, count in Counter(flag_names).items() if count > 1] == []


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_extra_flags_are_parameters_of_function(command):
    parameters = inspect.signature(command.import_function()).parameters
    assert {flag.name for flag in command.declare_flags().extra_flags} <= parameters.keys()


@pytest.mark.parametrize(
    ("command_line", "unknown_flag", "expected_flag"),
    [
        ("train karate --rate 0.1", "--rate", "--lr"),
        ("train --rate=0.1 karate", "--rate", "--lr"),
        ("train karate --decay 0.1", "--decay", "--weight-decay"),
        ("train karate --layer-decay 0.1", "--layer-decay", "--conv-weight-decay"),
        ("train karate --batch 8", "--batch", "--batch-size"),
        ("train karate --epoch 8", "--epoch", "--epochs"),
        ("sweep karate --depth 8", "--depth", "--depths"),
        ("export karate --out f.pdf --rate 0.1", "--rate", "--lr"),
        ("info karate --lable club", "--lable", "--label"),
        ("karate --node nodes.csv", "--node", "--nodes"),
    ],
)
def test_unknown_flag_suggests_nearest_flag(command_line, unknown_flag, expected_flag):
    expected_message = f"unknown flag '{unknown_flag}'; did you mean '{expected_flag}'? (see"
    with pytest.raises(InputError, match=re.escape(expected_message)):
        parse_arguments(command_line.split())


def test_parser_separates_import_options_from_keywords():
    invocation = parse_arguments(
        ["train", "karate", "--lambda", "1.5", "--label", "club", "--json"]
    )
    assert invocation.command is COMMANDS["train"]
    assert invocation.source == "karate"
    assert invocation.import_options == {"label": "club"}
    assert invocation.keywords == {"lam": 1.5}
    assert invocation.as_json


def test_command_imports_only_its_own_api_function():
    script = (
        "import sys, explorer; from explorer.cli import main; main(['wl', 'karate']);"
        "print(*(name for name in explorer.__all__ if f'explorer.api.{name}' in sys.modules))"
    )
    stdout = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    assert stdout.splitlines()[-1] == "load wl"
