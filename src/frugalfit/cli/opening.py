"""The command that starts the page in the browser."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from frugalfit.cli.output import say
from frugalfit.errors import InputError


def open(
    path: Annotated[
        Path,
        Argument(
            metavar="[CAMPAIGN | FOLDER]",
            help="A campaign to open, or a folder of campaigns. The default is the current folder.",
        ),
    ] = Path(),
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="The port to listen on. 0 is any free one.")
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Print the page's address, but open no browser window.")
    ] = False,
) -> None:
    """Do a whole study on a page in your browser.

    The page runs on this computer, and only you can open it. Its address is the first line that is printed. It needs
    frugalfit to be installed with the extra called web.
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise InputError('The page needs the web extra. In a clone of frugalfit, run: pip install ".[web]"')
    from frugalfit.page.server import Server

    server = Server(path, port)
    print(server.address, flush=True)
    say("Open that address in your browser, and keep it to yourself. Ctrl-C here stops the page.")
    server.run(browser=not no_browser)
