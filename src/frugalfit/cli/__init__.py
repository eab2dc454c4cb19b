"""The command line. Commands import what they need when they run, so that --help answers at once."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable

import typer

from frugalfit.cli import (
    answering,
    backtesting,
    candidates,
    labelling,
    opening,
    reporting,
    starting,
    unattended,
    upkeep,
)
from frugalfit.cli.front import CommandLine
from frugalfit.cli.help import HeadedGroup
from frugalfit.cli.output import say
from frugalfit.cli.parsing import StrictCommand
from frugalfit.errors import InputError
from frugalfit.fronts import using
from frugalfit.version import __version__

app = typer.Typer(
    cls=HeadedGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Try it": (opening.open, backtesting.demo, backtesting.backtest),
    "Run a campaign": (starting.init, labelling.ask, labelling.tell, reporting.status, unattended.run),
    "Get answers": (
        answering.best, answering.predict, answering.total, answering.effects, answering.validate, reporting.report,
        upkeep.export,
    ),
    "Change results and orders": (upkeep.correct, upkeep.fail, upkeep.cancel),
    "Change the goal or the candidates": (upkeep.configure, upkeep.add, upkeep.bar, candidates.candidates, upkeep.relink),
}  # fmt: skip
for heading, commands in _COMMANDS.items():
    for command in commands:
        # A corrected label may be negative, which would otherwise be read as an option.
        settings = {"ignore_unknown_options": command is upkeep.correct}
        app.command(cls=StrictCommand, context_settings=settings, rich_help_panel=heading)(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"frugalfit {__version__}")
        raise typer.Exit


@app.callback()
def _about(version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version.")) -> None:
    """Choose the few rows worth measuring, fit a model to them, and know when to stop.

    A campaign is one study, kept in one file. Its pool is the table of candidate rows, and the columns that you know
    beforehand are its features. A target is what you measure, and a label is one measured result. Start with init, and
    then repeat ask, tell and status.

    Data goes to standard output, and messages go to standard error. The exit status is 0 on success, 1 for input that
    cannot be used, 2 for a command that is mistyped, and 130 after Ctrl-C. An option that takes one value is refused if
    it is given twice.
    """


def main() -> None:
    """Run the command in `sys.argv`, and turn the errors that a user can mend into one line and an exit status of 1."""
    # The objects that imports create live until exit, so the garbage collector would only waste time searching them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    try:
        with using(CommandLine()):
            app()
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would otherwise fail again as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except MemoryError:
        say("Error: there is not enough memory. Use fewer columns or a lower degree, or store a long pool as Parquet.")
        sys.exit(1)
    except (InputError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
