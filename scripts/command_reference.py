"""Write docs/reference/command-line.md from the commands' own help. A test fails if that page is out of date."""

import inspect
import re
from pathlib import Path
from typing import Any

import typer

from frugalfit.cli import app
from frugalfit.cli.help import FILE_HEADING, command_sections, option_sections, usage_words

PAGE = Path(__file__).parent.parent / "docs/reference/command-line.md"

OPENING = """\
<!-- Made from the commands' help by `make reference`. Edit the help in src/frugalfit/cli. -->

# Command line

This page has the same text as `frugalfit --help` and `frugalfit COMMAND --help`. Other pages describe
[what a file of results may hold](results.md), [the keys that `--json` prints](json.md) and [how files are read](files.md)."""


def as_markdown(text: str) -> str:
    """Set options and quoted examples as code, and escape what Markdown would otherwise act on."""
    parts = re.split(r'("[^"]+"|(?<![\w-])--?[a-z][a-z-]*(?:=-?\w+)?)', text)
    return "".join(
        f"`{part}`" if k % 2 else re.sub(r"([*|])", r"\\\1", part).replace("<", "&lt;") for k, part in enumerate(parts)
    )


def paragraphs(command: Any) -> list[str]:
    return [as_markdown(" ".join(each.split())) for each in inspect.cleandoc(command.help).split("\n\n")]


def table(heading: str, records: list[tuple[str, str]]) -> str:
    rows = (f"| `{typed.replace('|', '/')}` | {as_markdown(text)} |" for typed, text in records)
    return "\n".join([f"| {heading} | |", "|---|---|", *rows])


def page() -> str:
    group: Any = typer.main.get_command(app)
    headings = command_sections(group)
    blocks, shared = [OPENING, *paragraphs(group)[1:]], {}
    for heading, commands in headings.items():
        rows = [f"| [`{name}`](#{name}) | {as_markdown(' '.join(text.split()))} |" for name, text in commands]
        blocks.append("\n".join([f"| {heading} | |", "|---|---|", *rows]))
    for name, command in group.commands.items():
        sections = option_sections(command, command.context_class(command, info_name=name))
        usage = " ".join(["frugalfit", name, *usage_words(command)])
        blocks += [f"## {name}", f"`{usage}`", *paragraphs(command)]
        about_files = sections.pop(FILE_HEADING, [])
        for heading, records in sections.items():
            if records := [record for record in records if record[0] != "--help"]:
                blocks.append(table(heading, records))
        if about_files:
            shared |= dict(about_files)
            flags = ", ".join(f"`{typed.split()[0]}`" for typed, _ in about_files)
            blocks.append(f"It also takes these [options for reading files](#options-for-reading-files): {flags}.")
    blocks += ["## Options for reading files", table(FILE_HEADING, list(shared.items()))]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
