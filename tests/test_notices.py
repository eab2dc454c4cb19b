"""Warnings with codes, and remedies in the words of the front in use."""

import ast
import json
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from lab import POOL, results

import frugalfit as ff
from frugalfit.cli.front import CommandLine
from frugalfit.fronts import MARK, Cell, Front, command, full_command, option, using, worded
from frugalfit.goals.answer import TOO_EARLY
from frugalfit.goals.outlook import USED_UP
from frugalfit.notices import silenced
from frugalfit.threads import ordered_map

SOURCE = Path(ff.__file__).parent
MODULES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}
FLAG = re.compile(r"(?<![\w-])--[a-z{]")


def strings_in(tree):
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def calls_of(name):
    nodes = (node for tree in MODULES.values() for node in ast.walk(tree))
    return [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name]


def test_no_text_below_the_command_line_has_a_flag():
    texts = [(path, text) for path, tree in MODULES.items() if path.parent.name != "cli" for text in strings_in(tree)]
    for path in SOURCE.rglob("*.html"):
        texts.append(
            (path, re.sub(r'<style>.*?</style>|style=".*?"', "", path.read_text(encoding="utf-8"), flags=re.S))
        )
    assert [(path.name, text) for path, text in texts if FLAG.search(text)] == []


def test_every_option_that_a_message_names_is_on_the_command_line():
    from typer.main import get_command

    from frugalfit.cli import app

    flags = {flag for each in get_command(app).commands.values() for param in each.params for flag in param.opts}
    names = {call.args[0].value for call in calls_of("option") if isinstance(call.args[0], ast.Constant)}
    advised = [call for call in (*calls_of("command"), *calls_of("full_command")) if call.args]  # These name a command.
    names |= {keyword.arg for call in advised for keyword in call.keywords}
    assert len(names) > 30
    assert {CommandLine().option(name) for name in names} <= flags


def test_every_warning_is_a_notice_whose_code_is_in_the_manual():
    manual = (Path(__file__).parents[1] / "docs/reference/notices.md").read_text(encoding="utf-8")
    codes = {code for call in calls_of("Notice") for code in strings_in(call.args[0])} | {TOO_EARLY, USED_UP}
    assert codes == set(re.findall(r"^\| `(\w+)` \|", manual.split("## Errors")[0], flags=re.M))
    assert [path.name for path in MODULES if "logger.warning(" in path.read_text(encoding="utf-8")] == []


@pytest.mark.parametrize(
    ("mark", "in_python", "in_a_shell"),
    [
        (option("group_cost"), "`group_cost`", "--group-cost"),
        (option("old", True), "old=True", "--old"),
        (option("na", "-999"), "na='-999'", "--na=-999"),
        (option("decimal", "comma"), "Habits(decimal='comma')", "--decimal comma"),
        (option("spec", "y >= 4"), "spec='y >= 4'", '--spec "y >= 4"'),
        (command("configure", goal="total"), "configure(goal='total')", "configure --goal total"),
        (command("create"), "Campaign.create()", "init"),
        (full_command("relink", "c", "POOL"), "Campaign('c').relink('POOL')", "frugalfit relink c POOL"),
    ],
    ids=range(8),
)
def test_each_front_has_its_own_words(mark, in_python, in_a_shell):
    with using(CommandLine()):
        assert worded(mark) == in_a_shell
    assert worded(mark) == in_python


class Page(Front):
    def option(self, name, value=None, quoted=False):
        return f"[{name} field]"


def test_a_page_learns_the_options_and_the_cells_of_every_problem(tmp_path):
    (tmp_path / "pool.csv").write_text("id,a,b\np,3.1,1\nq,-999,2\nr,4.2,\n", encoding="utf-8")
    with using(Page()), pytest.raises(ff.InputError, match=r"pass \[na field\]") as caught:
        ff.Campaign.create(tmp_path / "c", tmp_path / "pool.csv", "y", id="id")
    error, file = pickle.loads(pickle.dumps(caught.value)), "pool.csv"
    assert error.cells == (Cell(file, 3, "a"), Cell(file, 4, "b"))
    assert {"na", "number", "missing"} <= set(error.options)
    assert str(error) == str(caught.value)


def test_a_refused_result_names_its_cell(campaign):
    with pytest.raises(ff.InputError) as caught:
        campaign.tell({"mix": ["0007"], "y": [1.5]})
    assert [cell.column for cell in caught.value.cells] == ["y"]
    assert caught.value.options == ("old",)


