"""A study's settings: its goal, its limits and its model, and more runs for its list."""

from dataclasses import replace

from flask import Blueprint, Response, render_template, request, url_for

from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.goals.text import spec_parts, split_goals
from frugalfit.page import forms
from frugalfit.page.replies import done, download, folder, study, view, words
from frugalfit.tables.table import header_key
from frugalfit.views.goals import GoalLine, label_ranges
from frugalfit.wording import counted

screens = Blueprint("configuring", __name__)


@screens.get("/settings")
def settings() -> str:
    stored = view().settings
    return render_template(
        "settings.html",
        view=view(),
        goals=[replace(line, name=_spelt(line.name, stored)) for line in map(GoalLine.of, split_goals(stored.goal))],
        specs=[_spec_line(text, stored) for text in stored.specs + stored.known_specs],
        book=stored.book and _spelt(stored.book, stored),
        given={"loss": stored.loss, "model": stored.model, "range": "; ".join(label_ranges(stored))},
    )


def _spec_line(text: str, stored: Settings) -> tuple[str, str, str]:
    """Return a spec's fields in the form. A strict limit keeps its sign, so that saving the form does not change it."""
    low, name, high, (is_low_strict, is_high_strict) = spec_parts(text)
    return f">{low}" if is_low_strict else low, _spelt(name, stored), f"<{high}" if is_high_strict else high


def _spelt(name: str, stored: Settings) -> str:
    """Spell a name as its column is spelt. A stored goal may use other letter case, which the form would not find."""
    alike = [each for each in (*stored.targets, *stored.sheet_columns) if header_key(each) == header_key(name)]
    return name if name in alike or not alike else alike[0]


@screens.post("/settings")
def save() -> Response:
    stored, goal, chosen = view().settings, forms.goal_options(), forms.options("loss", "model", "range")
    loss = None if chosen.get("loss") == stored.loss else chosen.get("loss", "none")
    goal["book"] = goal["book"] or "none"
    campaign = study().campaign
    campaign.configure(**goal, loss=loss, model=chosen.get("model"), range=chosen.get("range", []))
    notes = map(words, campaign.notes)
    return done("Saved the settings. Every result is kept.", *notes, go=url_for("answering.answer"))


@screens.post("/ranges")
def save_ranges() -> Response:
    rules = forms.options("mixture", "where")
    study().campaign.configure(factors=forms.factors(), mixture=rules.get("mixture", []), where=rules.get("where", []))
    return done("Saved the ranges. Runs that now lie outside them are barred, and keep their results.")


@screens.post("/size")
def enlarge() -> Response:
    if (size := forms.options("size").get("size")) is None:
        raise InputError("The field is empty. Say how many runs there should be in all.")
    study().campaign.configure(size=size)
    return done(f"The study now has {counted(size, 'run')}.")


@screens.post("/add")
def add() -> Response:
    with folder().received(request.files.get("file")) as path:
        options = forms.options("missing", "na", "number", "category")
        notes = study().campaign.add(path, habits=forms.habits(), **options)
    return done(*map(words, notes), go=url_for("browsing.all_runs", state="all"))


@screens.post("/predict")
def predict() -> Response:
    """Send back an uploaded sheet of other runs, with a prediction for each."""
    with folder().received(request.files.get("file")) as path:
        options = forms.options("missing", "na", "number")
        parts = study().campaign.predict_in_parts(path, full=True, rounded=True, habits=forms.habits(), **options)
        return download(parts, "predictions.xlsx")
