"""How `--help` is laid out: commands and options stand under headings, so that a reader can skip most of them."""

from typing import Any

from typer.core import TyperGroup

Sections = dict[str, list[tuple[str, str]]]
"""By heading, how each command or option is typed and what it does."""

FILE_HEADING = "If a file is not read as you meant"
_OPTION_HEADINGS = {
    "What the labels are for": ("--goal", "--spec", "--book"),
    "When to stop": ("--error", "--margin", "--epsilon"),
    "Factors and their rules": ("--factors", "--mixture", "--where", "--define", "--correlation", "--size"),
    "What the columns are": (
        "--id", "--drop", "--category", "--number", "--smiles", "--text", "--encoder", "--show", "--hide", "--qualifier",
        "--missing",
    ),
    "Prices": ("--cost", "--group", "--group-cost"),
    "The model": ("--model", "--range", "--loss", "--p", "--link", "--degree"),
    FILE_HEADING: ("--na", "--decimal", "--dates", "--encoding", "--sheet", "--lines"),
}  # fmt: skip
# A list of options that is no longer than this is quicker to read whole.
_MOST_WITHOUT_HEADINGS = 8


def option_sections(command: Any, ctx: Any) -> Sections:
    """Sort a command's arguments and options under their headings."""
    parameters = command.get_params(ctx)
    heading_of = {flag: heading for heading, flags in _OPTION_HEADINGS.items() for flag in flags}
    sections: Sections = {heading: [] for heading in ("Arguments", "Options", *_OPTION_HEADINGS)}
    for parameter in parameters:
        heading = "Arguments" if parameter.param_type_name == "argument" else "Options"
        if len(parameters) > _MOST_WITHOUT_HEADINGS:
            heading = heading_of.get(parameter.opts[0], heading)
        sections[heading].append((_as_typed(parameter), _described(parameter)))
    return {heading: records for heading, records in sections.items() if records}


def usage_words(command: Any) -> list[str]:
    """List what follows a command's name. The options come after the first argument, as in the manual's examples."""
    arguments = [_as_typed(parameter) for parameter in command.params if parameter.param_type_name == "argument"]
    options = ["[OPTIONS]"] if len(command.params) > len(arguments) else []
    return [*arguments[:1], *options, *arguments[1:]]


def _as_typed(parameter: Any) -> str:
    """Write a parameter as in "--id COL". Typer's own form names Python's types, and differs between its versions."""
    value = parameter.metavar or ""
    return value if parameter.param_type_name == "argument" else f"{parameter.opts[0]} {value}".strip()


def _described(parameter: Any) -> str:
    """Return a parameter's help, and for an option, whether it is required or what its default is."""
    if parameter.param_type_name == "argument" or parameter.is_flag:
        return str(parameter.help)
    if parameter.required:
        return f"{parameter.help} Required."
    if parameter.default is None:
        return str(parameter.help)
    return f"{parameter.help} The default is {parameter.default}."


def command_sections(group: Any) -> Sections:
    """Sort the commands under their headings, each with the first paragraph of its help."""
    sections: Sections = {}
    for name, command in group.commands.items():
        sections.setdefault(command.rich_help_panel, []).append((name, command.help.partition("\n\n")[0]))
    return sections


def write_sections(sections: Sections, formatter: Any) -> None:
    for heading, records in sections.items():
        with formatter.section(heading):
            formatter.write_dl(records)


class HeadedGroup(TyperGroup):
    """Lists the commands under headings, where Typer would give one list and cut each description short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        write_sections(command_sections(self), formatter)
