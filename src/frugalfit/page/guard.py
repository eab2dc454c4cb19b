"""Who may use the page, and what a browser may do with it."""

import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_TOKEN = "This address is not valid, or frugalfit was restarted. Use the address that `frugalfit open` printed last."


class Guard:
    """Passes a request on only if it has the secret token, names this computer, and comes from no other site.

    The token is the first part of every path, and is not kept in a cookie. A browser sends a cookie to every port of
    a host, so any other program on this computer could collect it. The guard stands before all requests, whatever
    their method or protocol.
    """

    def __init__(self, app: WSGIApplication) -> None:
        self.app, self.token = app, secrets.token_urlsafe(24)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def with_headers(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            given = {name for name, _ in headers}
            return start_response(status, headers + [each for each in _HEADERS.items() if each[0] not in given], *rest)

        token, slash, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        if refusal := self._refusal(environ, token):
            return Response(refusal, 403, mimetype="text/plain")(environ, with_headers)
        return self.app(environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": slash + path}, with_headers)

    def _refusal(self, environ: WSGIEnvironment, token: str) -> str | None:
        host = environ.get("HTTP_HOST", "")
        # Another site can point its own name at this computer. The port is not checked, since a tunnel may change it.
        if host.partition(":")[0] not in _HOSTS:
            return "This page answers only at 127.0.0.1 and localhost."
        is_read = environ["REQUEST_METHOD"] in ("GET", "HEAD") and environ.get("HTTP_SEC_FETCH_DEST") == "document"
        # A person may follow a link to the page from anywhere, such as a notebook. Nothing else may come from elsewhere.
        is_foreign = environ.get("HTTP_SEC_FETCH_SITE") in ("cross-site", "same-site") and not is_read
        if is_foreign or environ.get("HTTP_ORIGIN") not in (None, f"http://{host}"):
            return "This page takes no requests from other sites."
        return None if secrets.compare_digest(token.encode(), self.token.encode()) else _NO_TOKEN
