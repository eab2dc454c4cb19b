"""Commands that use the model: best, predict, total, effects and validate."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import claim_output, deliver, next_step, say, show, show_json, show_table
from frugalfit.errors import InputError
from frugalfit.tables.habits import Habits, Missing
from frugalfit.wording import command_line, percent, rough, share

if TYPE_CHECKING:
    from frugalfit.campaign import Total
    from frugalfit.inference.estimate import Estimate


def best(
    campaign: opt.CampaignFile,
    count: Annotated[int, Option("-n", metavar="N", help="How many rows to list.")] = 10,
    out: opt.Out = None,
    confidence: opt.Confidence = 0.9,
) -> None:
    """List the best rows for the goal.

    Each row has its settings, its predictions with their intervals, and any measured values.
    """
    opened = opt.open_campaign(campaign)
    with claim_output(out) as file:
        deliver([opened.best(count, confidence=confidence, rounded=not out and sys.stdout.isatty())], out, file)
    next_step("report", campaign, "--out", "report.html")


@opt.with_habits
def predict(
    campaign: Annotated[
        Path, Argument(metavar="CAMPAIGN", help="The campaign's file, or a model file that export --model wrote.")
    ],
    table: Annotated[
        Path | None,
        Argument(
            metavar="[TABLE]",
            help="New rows, with the pool's columns in any order. Leave it out to predict the pool's own rows.",
        ),
    ] = None,
    out: opt.Out = None,
    interval: Annotated[
        bool,
        Option(
            "--interval",
            help="Add the interval in which a measurement should fall (NAME_low and NAME_high), and whether the row is "
            "unlike the pool (outside).",
        ),
    ] = False,
    full: Annotated[
        bool,
        Option("--full", help="Add the intervals, each row's own columns, and any measured value (NAME_measured)."),
    ] = False,
    confidence: opt.Confidence = 0.9,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    number: opt.Number = None,
    *,
    habits: Habits,
) -> None:
    """Predict the targets for every row of the pool, or for new rows.

    The table has each row's ID and a column for each target. If there is a spec, the column chance has the probability
    that the row meets it. If an added column's name is taken, it gets an underscore at its end.
    """
    options = opt.given(locals(), but=("campaign", "table", "out"))
    from frugalfit.campaign.logbook import habits_of
    from frugalfit.campaign.model_file import read_model
    from frugalfit.campaign.predicting import Layout

    rounded = not out and sys.stdout.isatty()
    if out and table and missing != Missing.DROP:
        _check_length(table, out)
    if _is_model_file(campaign):
        if table is None:
            raise InputError(
                f"A model file holds no pool. Name the rows to predict: {command_line('predict', campaign, 'TABLE')}"
            )
        saved, layout = read_model(campaign), Layout.of(interval, full, confidence, rounded)
        with claim_output(out) as file:
            parts = saved.read(table, habits_of(saved.settings, habits, na, number), missing, full=full)
            deliver(saved.tables(parts, layout, are_new=True), out, file)
        return
    opened = opt.open_campaign(campaign)
    with claim_output(out, rows=0 if table else opened.settings.size) as file:
        deliver(opened.predict_in_parts(table, rounded=rounded, **options), out, file)
    next_step("report", campaign, "--out", "report.html")


def _is_model_file(path: Path) -> bool:
    """Tell a model file from a campaign by its first character, since either may have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def _check_length(table: Path, out: Path) -> None:
    """Refuse a Parquet table that has too many rows for the output's format, before any row is predicted."""
    from frugalfit.pool.parquet_files import ParquetFiles
    from frugalfit.tables.reading import is_parquet
    from frugalfit.tables.writing import check_rows

    if is_parquet(table):
        check_rows(int(ParquetFiles(table).starts[-1]), out.suffix)


