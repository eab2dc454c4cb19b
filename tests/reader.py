"""A reader of the manual, who does what a page says in the current folder.

A page is followed by these rules:

- A block that follows the words "as `NAME`:" is saved as that file.
- Any other `python` block is run, and all of them share their variables.
- Each line of an `sh` block is a command. The line that installs frugalfit and the one that opens the page are left out.
- A `text` block shows what the block before it printed.
- A picture in `docs/images/tutorials` is the file of that name that the steps made, or else the top of the report of that name.
"""

import io
import os
import re
import runpy
import shlex
import shutil
import sys
import textwrap
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from frugalfit import cli

BLOCK = re.compile(r"(?:as\s`(?P<file>[^`]+)`:\n\n)?^```(?P<language>\w+)\n(?P<body>.*?)^```", re.DOTALL | re.MULTILINE)
PICTURE = re.compile(r"\]\((\.\./images/tutorials/[\w-]+\.png)\)")
LEFT_OUT = ("pip install ", "frugalfit open", "make ")
# Sentences are wrapped as a terminal of this width would wrap them, so that nobody has to scroll sideways.
COLUMNS = 100


class Terminal(io.StringIO):
    """Output that a person reads, for which frugalfit rounds its numbers."""

    def isatty(self):
        return True


class Reader:
    """Follows one page.

    Attributes:
        text: The page, with the outputs of this reading in its `text` blocks.
        variables: What the page's Python has defined.
    """

    def __init__(self, path):
        self.path, self.variables, self._printed = path, {}, ""
        self.text = BLOCK.sub(self._follow, path.read_text(encoding="utf-8"))

    def blocks(self, language):
        return [block["body"] for block in BLOCK.finditer(self.text) if block["language"] == language]

    def pictures(self):
        """Return the place of each picture that the page's steps should make."""
        return [self.path.parent / link for link in PICTURE.findall(self.text)]

    def rewrite(self):
        """Put this reading's outputs and pictures in the manual."""
        for picture in self.pictures():
            shutil.copy(picture.name, picture)
        self.path.write_text(self.text, encoding="utf-8")

    def _follow(self, block):
        """Do what one block says, and return the block as it should now stand."""
        if block["file"]:
            Path(block["file"]).write_text(block["body"], encoding="utf-8")
        elif block["language"] == "text":
            assert self._printed.strip(), f"Nothing printed this output: {block['body']}"
            shown, self._printed = _wrapped(self._printed), ""
            return f"```text\n{shown}\n```"
        else:
            self._printed = self._run(block["language"], block["body"])
        return block[0]

    def _run(self, language, code):
        """Run a block, and return all that a terminal would show."""
        terminal = Terminal()
        with (
            redirect_stdout(terminal),
            # Messages go to the same place, but not as to a terminal, where progress bars would be drawn among them.
            redirect_stderr(SimpleNamespace(write=terminal.write, flush=terminal.flush, isatty=lambda: False)),
            mock.patch.dict(os.environ, TTY_COMPATIBLE="0", COLUMNS=str(COLUMNS)),
            warnings.catch_warnings(),
        ):
            warnings.showwarning = lambda message, category, *_: print(f"{category.__name__}: {message}")
            if language == "python":
                exec(compile(code, self.path.name, "exec"), self.variables)
            elif language == "sh":
                for line in code.splitlines():
                    assert line.startswith(LEFT_OUT) or not _exit_status(line), f"{line}\n{terminal.getvalue()}"
        return terminal.getvalue()


def _exit_status(line):
    """Run `frugalfit ...` or `python SCRIPT ...` in this process, which saves each command its second of imports."""
    program, *arguments = shlex.split(line, comments=True)
    assert program in ("frugalfit", "python"), f"A reader may not have the program {program}."
    with mock.patch.object(sys, "argv", arguments if program == "python" else [program, *arguments]):
        try:
            if program == "python":
                runpy.run_path(arguments[0], run_name="__main__")
            else:
                cli.main()
        except SystemExit as ending:
            return ending.code
    return 0


def _wrapped(printed):
    lines = (line.rstrip() for line in printed.splitlines())
    return "\n".join(textwrap.fill(line, COLUMNS) if line.endswith(".") else line for line in lines).strip("\n")
