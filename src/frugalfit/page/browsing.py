"""Looking through the runs and their history, and correcting, cancelling or barring one."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from flask import Blueprint, Response, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue

from frugalfit.arrays import Positions
from frugalfit.campaign.browsing import Listing, positions_in
from frugalfit.campaign.storage.rows import Row
from frugalfit.errors import InputError
from frugalfit.page import forms
from frugalfit.page.replies import done, download, run_address, study, view
from frugalfit.tables.readings import side_of
from frugalfit.views.curves import plots_of_run
from frugalfit.views.runs import Run, runs_of
from frugalfit.wording import exactly, written

screens = Blueprint("browsing", __name__)

STATES = {
    "labelled": "Measured",
    "pending": "On order",
    "failed": "Failed",
    "cancelled": "Cancelled",
    "barred": "Barred",
}
_PAGE = 50
_SIGNS = {-1: "<", 0: "", 1: ">"}


def result_in_words(result: float | None, write: Callable[[float], str] = written) -> str:
    """Write a result as it is told: as a number, as a limit such as <0.5, or as "failed"."""
    if result is None:
        return ""
    return "failed" if math.isnan(result) else _SIGNS[side_of(result)] + write(float(result))


def results_of(row: Row, write: Callable[[float], str] = written) -> list[str]:
    """Write a run's result for each target."""
    return [result_in_words(row.result(target), write) for target in row.targets]


@screens.get("/list")
def all_runs() -> str:
    ledger = view().ledger
    counts = {state: len(positions_in(ledger, state)) for state in (*STATES, "all")}
    state = request.args.get("state") or ("labelled" if counts["labelled"] else "all")
    return render_template("list.html", view=view(), states=STATES | {"all": "All"}, counts=counts, state=state)


@screens.get("/list/table")
def table() -> str:
    listing = Listing.of(positions_in(view().ledger, forms.text("state")), request.args.get("page", 1, int), _PAGE)
    lines = [(run, *_standing(run.position)) for run in _runs(listing.positions)]
    return render_template("list_table.html", view=view(), listing=listing, lines=lines, states=STATES)


@screens.get("/find")
def find() -> ResponseReturnValue:
    (position,) = view().snapshot.positions([forms.text("id")])
    address = run_address(position)
    return done(go=address) if "X-Work" in request.headers else redirect(address)


@screens.get("/run/<int:position>")
def run(position: int) -> str:
    row, (state, _) = view().ledger.rows.get(position), _standing(position)
    return render_template(
        "run.html",
        view=view(),
        position=position,
        id=view().id_of(position),
        row=row,
        state=state,
        is_barred=position in view().ledger.barred,
        # These fill the fields, and saving one unchanged must not round the result.
        results=results_of(row, exactly) if row else [],
        states=STATES,
        entries=[(row, entry) for entry in reversed(row.history)] if row else [],
        result_in_words=result_in_words,
    )


@screens.get("/run/<int:position>/card")
def card(position: int) -> str:
    """Show a run's settings and predictions, on its own page and beside its point in a chart."""
    (found,) = _runs(np.array([view().checked(position)]))
    if not (curves := view().curves()):
        return render_template("run_card.html", run=found, plots=[])
    points = {k for curve in curves for k in curve.targets}
    found = replace(found, outcomes=[each for k, each in enumerate(found.outcomes) if k not in points])
    return render_template("run_card.html", run=found, plots=plots_of_run(view().required_question(), curves, position))


@screens.post("/run/<int:position>/<action>")
def change(position: int, action: str) -> Response:
    campaign, id_ = study().campaign, view().id_of(position)
    if action == "correct":
        if not forms.text("result"):
            raise InputError("The field is empty. Type a number, a limit such as <0.5, or failed.")
        if campaign.correct(id_, forms.text("result"), target=request.form.get("target")).already_known:
            return done("Confirmed the result.")
        return done("Saved the result. The history keeps any earlier one.")
    actions: dict[str, tuple[Callable[[list[str]], object], str]] = {
        "fail": (campaign.fail, "is marked as failed"),
        "cancel": (campaign.cancel, "is cancelled"),
        "bar": (campaign.bar, "is barred"),
        "allow": (partial(campaign.bar, undo=True), "may be ordered again"),
    }
    act, outcome = actions.get(action) or abort(404)
    act([id_])
    return done(f"ID {id_} {outcome}.")


@screens.get("/history")
def history() -> str:
    ledger = view().ledger
    entries = [(row, entry) for row in (*ledger.rows.values(), *ledger.related.rows.values()) for entry in row.history]
    entries = sorted(entries, key=lambda pair: pair[1].time)[::-1]
    listing = Listing.of(range(len(entries)), request.args.get("page", 1, int), _PAGE)
    shown = [entries[k] for k in listing.positions]
    return render_template("history.html", view=view(), listing=listing, entries=shown, result_in_words=result_in_words)


@screens.get("/results.xlsx")
def results_file() -> Response:
    return download([study().campaign.export()], "results.xlsx")


@screens.get("/history.xlsx")
def history_file() -> Response:
    return download([study().campaign.history()], "history.xlsx")


@screens.get("/predictions.csv")
def predictions_file() -> Response:
    return download(study().campaign.predict_in_parts(full=True, rounded=True), "predictions.csv")


def _runs(positions: Positions) -> list[Run]:
    """Describe rows of the pool, with their predictions once there is a model."""
    settings = view().settings_of(positions)
    if question := view().question():
        return runs_of(question, positions, settings)
    ids = view().snapshot.ids_of(positions) if len(positions) else []
    return [Run(position, id_, own, []) for position, id_, own in zip(positions.tolist(), ids, settings, strict=True)]


def _standing(position: int) -> tuple[str | None, list[str]]:
    """Return a run's state, which is None if it was never ordered or barred, and its result for each target."""
    ledger = view().ledger
    row = ledger.rows.get(position)
    results = results_of(row) if row else [""] * len(ledger.settings.targets)
    if position in ledger.barred:
        return "barred", results
    return row.state if row else None, results
