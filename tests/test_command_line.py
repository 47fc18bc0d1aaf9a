"""What holds for every command."""

import re
import subprocess

import click
import pytest

from postmoore.cli import main
from support import BIN, ROOT


def walk(command, words=()):
    yield words, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*words, name))


def commands():
    return {words: command for words, command in walk(main) if words[:1] != ("toy",)}


def test_every_help_has_an_example_with_options_that_exist():
    for words, command in commands().items():
        assert " ".join(["postmoore", *words]) in (command.epilog or ""), words
        flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
        own = re.search(rf"postmoore {' '.join(words)} (.*?)( -- |;|&&|$)", command.epilog + " ")
        if not isinstance(command, click.Group):
            assert set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", own[1])) <= flags, words


def test_an_option_that_tools_share_has_one_meaning_in_the_manual():
    tools = {}
    for words, command in commands().items():
        for option in command.params:
            for flag in (flag for flag in option.opts if flag.startswith("--")):
                tools.setdefault(flag, set()).add(words[:1])
    table = (ROOT / "docs/studies.md").read_text().partition("### Options that tools share")[2]
    listed = {flag for line in table.splitlines() for flag in re.findall(r"`(--[a-z-]+)`", line.partition(" | ")[0])}
    assert {flag for flag, users in tools.items() if len(users) > 1} == listed


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("postmoore comp", ["compress"]),
        ("postmoore node no", ["noise"]),
        ("postmoore compress eval --range", ["--range-tol"]),
        ("postmoore node storage --file-layout s", ["shared"]),
        ("postmoore noc run --target photo", ["photonic-mesh"]),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""
        eval "$(_POSTMOORE_COMPLETE=bash_source postmoore)"
        COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}
        _postmoore_completion postmoore; echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], env={"PATH": f"{BIN}:/usr/bin:/bin"}, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")
