"""What all commands share: their options, and their hints."""

import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from lab import POOL, counts, parse

from frugalfit.campaign import Campaign, large_pool
from frugalfit.cli import answering, app, labelling, starting, upkeep
from frugalfit.errors import InputError
from frugalfit.wording import command_line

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


def test_whatever_reads_a_sheet_takes_lines():
    options = [{flag for option in command.params for flag in option.opts} for command in COMMANDS.values()]
    assert all("--lines" in flags for flags in options if "--sheet" in flags)


def test_only_the_lines_named_are_read_and_an_empty_flag_is_a_level(cli):
    rows = "".join(f"J{k},{k * k % 7},{'E' * (k == 3)}\n" for k in range(8))
    Path("jars.csv").write_text(f"jar,sugar,flag\nWhich?,How much?,Odd?\n{rows}Trays,a,b\n")
    done = cli("init", "c", "--pool", "jars.csv", "--target", "y", "--id", "jar", "--lines", "1,3-10")
    assert "7 empty cells of 'flag' as the level" in done.err
    assert sorted(parse(cli("ask", "c", "-n", 99).out)["jar"]) == [f"J{k}" for k in range(8)]
    Path("told.csv").write_text("jar,y\nJ0,1\nJ1,2\nJ2,3\n")
    assert "Took 2 new labels" in cli("tell", "c", "told.csv", "--lines", "1,3-4").err


@pytest.mark.parametrize("referenced", [False, True])
def test_parquet_files_are_read_in_the_order_given(cli, monkeypatch, referenced):
    monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 0 if referenced else 10**9)
    POOL[:100].write_parquet("part.2.parquet")
    POOL[100:].write_parquet("part.10.parquet")
    parts = ["--pool", "part.2.parquet", "--pool", "part.10.parquet"]
    assert cli("init", "c", *parts, "--target", "y", "--show", "mix").code == 0
    if referenced:
        assert cli("relink", "c", *(Path(name).rename(f"new.{name}") for name in parts[1::2])).code == 0
    order = parse(cli("ask", "c", "-n", 30).out)
    assert order["row"].cast(int).to_list() == (order["mix"].cast(int) + 1).to_list()


def test_only_parquet_may_be_listed(cli):
    for name in ("a.csv", "b.csv"):
        POOL.write_csv(name)
    done = cli("init", "c", "--pool", "a.csv", "--pool", "b.csv", "--target", "y")
    assert (done.code, "Only Parquet" in done.err, Path("c").exists()) == (1, True, False)


def test_a_short_order_does_not_pass_for_the_end_of_the_pool(cli, campaign, monkeypatch):
    ask = type(campaign).ask
    with monkeypatch.context() as patch:
        patch.setattr(type(campaign), "ask", lambda self, count, **_: ask(self, count - 1))
        assert "all that were left" not in cli("ask", campaign.path, "-n", 5).err
    assert "all that were left" in cli("ask", campaign.path, "-n", 999).err


@pytest.mark.parametrize(("most", "last"), [(0, "larger pool"), (10**9, "with add")], ids=["referenced", "copied"])
def test_the_way_to_more_labels_is_one_that_is_open(cli, monkeypatch, most, last):
    monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", most)
    POOL.head(8).write_parquet("pool.parquet")
    *ids, barred = POOL["mix"].head(8)
    cli("init", "c", "--pool", "pool.parquet", "--id", "mix", "--target", "y", "--seed", 0)
    assert "with ask" in cli("predict", "c").err
    for steps, remedy in [
        ([("bar", barred), ("ask", "-n", 7)], "with tell"),
        ([("fail", *ids)], "bar --undo"),
        ([("bar", "--undo", barred), ("ask", "-n", 1), ("fail", barred)], last),
    ]:
        assert [cli(name, "c", *words).code for name, *words in steps] == [0] * len(steps)
        assert remedy in cli("predict", "c").err
        assert remedy in cli("ask", "c", "-n", 1).err


def test_ctrl_c_during_start_up_prints_nothing(tmp_path):
    (tmp_path / "typer.py").write_text("raise KeyboardInterrupt")
    done = subprocess.run([sys.executable, "-m", "frugalfit", "--help"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_the_reference_page_is_what_the_help_says():
    script = runpy.run_path(str(Path(__file__).parent.parent / "scripts/command_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "The page is stale. Run: make reference"


def test_help_lists_commands_and_options_under_headings(cli):
    assert re.search(r"Run a campaign:\n +init ", cli("--help").out)
    assert re.search(r"Prices:\n +--cost ", cli("init", "--help").out)


@pytest.mark.parametrize(
    ("command", "method", "own"),
    [
        (starting.init, "create", {"factors", "mixture", "where", "correlation", "size"}),
        (labelling.tell, "tell", set()),
        (answering.predict, "predict_in_parts", {"out"}),
        (answering.validate, "validate", {"as_json"}),
        (upkeep.add, "add", set()),
        (upkeep.configure, "configure", set()),
    ],
)
def test_options_that_are_passed_on_by_name_are_keywords_of_the_campaign(command, method, own):
    options = set(inspect.signature(inspect.unwrap(command)).parameters) - {"campaign", "table"}
    assert options - set(inspect.signature(getattr(Campaign, method)).parameters) == own


def test_the_advised_report_keeps_the_confidence(cli, campaign):
    done = cli("run", campaign.path, "--budget", 1, "--confidence", 0.99, "--", sys.executable, "-c", "print(1)")
    assert "--confidence 0.99 --out report.html" in done.err


def test_commands_say_what_they_really_did(cli, campaign):
    first, second = campaign.ask(2).to_series()
    assert "Cancelled 1 row." in cli("cancel", campaign.path, first, first).err
    assert "is now 3" in cli("correct", campaign.path, second, 3).err
    assert "confirmed" in cli("correct", campaign.path, second, 3).err
    assert campaign.history()["note"][-1] == "Confirmed."


def test_an_unknown_way_to_treat_empty_cells_is_refused_with_the_known_ones(campaign):
    with pytest.raises(InputError, match="'refuse', 'drop' or 'fill', not 'skip'"):
        campaign.add(POOL, missing="skip")
