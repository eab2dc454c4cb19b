"""Serving the page to this computer alone."""

import html
import logging
import socket
import sys
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from urllib.parse import quote

from waitress.server import create_server

from frugalfit.campaign.logbook import Logbook
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.limits import MAX_UPLOAD_BYTES
from frugalfit.page.app import create_app
from frugalfit.page.folder import Folder
from frugalfit.page.guard import Guard

_LOOPBACK = "127.0.0.1"
# A browser keeps what was typed under the port's number, so a restart tries the same port first.
_USUAL_PORT = 8741
# A browser opens at most six connections to a host, so slow work in all of them still leaves threads for another.
_THREADS = 12


class Server:
    """Listens from the moment that it is made, and answers once `run` is called.

    Attributes:
        address: Where the page is, with its secret token.
    """

    def __init__(self, path: Path, port: int | None = None) -> None:
        """`path` is a folder of campaigns, or a campaign, whose folder is then served. Port 0 is any free one."""
        path = path.resolve()
        if not path.is_dir():
            Logbook(path)  # This refuses a file that is no campaign.
        self._folder = Folder(path if path.is_dir() else path.parent)
        guard = Guard(create_app(self._folder))
        listener = _listen(port)
        start = "" if path.is_dir() else f"study/{quote(path.name)}/"
        self.address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{guard.token}/{start}"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = create_server(
            guard,
            sockets=[listener],
            threads=_THREADS,
            ident="frugalfit",
            max_request_body_size=MAX_UPLOAD_BYTES + 10**6,  # A form's other fields come with its file.
            # Past these sizes, waitress would write the user's data to the system's temporary folder.
            inbuf_overflow=sys.maxsize,
            outbuf_overflow=sys.maxsize,
        )

    def run(self, *, browser: bool = False) -> None:
        """Answer requests until Ctrl-C, after opening the page in the user's `browser` if asked to."""
        with ExitStack() as cleanup:
            if browser:
                with suppress(OSError):  # In a read-only folder, the printed address must do.
                    self._open_browser(cleanup.enter_context(self._folder.scratch()))
            self._server.run()

    def _open_browser(self, place: Path) -> None:
        """Other users can read a program's arguments, so the browser gets a private file that leads to the address."""
        (file := place / "open.html").touch(mode=0o600)
        file.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(self.address)}">', encoding="utf-8")
        # Some browsers return only when they are closed.
        Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: it is taken or reserved. Choose another {option('port')}."
        ) from error
