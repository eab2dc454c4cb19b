"""The round of a campaign: init, ask, tell, status, predict."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import claim_output, deliver, next_step, say, show, show_table
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing
from frugalfit.wording import counted, figure, percent

if TYPE_CHECKING:
    from frugalfit.campaign import Status
    from frugalfit.fitting.summary import Summary


def init(
    campaign: Annotated[Path, Argument(help="The campaign file to make.")],
    pool: Annotated[Path, Option(metavar="TABLE", help="The candidate rows: CSV, TSV, xlsx or Parquet.")],
    target: Annotated[list[str], Option(metavar="NAME", help="What will be measured. Repeatable.")],
    id_column: opt.Id = None,
    drop: opt.Drop = None,
    seed: Annotated[int | None, Option(help="Makes the orders repeatable.")] = None,
    p: opt.P = 2,
    link: opt.LinkName = "identity",
    degree: opt.Degree = 1,
    category: opt.Category = None,
    number: opt.Number = None,
    missing: opt.Gaps = Missing.REFUSE,
    decimal: opt.DecimalMark = None,
    dates: opt.Dates = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
) -> None:
    """Start a campaign on a table of candidate rows."""
    from frugalfit.campaign import Campaign

    made = Campaign.create(
        campaign,
        pool,
        target,
        id=id_column,
        drop=drop or (),
        category=category or (),
        number=number or (),
        missing=missing,
        habits=Habits(decimal, dates, encoding, sheet),
        p=p,
        link=link,
        degree=degree,
        seed=seed,
    )
    say(*made.notes)
    next_step(
        "ask",
        campaign,
        "-n",
        min(max(4 * len(made.settings.kinds) * degree + 4, 20), made.settings.size),
        "--out",
        "order.xlsx",
    )


def ask(
    campaign: opt.CampaignFile,
    count: Annotated[int | None, Option("-n", metavar="N", help="How many rows to order.")] = None,
    pending: Annotated[bool, Option("--pending", help="Print the open order again.")] = False,
    out: opt.Out = None,
) -> None:
    """Order the rows most worth labelling: the ID, the features and an empty target column."""
    if pending == (count is not None):
        raise InputError("Give either -n N to order new rows, or --pending to see the open order again.")
    opened = opt.open_campaign(campaign)
    with claim_output(out) as file:
        rows = opened.pending() if count is None else opened.ask(count)
        try:
            deliver([rows], out, file)
        except OSError:
            say(f"The order is stored. Print it again with: frugalfit ask {campaign} --pending")
            raise
    short = " That is all that were left." if count and len(rows) < count else ""
    say(
        f"{counted(len(rows), 'row')} {'pending' if pending else 'ordered'}{f', written to {out}' if out else ''}.{short}"
    )
    if len(rows):
        next_step("tell", campaign, out or "RESULTS.csv")
    else:
        next_step("status", campaign)


def tell(
    campaign: opt.CampaignFile,
    table: Annotated[Path, Argument(help="Results: a number, 'failed', or empty for a row that is still pending.")],
    old: Annotated[bool, Option("--old", help="Also take rows that were never asked for.")] = False,
    correct: Annotated[bool, Option("--correct", help="Also take changes to labels, keeping the history.")] = False,
    decimal: opt.DecimalMark = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
) -> None:
    """Record a file of results: all of it, or none."""
    opened = opt.open_campaign(campaign)
    try:
        receipt = opened.tell(table, old=old, correct=correct, habits=Habits(decimal, None, encoding, sheet))
    except InputError as error:
        raise InputError(f"{error} Nothing was recorded.") from error
    taken = [counted(receipt.labelled, "new label"), counted(receipt.failed, "failure")]
    taken += [counted(receipt.corrected, "correction")] * bool(receipt.corrected)
    known = f" {receipt.already_known:,} had been told before." if receipt.already_known else ""
    say(*receipt.notes, f"Took {', '.join(taken)}.{known} {counted(receipt.still_pending, 'row')} still pending.")
    next_step("status", campaign)


def status(
    campaign: opt.CampaignFile, epsilon: opt.Aim = 0.1, confidence: opt.Confidence = 0.9, as_json: opt.Json = False
) -> None:
    """Say how many labels are in, how good the model is, and whether to go on."""
    found = opt.open_campaign(campaign).status(epsilon, confidence)
    if as_json:
        print(json.dumps(found.to_record(), indent=2, allow_nan=False))
    else:
        show(found.headline)
        if found.no_model:
            show(f"There is no model yet: {found.no_model}")
        for name, summary in found.targets.items():
            _show_target(name, summary)
        for id_, note in [(id_, note) for id_, note in found.failures.items() if note][-3:]:
            show(f"The job for ID {id_} failed: {note[-400:]}")
    advise(campaign, found)


def _show_target(name: str, summary: "Summary") -> None:
    show("", f"{name}:", *filter(None, [summary.warning, summary.closeness, summary.advice]))
    rows = [["(intercept)", figure(summary.intercept), "", ""]]
    rows += [[name, *map(figure, [summary.coef[j], *summary.intervals[j]])] for j, name in enumerate(summary.names)]
    show_table(["feature", "coefficient", f"{percent(summary.confidence)} interval: from", "to"], rows)


def advise(campaign: Path, found: "Status", *, reported: bool = False) -> None:
    if found.pending and found.more_labels != 0:
        next_step("tell", campaign, "RESULTS.csv")
    elif found.rows_left and (found.more_labels or not found.targets):
        next_step("ask", campaign, "-n", min(found.more_labels or 30, max(found.labelled, 30), found.rows_left))
    elif reported:
        next_step("predict", campaign, "--out", "predictions.csv")
    else:
        next_step("report", campaign, "--out", "report.html")


def predict(
    campaign: opt.CampaignFile,
    table: Annotated[
        Path | None, Argument(help="New rows, with the pool's columns in any order. By default, the pool.")
    ] = None,
    out: opt.Out = None,
    missing: opt.Gaps = Missing.REFUSE,
    decimal: opt.DecimalMark = None,
    dates: opt.Dates = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
) -> None:
    """Print the model's predictions: the ID, then each target."""
    opened = opt.open_campaign(campaign)
    with claim_output(out) as file:
        deliver(
            opened.predict_in_parts(table, missing=missing, habits=Habits(decimal, dates, encoding, sheet)), out, file
        )
    next_step("report", campaign, "--out", "report.html")
