"""What the screens share in answering a request: its folder and study, the user's words, and the kinds of reply."""

import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import polars as pl
from flask import Response, current_app, g, jsonify, request, send_file, url_for

from frugalfit.errors import InputError
from frugalfit.page.folder import Folder
from frugalfit.page.study import Study, View
from frugalfit.tables.writing import write_table
from frugalfit.views.vocabulary import Vocabulary


def folder() -> Folder:
    return current_app.config["FOLDER"]


def study() -> Study:
    """Return the study that the request's address names."""
    return g.study


def view() -> View:
    """Return that study as it was when the request first looked at it."""
    if "view" not in g:
        g.view = study().view()
    return g.view


def vocabulary() -> Vocabulary:
    """Return the words of the request's study. A form for a new study has only its columns' names, in `g.names`."""
    if "vocabulary" not in g and "study" in g:
        with suppress(InputError, OSError):  # The sentence to reword may say that the study cannot be read.
            g.vocabulary = Vocabulary.of(g.view.settings if "view" in g else study().campaign.settings)
    return g.get("vocabulary", Vocabulary(g.get("names", ())))


def noun() -> str:
    """Return what this study calls a row of its pool."""
    return vocabulary().noun


def words(text: object, *, about_file: bool = False) -> str:
    """Put one of the library's sentences in the page's words."""
    return vocabulary().words(folder().without_paths(str(text)), about_file=about_file)


def run_address(position: int) -> str:
    return url_for("browsing.run", position=position)


def done(*messages: str, go: str | None = None, **more: Any) -> Response:
    """Acknowledge a form, after its work is safely in the file.

    The browser goes to `go`, or loads its page again. There it shows the messages, and any notices of the work.
    """
    notices = [words(notice, about_file=bool(request.files)) for notice in dict.fromkeys(g.notices)]
    return jsonify(go=go, messages=messages, notices=notices, **more)


def download(parts: Iterable[pl.DataFrame], name: str) -> Response:
    """Send a table as a file, in the format that its name ends in."""
    write_table(parts, content := io.BytesIO(), PurePath(name).suffix)
    return download_file(content.getvalue(), name)


def download_file(content: bytes, name: str) -> Response:
    return send_file(io.BytesIO(content), as_attachment=True, download_name=f"{study().title} {name}")
