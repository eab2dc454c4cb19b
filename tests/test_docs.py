"""The manual's code and the examples run, and what the manual names exists."""

import os
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
import typer

import frugalfit as ff
from frugalfit.cli import app
from frugalfit.goals.answer import TOO_EARLY
from frugalfit.goals.stopping import Stop
from frugalfit.inference.reasons import Reason

ROOT = Path(__file__).parent.parent
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
FOLLOWED = re.compile("README|docs.tutorials")
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands_in(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("frugalfit ")]


# test_tutorials.py follows the README and the tutorials.
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and not FOLLOWED.match(page)])
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page, "exec"), {})


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)])
def test_commands_parse(page):
    for name, *arguments in commands_in(page):
        COMMANDS[name].make_context(name, arguments)


def test_the_lab_campaign_works_step_by_step(cli):
    Path("factors.csv").write_text(*blocks("docs/how-to/label-from-the-command-line.md", "csv"))
    for arguments in commands_in("docs/how-to/label-from-the-command-line.md"):
        if arguments[0] == "tell":
            book = openpyxl.load_workbook("order.xlsx")
            for row in book.active.iter_rows(min_row=2):
                row[-1].value = row[1].value / row[2].value
            book.save("order.xlsx")
        assert cli(*arguments).code == 0
    assert "<td>30 rows</td>" in Path("report.html").read_text(encoding="utf-8")


def test_every_command_and_option_is_in_the_reference():
    options = {
        flag
        for command in COMMANDS.values()
        for parameter in command.params
        for flag in parameter.opts
        if flag[0] == "-"
    }
    assert [word for word in [*COMMANDS, *options] if word not in PAGES["docs/reference/command-line.md"]] == []


def test_every_public_name_is_in_the_reference():
    listed = re.findall(r"^::: frugalfit\.(?:campaign\.)?(\w+)$", PAGES["docs/reference/python.md"], re.MULTILINE)
    assert {*ff.__all__, *ff.campaign.__all__} - set(listed) == set()


def test_every_notice_is_in_the_reference():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/frugalfit/**/*.py"))
    codes = {TOO_EARLY, *re.findall(r'Notice\(\s*"(\w+)"', source)}
    assert len(codes) > 15
    assert [code for code in codes if f"| `{code}` |" not in PAGES["docs/reference/notices.md"]] == []


@pytest.mark.parametrize(("reasons", "page"), [(Reason, "reference/notices"), (Stop, "methods/stopping")])
def test_every_reason_is_explained(reasons, page):
    assert [reason for reason in reasons if reason not in PAGES[f"docs/{page}.md"]] == []


def test_the_table_from_paper_to_code_names_real_things():
    tests = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/test_*.py"))
    rows = re.findall(r"\| (`.*`) \| `(test_\w+)` \|", PAGES["docs/methods/papers.md"])
    assert len(rows) > 20
    for names, test in rows:
        assert f"def {test}(" in tests
        assert all(pkgutil.resolve_name(f"frugalfit.{name}") for name in re.findall("`(.*?)`", names))


@pytest.mark.parametrize(
    ("program", "script", "arguments", "expected"),
    [
        (sys.executable, "lab_campaign.py", ["300"], "The error is about"),
        (sys.executable, "frozen_network.py", ["60"], "auto: "),
        ("sh", "oscillator/surrogate.sh", ["6"], "This run added 6 labels"),
    ],
    ids=["lab", "network", "simulator"],
)
def test_examples_run_in_a_small_form(tmp_path, program, script, arguments, expected):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    call = [program, ROOT / "examples" / script, *arguments]
    assert expected in subprocess.check_output(call, cwd=tmp_path, env=environment, stderr=subprocess.STDOUT, text=True)
