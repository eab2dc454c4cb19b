"""The Flask application: the screens, and what happens before and after each request."""

import io
import re
from contextlib import ExitStack
from typing import IO, Any

import jinja2
from flask import Blueprint, Flask, Request, Response, g, jsonify, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from frugalfit import views
from frugalfit.errors import InputError
from frugalfit.fronts import HABITS, using
from frugalfit.limits import MAX_UPLOAD_BYTES
from frugalfit.notices import collect_notices
from frugalfit.page import answering, browsing, configuring, recording, replies, starting, what_if
from frugalfit.page.folder import Folder
from frugalfit.page.front import CONTROLS, ROLES, Page, goal_choices
from frugalfit.page.study import CONFIDENCE
from frugalfit.progress import reporting_to
from frugalfit.wording import written

_OF_A_STUDY = (answering, recording, what_if, browsing, configuring)
_UPLOAD_LIMIT = f"{MAX_UPLOAD_BYTES // 10**6} MB"

_common = Blueprint("common", __name__)
_progress: dict[str, dict[str, Any]] = {}
"""How far each slow request has come, by the key that the browser gave it."""


class _Request(Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Keep uploads in memory. Werkzeug would write large ones to the system's temporary folder."""
        return io.BytesIO()


def create_app(folder: Folder) -> Flask:
    """Make the application for one folder. It checks no one's right to it: that is the job of `Guard`."""
    app = Flask(__package__)
    app.request_class = _Request
    app.config.update(FOLDER=folder, MAX_FORM_PARTS=100_000, MAX_FORM_MEMORY_SIZE=10**7)
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES + 10**6)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_loader = jinja2.FileSystemLoader([f"{app.root_path}/templates", views.FOLDER])
    app.jinja_env.filters.update(views.FILTERS, words=replies.words, written=written)
    app.jinja_env.globals.update(
        views.GLOBALS,
        CONTROLS=CONTROLS,
        ROLES=ROLES,
        HABITS=HABITS,
        CONFIDENCE=CONFIDENCE,
        UPLOAD_LIMIT=_UPLOAD_LIMIT,
        MAX_UPLOAD_BYTES=MAX_UPLOAD_BYTES,
        goal_choices=goal_choices,
        noun=replies.noun,
        run_address=replies.run_address,
    )
    app.register_blueprint(_common)
    app.register_blueprint(starting.screens)
    for module in _OF_A_STUDY:
        app.register_blueprint(module.screens, url_prefix="/study/<study>")
    return app


@_common.app_url_value_preprocessor
def _take_study(_: str | None, values: dict[str, Any] | None) -> None:
    if values and "study" in values:
        g.study_name = values.pop("study")


@_common.app_url_defaults
def _give_study(endpoint: str, values: dict[str, Any]) -> None:
    """Make each address within a study lead to the same study, unless it names another."""
    if "study" in g and any(endpoint.startswith(f"{module.screens.name}.") for module in _OF_A_STUDY):
        values.setdefault("study", g.study.name)


@_common.before_app_request
def _begin() -> None:
    """Open the request's study, and have its messages worded, its notices collected and its progress noted for the page."""
    g.contexts = contexts = ExitStack()
    contexts.enter_context(using(Page(has_roles=request.blueprint == starting.screens.name)))
    g.notices = contexts.enter_context(collect_notices())
    if "study_name" in g:
        g.study = replies.folder().study(g.study_name)
    if key := request.headers.get("X-Work"):

        def report(title: str, done: float, total: float) -> None:
            _progress[key] = {"title": title, "done": float(done), "total": float(total)}

        contexts.enter_context(reporting_to(report))
        contexts.callback(_progress.pop, key, None)


@_common.teardown_app_request
def _end(_: BaseException | None) -> None:
    g.pop("contexts", ExitStack()).close()


@_common.get("/progress/<key>")
def progress(key: str) -> Response:
    found = _progress.get(key, {})
    return jsonify(found | {"title": replies.words(found.get("title", ""))})


@_common.get("/parts.css")
def shared_styles() -> Response:
    return send_from_directory(views.FOLDER, "parts.css")


@_common.app_errorhandler(InputError)
def _refuse(error: InputError) -> ResponseReturnValue:
    message = replies.words(error, about_file=bool(error.cells or request.files or g.get("reads_file")))
    # One passes an option to a command, but chooses it on a page.
    message = re.sub(r"\b([Pp])ass (?=“|the role)", lambda verb: "choose " if verb[1] == "p" else "Choose ", message)
    return _problem(message, 422, options=error.options, fields=g.get("bad_fields", []))


@_common.app_errorhandler(OSError)
def _cannot_use_file(error: OSError) -> ResponseReturnValue:
    return _problem(replies.folder().without_paths(str(error)), 500)


@_common.app_errorhandler(MemoryError)
def _out_of_memory(_: MemoryError) -> ResponseReturnValue:
    return _problem("There is not enough memory. Use a sheet with fewer columns or rows.", 500)


@_common.app_errorhandler(HTTPException)
def _cannot_answer(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, RequestEntityTooLarge):
        return _problem(f"The file is larger than {_UPLOAD_LIMIT}. Use the command line for it.", 413)
    if error.code == 500:
        return _problem("frugalfit met a fault of its own. The terminal in which it runs has the details.", 500)
    return _problem("There is nothing at this address.", error.code or 400)


def _problem(message: str, code: int, **more: Any) -> ResponseReturnValue:
    """Reply with a problem. The page's script shows it beside its form, and an address that was opened gets a whole page."""
    if "X-Work" in request.headers:
        return jsonify(problem=message, **more), code
    return render_template("problem.html", message=message), code
