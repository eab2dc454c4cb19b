"""Commands that use the model: predict and total."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import claim_output, deliver, next_step, show, show_table
from frugalfit.tables.habits import Habits, Missing
from frugalfit.wording import figure, percent

if TYPE_CHECKING:
    from frugalfit.inference.estimate import Estimate


def predict(
    campaign: opt.CampaignFile,
    table: Annotated[
        Path | None, Argument(help="New rows, with the pool's columns in any order. By default, the pool.")
    ] = None,
    out: opt.Out = None,
    interval: Annotated[
        bool, Option("--interval", help="Add where each label would fall, and whether the row is outside the pool.")
    ] = False,
    confidence: opt.Confidence = 0.9,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    number: opt.Number = None,
    decimal: opt.DecimalMark = None,
    dates: opt.Dates = None,
    encoding: opt.TextEncoding = None,
    sheet: opt.Sheet = None,
    lines: opt.Lines = None,
) -> None:
    """Print the model's predictions: the ID, then each target."""
    opened, habits = opt.open_campaign(campaign), Habits(decimal, dates, encoding, sheet, lines=lines)
    with claim_output(out) as file:
        parts = opened.predict_in_parts(
            table, interval=interval, confidence=confidence, missing=missing, na=na, number=number or (), habits=habits
        )
        deliver(parts, out, file)
    next_step("report", campaign, "--out", "report.html")


def total(
    campaign: opt.CampaignFile,
    by: Annotated[str | None, Option(metavar="COL", help="One line for each value of this column.")] = None,
    confidence: opt.Confidence = 0.9,
    as_json: opt.Json = False,
) -> None:
    """Estimate each target's mean and total over the whole pool, labelled or not."""
    totals = opt.open_campaign(campaign).total(by=by, confidence=confidence)
    if as_json:
        print(json.dumps([each.to_record() for each in totals], indent=2, allow_nan=False))
    else:
        within = f"{percent(confidence)} interval"
        show_table(
            ["target", *filter(None, [by]), "rows", "mean", within, "total", within],
            (
                [each.target, *[each.group or ""] * bool(by), f"{each.rows:,}", *_cells(each.mean), *_cells(each.total)]
                for each in totals
            ),
        )
        for target, reason in dict.fromkeys((each.target, each.total.reason) for each in totals if each.total.reason):
            show(f"{target} has no interval, so its estimate may be far off: {reason}.")
    next_step("report", campaign, "--out", "report.html")


def _cells(estimate: "Estimate") -> list[str]:
    if estimate.low == estimate.high:
        return [f"{estimate.value:,.12g}", "exact"]
    is_bounded = math.isfinite(estimate.high - estimate.low)
    return [figure(estimate.value), f"{figure(estimate.low)} to {figure(estimate.high)}" if is_bounded else "none"]
