"""Ordering runs, and recording their results."""

import re
from collections.abc import Callable

import polars as pl
from flask import Blueprint, Response, g, render_template, request, url_for

from frugalfit.campaign.browsing import Listing
from frugalfit.campaign.first_order import next_order_size
from frugalfit.campaign.results.intake import Receipt
from frugalfit.campaign.sheets import order_sheet
from frugalfit.errors import InputError
from frugalfit.page import forms
from frugalfit.page.browsing import results_of
from frugalfit.page.replies import done, download, folder, noun, study, view, words
from frugalfit.views.runs import settings_of
from frugalfit.wording import counted, listed, money

screens = Blueprint("recording", __name__)

# A plate of 384 wells fits on one page, so that its column of results can be pasted at once.
_PAGE = 400
_LINE_WITH_ID = re.compile(r"""the table, row \d+ \((ID .*?['"])\)""")


@screens.get("/runs")
def runs() -> str:
    """Show the runs that are on order, in the order of their workbook, with a field for each result that is missing."""
    ledger, settings = view().ledger, view().settings
    pending = {row.id: row for row in ledger.having("pending")}
    sheet = order_sheet(ledger, list(pending.values()))
    listing = Listing.of(range(len(sheet)), request.args.get("page", 1, int), _PAGE)
    shown = sheet[listing.positions]
    rows = [pending[id_] for id_ in shown[settings.id_column]]
    cells = settings_of(shown.drop(settings.id_column, *settings.targets), settings.smiles) if rows else []
    return render_template(
        "runs.html",
        view=view(),
        listing=listing,
        lines=[(row, cells[k] if cells else [], results_of(row)) for k, row in enumerate(rows)],
        price=ledger.price_of(pending.values()),
        suggested=request.args.get("count", 0, int) or next_order_size(view().snapshot),
    )


@screens.post("/order")
def order() -> Response:
    count, spend = forms.number("count", "The number of rows"), forms.number("spend", "The most to spend")
    if count is None and spend is None:
        raise InputError("The order has no size. Say how many rows it should have.")
    shared = forms.lines("shared", "shared_value")
    same, at = [name for name, value in shared if not value], {name: value for name, value in shared if value}
    return order_once(lambda: study().campaign.ask(count, spend=spend, same=same, at=at))  # type: ignore[arg-type]


def order_once(place_order: Callable[[], pl.DataFrame]) -> Response:
    """Place an order, unless one was placed since the form was shown. So a form that is sent twice orders once."""
    with study().ordering:
        ledger = view().ledger
        if _has_later_order():
            message = "An order was placed since that page was shown, so nothing more was ordered."
            return done(message, go=url_for("recording.runs"))
        rows = place_order()
    price = f" for {money(ledger.settings.price_of_order(rows.to_dicts()))}" if ledger.settings.is_priced else ""
    return done(f"Ordered {counted(len(rows), noun())}{price}.", go=url_for("recording.runs"))


def _has_later_order() -> bool:
    """Whether an order was placed since the form was shown. The form holds the number of orders at that time."""
    return forms.text("orders") != str(len(view().ledger.order_sizes))


@screens.get("/order.xlsx")
def workbook() -> Response:
    return download([study().campaign.pending()], "order.xlsx")


@screens.post("/results")
def typed() -> Response:
    """Record the results that were typed. A field's name has its run's position and its target's place."""
    ledger, settings = view().ledger, view().settings
    fields = {
        position: [f"result:{position}:{k}" for k in range(len(settings.targets))]
        for position in request.form.getlist("run", int)
        if position in ledger.rows
    }
    fields = {position: names for position, names in fields.items() if any(map(forms.text, names))}
    if not fields:
        raise InputError("No result has been typed. Type or paste some into the table.")
    lines = [
        [ledger.rows[position].id, *(forms.text(name) or None for name in names)] for position, names in fields.items()
    ]
    table = pl.DataFrame(lines, dict.fromkeys([settings.id_column, *settings.targets], pl.String), orient="row")
    try:
        receipt = study().campaign.tell(table, habits=forms.habits(), **forms.options("correct", "na", "number"))
    except InputError as error:
        by_line = list(fields.values())
        g.bad_fields = [
            name
            for cell in error.cells
            for target, name in zip(settings.targets, by_line[cell.row - 1], strict=True)
            if cell.column in (None, target)
        ]
        # The lines that were sent have no numbers on the page, so their IDs name them.
        message = _LINE_WITH_ID.sub(r"\1", str(error))
        raise InputError(f"{message} Nothing was recorded.", quoting=[error]) from error
    return _recorded(receipt)


@screens.post("/upload")
def uploaded() -> Response:
    options = forms.options("old", "related", "correct", "repeats", "as_run", "confirm", "na", "number", "qualifier")
    with folder().received(request.files.get("file")) as path:
        try:
            return _recorded(study().campaign.tell(path, habits=forms.habits(), **options))
        except InputError as error:
            raise InputError(f"{error} Nothing was recorded.", quoting=[error]) from error


@screens.post("/cancel")
def cancel_all() -> Response:
    """Cancel the runs that were on order when the form was shown, and never a later order."""
    with study().ordering:
        if _has_later_order():
            raise InputError("Another order was placed since this page was shown. Load it again to see that order.")
        count = study().campaign.cancel()
    return done(f"Cancelled {counted(count, noun())}. A late result is still taken from a sheet.")


def _recorded(receipt: Receipt) -> Response:
    """Say what was recorded, and go on to the answer once nothing is left on order."""
    taken = [counted(receipt.labelled, "new result")] if receipt.labelled or not receipt.related else []
    others = {
        "related result": receipt.related,
        "failure": receipt.failed,
        "correction": receipt.corrected,
        "repeated reading": receipt.repeated,
    }
    taken += [counted(count, kind) for kind, count in others.items() if count]
    if receipt.as_run:
        taken.append(f"the settings as run of {counted(receipt.as_run, noun())}")
    known = f" {receipt.already_known:,} had been recorded before." if receipt.already_known else ""
    left = f" Still on order: {counted(receipt.still_pending, noun())}." if receipt.still_pending else ""
    notes = [words(note, about_file=True) for note in receipt.notes]
    go = url_for(".runs" if receipt.still_pending else "answering.answer")
    return done(f"Recorded {listed(taken)}.{known}{left}", *notes, go=go)
