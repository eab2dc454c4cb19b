"""The command line's words for the options and commands that messages name."""

from collections.abc import Collection, Mapping, Sequence

from frugalfit.fronts import Front, Value
from frugalfit.wording import command_line

# These are the only names that differ from Python's by more than their dashes.
_COMMANDS = {"create": "init", "pending": "ask --pending"}
_FLAGS = {"count": "-n"}


class CommandLine(Front):
    """Words options as flags, and commands as they are typed. `flags` are those of the command that is running."""

    def __init__(self, flags: Collection[str] | None = None) -> None:
        self._flags = flags

    def offers(self, name: str) -> bool:
        return self._flags is None or _flag(name) in self._flags

    def option(self, name: str, value: Value = None, quoted: bool = False) -> str:
        if value is None or value is True:
            return _flag(name)
        if isinstance(value, float):
            value = f"{value:.15g}"
        text = repr(value) if quoted else f'"{value}"' if " " in str(value) else value
        # A code for an empty cell is often negative, and would look like another flag if it stood apart.
        return f"{_flag(name)}{'=' if name == 'na' else ' '}{text}"

    def command(self, name: str, options: Mapping[str, Value]) -> str:
        return " ".join([_COMMANDS.get(name, name), *(self.option(key, value) for key, value in options.items())])

    def full_command(self, name: str, arguments: Sequence[str], options: Mapping[str, Value]) -> str:
        words = [*_COMMANDS.get(name, name).split(), *arguments]
        for key, value in options.items():
            words += [_flag(key)] if value is True else [_flag(key), str(value)]
        return command_line(*words)


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
