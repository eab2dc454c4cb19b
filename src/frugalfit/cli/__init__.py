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
from frugalfit.cli.output import say
from frugalfit.cli.parsing import StrictCommand
from frugalfit.errors import InputError
from frugalfit.fronts import using
from frugalfit.version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: tuple[Callable[..., None], ...] = (
    backtesting.demo, backtesting.backtest, opening.open,
    candidates.candidates, starting.init, labelling.ask, labelling.tell, reporting.status, answering.best, answering.predict,
    answering.total, answering.effects, answering.validate, reporting.report, unattended.run,
    upkeep.correct, upkeep.fail, upkeep.cancel, upkeep.bar, upkeep.add, upkeep.configure, upkeep.export, upkeep.relink,
)  # fmt: skip
for command in _COMMANDS:
    # A corrected label may be negative, which would otherwise be read as an option.
    app.command(cls=StrictCommand, context_settings={"ignore_unknown_options": command is upkeep.correct})(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"frugalfit {__version__}")
        raise typer.Exit


@app.callback()
def _about(version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version.")) -> None:
    """Choose the few rows worth labelling, fit a model to them, and know when to stop."""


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
