"""What all commands share: their options, and their hints."""

import sys

import pytest
import typer
from lab import counts

from frugalfit.cli import app
from frugalfit.cli.output import command_line

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_no_option_keeps_only_its_last_value(cli, name):
    for option in COMMANDS[name].params:
        if option.param_type_name == "option" and not (option.multiple or option.is_flag):
            done = cli(name, option.opts[0], 1, option.opts[0], 2)
            assert (done.code, f"{option.opts[0]} is given 2 times" in done.err) == (1, True)


def test_flags_and_the_options_of_a_job_may_repeat(cli, campaign):
    assert cli("status", campaign.path, "--json", "--json").code == 0
    job = [sys.executable, "-c", "print(1)", "--jobs", 1, "--jobs", 2]
    assert cli("run", campaign.path, "--budget", 1, "--jobs", 1, "--", *job).code == 0
    assert counts(campaign) == (1, 0, 0)


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\lab\mixes.frugal", r"C:\lab\mixes.frugal"),
        ("Tom's mixes", '"Tom\'s mixes"'),
        ("R&D", '"R&D"'),
        ("my lab\\", r'"my lab\\"'),
        ('2" & up', '"2"" & up"'),
        ("a%OS%b", '"a"^%"OS"^%"b"'),
        ("", '""'),
    ],
)
def test_hints_are_quoted_for_cmd_on_windows(monkeypatch, word, quoted):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line("status", word) == f"frugalfit status {quoted}"
