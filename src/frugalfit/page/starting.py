"""The first screens: the folder's studies, the worked examples, and a new study from a sheet or from ranges."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, g, jsonify, render_template, request, url_for

from frugalfit.campaign import Campaign
from frugalfit.campaign.large_pool import is_too_large_to_copy
from frugalfit.campaign.preview import ColumnPreview, preview_columns
from frugalfit.errors import InputError
from frugalfit.factors.space import Space
from frugalfit.fronts import HABITS
from frugalfit.page import forms
from frugalfit.page.examples import EXAMPLES
from frugalfit.page.front import ROLES
from frugalfit.page.replies import done, folder, words
from frugalfit.page.study import SUFFIX
from frugalfit.tables.habits import Habits, with_codes
from frugalfit.tables.reading import read_table
from frugalfit.tables.table import Table

screens = Blueprint("starting", __name__)

# A spectrum's hundreds of columns would hide the few that need a look. So many plain numbers are listed from each end.
_NUMBERS_AT_EACH_END = 40
_OF_EVERY_STUDY = ("group_cost", "loss", "range", "seed")


@screens.get("/")
def home() -> str:
    studies = folder().overview()
    return render_template("home.html", studies=studies, examples=EXAMPLES, folder=folder())


@screens.post("/example/<key>")
def example(key: str) -> Response:
    """Make a worked example, unless it is there already, and open it."""
    chosen = EXAMPLES.get(key) or abort(404)
    path = folder().path / f"{chosen.file}{SUFFIX}"
    if not path.exists():
        with folder().scratch() as place:  # A build that is cut short must not pass for the example.
            chosen.build(place / path.name)
            (place / path.name).rename(folder().new_path(chosen.file))
    g.notices.clear()
    return done(go=url_for("answering.answer", study=path.name))


@screens.post("/sheet")
def upload() -> Response:
    """Keep an uploaded sheet, once it can be read as a table, and go on to its columns."""
    with folder().received(request.files.get("file"), keep=True) as path:
        if not len(table := _table(path)):
            raise InputError(f"{table.source} has a header but no rows. Add the data below it.")
    return done(go=url_for(".sheet", key=path.parent.name, **forms.options(*HABITS)))


@screens.get("/sheet/<key>")
def sheet(key: str) -> str:
    return render_template("new_sheet.html", key=key, file=folder().upload(key))


@screens.get("/sheet/<key>/form")
def sheet_form(key: str) -> str:
    table = _table(path := folder().upload(key))
    columns = preview_columns(table)
    plain = [each.name for each in columns if each.role == "feature" and each.kind == "number"]
    left_out = set(plain[_NUMBERS_AT_EACH_END:-_NUMBERS_AT_EACH_END])
    return render_template(
        "sheet_form.html",
        key=key,
        title=path.name.partition(".")[0],
        table=table,
        notes=[words(note, about_file=True) for note in table.notes],
        columns=[(each, _reading(each)) for each in columns if each.name not in left_out],
        left_out=len(left_out),
        given=forms.options(*HABITS),
    )


@screens.post("/sheet/<key>/columns")
def columns(key: str) -> Response:
    """Say how each column is read now that the user has changed a role, or answered a question."""
    found = preview_columns(_table(folder().upload(key)), _roles())
    return jsonify(columns={each.name: _reading(each) for each in found})


@screens.post("/sheet/<key>")
def create_from_sheet(key: str) -> Response:
    g.reads_file = True
    path, source = folder().new_path(forms.text("title")), folder().upload(key)
    arguments = _role_arguments(source)
    arguments["target"] = _targets(arguments.get("target", []))
    arguments |= forms.options("na", "qualifier", "missing", "define", *_OF_EVERY_STUDY) | forms.goal_options()
    pool = source
    _read.cache_clear()
    if is_too_large_to_copy(source):  # The study will refer to this file, which must then outlast the upload.
        if (pool := path.with_suffix(".parquet")).exists() or pool.is_symlink():
            raise InputError(f"The list would be kept as {pool.name}, which exists. Give the study another name.")
        source.rename(pool)
    try:
        campaign = Campaign.create(path, pool, habits=forms.habits(), **arguments)
    except BaseException:
        pool.rename(source)
        raise
    folder().discard(source.parent)
    return _created(campaign)


@screens.get("/ranges")
def ranges() -> str:
    return render_template("new_ranges.html")


@screens.post("/ranges")
def create_from_ranges() -> Response:
    path = folder().new_path(forms.text("title"))
    factors, parts = forms.factors(), [name for name, is_part in forms.lines("factor_name", "factor_part") if is_part]
    g.names = [factor.get("name", "") for factor in factors]
    mixture = f"{' + '.join(parts)} = {forms.text('total')}" if parts else None
    space = Space(factors, mixture=mixture, **forms.options("where", "define", "correlation", "size"))
    arguments = forms.options(*_OF_EVERY_STUDY) | forms.goal_options()
    arguments |= {role: forms.text(role) or None for role in ("cost", "group")}
    return _created(Campaign.create(path, space, _targets([]), **arguments))


def _created(campaign: Campaign) -> Response:
    """Go to the new study's first order. Its indented notes are left out, since the user has just seen each column's."""
    notes = [words(note) for note in campaign.notes if not note.startswith(" ")]
    return done(
        f"The study is saved as {campaign.path.name}.", *notes, go=url_for("recording.runs", study=campaign.path.name)
    )


def _table(path: Path) -> Table:
    """Read an upload as the form says, and note for the messages that they are about this file and its columns."""
    g.reads_file = True
    table = _read(path, with_codes(forms.habits(), **forms.options("na")))
    g.names = table.cells.columns
    return table


@lru_cache(maxsize=1)
def _read(path: Path, habits: Habits) -> Table:
    """Read an upload, which never changes. A long one takes seconds, and is needed again for each change of a role."""
    return read_table(path, habits=habits)


def _reading(column: ColumnPreview) -> dict[str, Any]:
    problem = column.problem
    text = words(problem, about_file=True) if problem else column.reading
    return {"text": text, "is_problem": bool(problem), "options": problem.options if problem else ()}


def _roles() -> dict[str, str]:
    """Read each column's role. A field's name has the column's, so that a draft can never give it to another."""
    fields = request.form.items()
    return {name.removeprefix("role:"): role for name, role in fields if name.startswith("role:") and role in ROLES}


def _role_arguments(source: Path) -> dict[str, Any]:
    """Turn the columns' roles into the arguments of `Campaign.create`."""
    roles = _roles()
    g.names, named = list(roles), defaultdict(list)
    for name, role in roles.items():
        named[role].append(name)
    for name in named.pop("group_feature", []):
        kind = next(each.kind for each in preview_columns(_table(source), roles) if each.name == name)
        named["group"].append(name)
        named["number" if kind == "number" else "category"].append(name)
    arguments: dict[str, Any] = {role: names for role, names in named.items() if role != "feature"}
    for role in arguments.keys() & {"id", "cost", "group"}:
        first, *others = arguments[role]
        if others:
            raise InputError(f"Both {first!r} and {others[0]!r} have the role “{ROLES[role]}”. Give it to one only.")
        arguments[role] = first
    return arguments


def _targets(in_sheet: list[str]) -> list[str]:
    if not (targets := [*in_sheet, *(name for (name,) in forms.lines("target"))]):
        raise InputError("Nothing is to be measured. Name a result, such as 'yield'.")
    return targets
