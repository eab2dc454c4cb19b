"""The round of a campaign: ask and tell."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import claim_output, deliver, next_step, say
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits
from frugalfit.wording import command_line, counted, listed, rough

if TYPE_CHECKING:
    from frugalfit.campaign import Receipt


def ask(
    campaign: opt.CampaignFile,
    count: Annotated[int | None, Option("-n", metavar="N", help="How many rows to order.")] = None,
    spend: Annotated[
        float | None,
        Option(
            metavar="MONEY",
            help="The most that the order may cost, if the campaign has prices. Give it with or without -n.",
        ),
    ] = None,
    same: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="Make all rows of the order share one value of this column, as the wells of a plate share a temperature. "
            "frugalfit chooses the value. Repeatable.",
        ),
    ] = None,
    at: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Order only rows with this setting. Repeatable.")
    ] = None,
    pending: Annotated[
        bool, Option("--pending", help="List the rows that still wait for a result, and order no new ones.")
    ] = False,
    out: opt.Out = None,
) -> None:
    """Choose the rows to measure next.

    The order sheet has each row's ID, its settings, and an empty column for each target. Columns of vectors are left
    out. Fill in the results, and pass the sheet to tell.
    """
    if pending == (count is not None or spend is not None) or (pending and (same or at)):
        raise InputError(
            "Give either -n N or --spend MONEY to order new rows, or --pending to see the open order again."
        )
    opened = opt.open_campaign(campaign)
    with claim_output(out) as file:
        rows = opened.pending() if pending else opened.ask(count, spend=spend, same=same or (), at=at)
        try:
            deliver([rows], out, file)
        except OSError:
            say(f"The order is stored. Print it again with: {command_line('ask', campaign, '--pending')}")
            raise
    settings = opened.settings
    if spend is not None or len(rows) >= (count or 0):
        short = ""
    elif not opened.rows_left:
        short = " That is all that were left."
    elif same or at:
        short = " No more are left that share those settings."
    else:
        short = " The groups that were drawn have no more."
    written = f", written to {out}" if out else ""
    price = ""
    if settings.is_priced and not pending:
        price = f" for {settings.price_of_order(rows.to_dicts()):,.10g}"
    shown = [name for name in map(settings.column_named, same or ()) if name and name in rows.columns and len(rows)]
    shared = f" All have {listed([f'{name} = {rows[name][0]}' for name in shown])}." if shown else ""
    say(f"{counted(len(rows), 'row')} {'pending' if pending else 'ordered'}{price}{written}.{shared}{short}")
    if len(rows):
        next_step("tell", campaign, out or "RESULTS.csv")
    else:
        next_step("status", campaign)


@opt.with_habits
def tell(
    campaign: opt.CampaignFile,
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="The file of results, with the ID and the target columns. Give - to read standard input.",
        ),
    ],
    old: Annotated[
        bool,
        Option(
            "--old",
            help="Also accept results that you had already, for rows that were never ordered. "
            "A line with no ID is matched to a row by its settings.",
        ),
    ] = False,
    related: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="These results come from another study on the same factors, which you name here. "
            "The model learns from them, but they are never recommended or counted as labels.",
        ),
    ] = None,
    correct: Annotated[
        bool,
        Option(
            "--correct",
            help="Accept results that differ from those told before. The earlier values stay in the history.",
        ),
    ] = False,
    as_run: Annotated[
        bool,
        Option(
            "--as-run",
            help="The settings in the file are those that were really used. "
            "Fit the model to them, in place of the planned ones.",
        ),
    ] = False,
    confirm: Annotated[
        list[str] | None,
        Option(
            metavar="ID",
            help="With --as-run, accept this row's settings even though they look like a typing or sorting mistake. "
            "Repeatable.",
        ),
    ] = None,
    repeats: Annotated[
        bool,
        Option(
            "--repeats", help="Several lines with the same ID are repeated readings. The model is fitted to their mean."
        ),
    ] = False,
    na: opt.Na = None,
    qualifier: opt.Qualifier = None,
    number: opt.Number = None,
    *,
    habits: Habits,
) -> None:
    """Record the results that you have measured.

    A result is a number, a limit such as <0.5, a percentage, a sum of money, or the word failed. A row with an empty
    cell stays pending. If any line has a problem, nothing is recorded, so you can mend the file and tell it again.
    """
    options = opt.given(locals(), but=("campaign", "table"))
    opened = opt.open_campaign(campaign)
    try:
        receipt = opened.tell(sys.stdin.buffer if table == "-" else table, **options)
    except InputError as error:
        raise InputError(f"{error} Nothing was recorded.", quoting=[error]) from error
    known = f" {receipt.already_known:,} had been told before." if receipt.already_known else ""
    say(
        *receipt.notes,
        f"Took {_taken(receipt, bool(related))}.{known} {counted(receipt.still_pending, 'row')} still pending.",
    )
    for target, noise in receipt.noise.items():
        say(
            f"Readings of one row scatter by about {rough(noise)} in {target}. No model predicts a reading better than that."
        )
    if receipt.labelled or receipt.corrected:
        say(*map(str, opened.doubts()))
    next_step("status", campaign)


def _taken(receipt: "Receipt", is_related: bool) -> str:
    """List what a sheet brought. A related study's sheet is not said to have brought 0 labels."""
    taken, is_related = [], is_related or bool(receipt.related)
    if receipt.labelled or receipt.failed or not is_related:
        taken += [counted(receipt.labelled, "new label"), counted(receipt.failed, "failure")]
    if is_related:
        taken.append(counted(receipt.related, "new related result"))
    if receipt.corrected:
        taken.append(counted(receipt.corrected, "correction"))
    if receipt.repeated:
        taken.append(f"more readings of {counted(receipt.repeated, 'label')}")
    if receipt.as_run:
        taken.append(f"the settings as run of {counted(receipt.as_run, 'row')}")
    return ", ".join(taken)