@opt.with_habits
def validate(
    campaign: opt.CampaignFile,
    table: Annotated[
        Path, Argument(metavar="TABLE", help="New rows, with the pool's columns and their measured values.")
    ],
    confidence: opt.Confidence = 0.9,
    as_json: opt.Json = False,
    missing: opt.Gaps = Missing.REFUSE,
    na: opt.Na = None,
    number: opt.Number = None,
    *,
    habits: Habits,
) -> None:
    """Check the predictions against new measurements.

    The measurements are not recorded. Empty cells, limits such as <0.5, and readings that the campaign already has are
    skipped. Columns that order sheets leave out are looked up in the pool by ID.
    """
    options = opt.given(locals(), but=("campaign", "table", "as_json"))
    scores = opt.open_campaign(campaign).validate(table, **options)
    if as_json:
        show_json([each.to_record() for each in scores])
    else:
        rows = []
        for each in scores:
            covered = f"{round(each.coverage * each.rows):,} ({share(each.coverage)})" if each.coverage >= 0 else "-"
            figures = map(rough, (each.rmse, each.bias, each.rpd))
            rows.append([each.target, f"{each.rows:,}", *figures, covered, f"{each.outside:,}"])
        show_table(
            ["target", "rows", "error", "bias", "RPD", f"in {percent(confidence)} interval", "outside the pool"], rows
        )
        show(
            "The error is the root mean square miss. The bias is the average of predicted minus measured. "
            "RPD is the standard deviation of the measurements divided by the error, so higher is better. "
            "Nothing was recorded."
        )
    next_step("report", campaign, "--out", "report.html")


def total(
    campaign: opt.CampaignFile,
    by: Annotated[
        str | None, Option(metavar="COL", help="Give a separate estimate for each value of this column.")
    ] = None,
    quantile: Annotated[
        list[float] | None, Option(metavar="Q", help="Also give this quantile: 0.5 is the median. Repeatable.")
    ] = None,
    confidence: opt.Confidence = 0.9,
    as_json: opt.Json = False,
) -> None:
    """Estimate each target's mean and total over the whole pool."""
    from frugalfit.goals.total import UNSEEN_ERRORS
    from frugalfit.inference.stating import lacking

    totals = opt.open_campaign(campaign).total(by=by, confidence=confidence, quantile=quantile or ())
    if as_json:
        show_json([each.to_record() for each in totals])
    else:
        _show_estimates(totals, by, confidence, lambda each: {"mean": each.mean, "total": each.total})
        if audited := [each for each in totals if each.misstatement]:
            _show_estimates(audited, by, confidence, lambda each: {"misstatement": each.misstatement})
            show(f"The misstatement is the book total minus the true total. {UNSEEN_ERRORS}")
        if quantile:
            _show_estimates(
                totals, by, confidence, lambda each: {f"quantile {q:g}": v for q, v in each.quantiles.items()}
            )
        notes = (
            f"{each.target} has no {lacking(each.total)}, so its estimate may be far off: {each.total.reason}."
            for each in totals
            if each.total.reason
        )
        show(*dict.fromkeys(notes))
    next_step("report", campaign, "--out", "report.html")


def effects(campaign: opt.CampaignFile, out: opt.Out = None, confidence: opt.Confidence = 0.9) -> None:
    """Show how much each feature matters.

    The table has Sobol indices, with their intervals. The column first is the share of a target's variation that a
    feature explains by itself. The column total adds its interactions with other features, but leaves out whatever
    another feature could explain just as well. The columns partner and interaction name the feature with which it
    interacts most, and the share that the pair adds.
    """
    import polars as pl

    from frugalfit.campaign.effects import indices_of
    from frugalfit.campaign.snapshot import take_snapshot
    from frugalfit.fitting.sensitivity import sensitivity_frame

    opened = opt.open_campaign(campaign)
    with claim_output(out) as file:
        found = indices_of(take_snapshot(opened.path), confidence)
        deliver([sensitivity_frame(found).with_columns(pl.col(pl.Float64).round(3))], out, file)
    pairs = [indices.interaction_sentence(target) for target, indices in found.items()]
    for sentence in filter(None, [*pairs, *next(iter(found.values())).measure_sentences]):
        say(sentence)
    next_step("report", campaign, "--out", "report.html")


def _show_estimates(
    totals: "list[Total]", by: str | None, confidence: float, named: "Callable[[Total], dict[str, Any]]"
) -> None:
    """Print a table with a line for each total. `named` picks the estimates to show, by their headings."""
    header = [cell for name in named(totals[0]) for cell in (name, f"{percent(confidence)} interval")]
    rows = []
    for each in totals:
        # A quantile of tied labels can have equal limits, and still be an estimate.
        is_exact = each.total.low == each.total.high
        cells = [cell for estimate in named(each).values() for cell in _cells(estimate, is_exact)]
        group = [each.group or ""] if by else []
        rows.append([each.target, *group, f"{each.rows:,}", *cells])
    show_table(["target", *filter(None, [by]), "rows", *header], rows)


def _cells(estimate: "Estimate", is_exact: bool) -> list[str]:
    from frugalfit.inference.stating import with_limits

    if is_exact:
        return [f"{estimate.value:,.12g}", "exact"]
    value, limits = with_limits(estimate)
    return [value, limits or "none"]