@pytest.mark.parametrize("text", ["--old", "{option('old')}", "<" + "0" * 24 + option("old")[25:]], ids=range(3))
def test_a_user_s_text_is_never_taken_for_a_mark(text):
    with using(Page()):
        error = ff.InputError(f"{text} is in {option('na')}.")
    assert (str(error), error.options) == (f"{text} is in [na field].", ("na",))


def test_threads_keep_their_own_notices_and_fronts():
    both_open = threading.Barrier(2)

    def serve(front):
        with using(front), ff.collect_notices() as notices:
            both_open.wait(10)
            ff.Notice("code", option("na")).issue()
            both_open.wait(10)
        return [notice.text for notice in notices]

    with ThreadPoolExecutor(2) as executor:
        assert list(executor.map(serve, [Page(), CommandLine()])) == [["[na field]"], ["--na"]]


def test_our_own_workers_report_to_their_caller(monkeypatch):
    from frugalfit.threads import serial_blas

    with serial_blas, ff.collect_notices() as notices, silenced("1"):
        monkeypatch.setattr(serial_blas, "threads", 2)
        list(ordered_map(lambda k: ff.Notice(str(k), "").issue(), range(3)))
    assert sorted(notice.code for notice in notices) == ["0", "2"]


def test_a_doubtful_label_is_a_notice_in_every_result(cli, caplog):
    X = np.random.default_rng(0).normal(size=(200, 2))
    campaign = ff.Campaign.create("c", {"a": X[:, 0], "b": X[:, 1]}, "y", model="linear", seed=1)
    labels = {id_: a + b + 0.1 * np.sin(99 * a) for id_, a, b, _ in campaign.ask(40).rows()}
    campaign.tell(labels | {next(iter(labels)): 1000.0})
    (notice,) = campaign.status().notices
    assert (notice.code, notice.target) == ("doubtful_label", "y")
    assert "correct()" in notice.text
    with ff.collect_notices() as notices:
        campaign.predict({"a": [31.5], "b": [0.0]})
    assert [each.code for each in notices] == ["doubtful_label", "outside_pool"]
    assert caplog.messages == [each.text for each in notices]
    assert not MARK.search(caplog.text)
    (record,) = json.loads(cli("status", "c", "--json").out)["notices"]
    assert record == {"code": "doubtful_label", "text": notice.text.replace("()", ""), "target": "y"}


def test_an_error_goal_may_be_a_percentage_where_the_results_are(cli, campaign):
    ids = campaign.ask(12)["mix"]
    campaign.tell(results(ids))
    assert "not percentages" in cli("status", campaign.path, "--error", "5%").err
    shares = ff.Campaign.create("shares", POOL, "y", id="mix", seed=1, model="linear")
    shares.tell({id_: f"{40 + k}%" for k, id_ in enumerate(shares.ask(12)["mix"])})
    assert shares.status(error="5%").rules == shares.status(error=0.05).rules
    assert cli("status", "shares", "--error", "y=5%").out == cli("status", "shares", "--error", "0.05").out
    with pytest.raises(ff.InputError, match="% sign"):
        shares.status(error=5)


def test_add_and_backtest_take_a_column_of_qualifiers(cli, campaign):
    Path("new.csv").write_text("mix,a,b,site,sign,y\nn1,0.1,0.2,north,<,0.5\n", encoding="utf-8")
    assert "--qualifier 'sign'" in cli("add", campaign.path, "new.csv").err
    assert cli("add", campaign.path, "new.csv", "--qualifier", "sign").code == 0
    assert campaign.export()["y"].to_list() == ["<0.5"]
    Path("all.csv").write_text("x,sign,y\n" + "".join(f"{k / 7},=,{k % 5}\n" for k in range(40)), encoding="utf-8")
    backtest = ["backtest", "all.csv", "--target", "y", "--budget", 8, "--trials", 1]
    assert "--qualifier 'sign'" in cli(*backtest).err
    assert "--target y --qualifier sign" in cli(*backtest, "--qualifier", "sign").err


def test_a_backtest_reads_molecules(cli):
    pytest.importorskip("rdkit")
    lines = "".join(f"{'C' * (1 + k // 2)}{'NO'[k % 2]},{k / 3 + k % 7}\n" for k in range(60))
    Path("all.csv").write_text("structure,y\n" + lines, encoding="utf-8")
    done = cli("backtest", "all.csv", "--target", "y", "--smiles", "structure", "--budget", 10, "--trials", 1)
    assert done.code == 0
    assert "--smiles structure" in done.err
