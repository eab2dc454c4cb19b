"""Commands that say where a campaign stands: status and report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from frugalfit.cli import options as opt
from frugalfit.cli.output import advise_order, next_step, say, show, show_json, show_table
from frugalfit.wording import command_line, counted

if TYPE_CHECKING:
    from frugalfit.campaign import Status
    from frugalfit.fitting.summary import Summary

# A row with more settings than this is left to the command `best`, since they would bury the answer.
_MOST_SETTINGS = 12
_MOST_COEFFICIENTS = 40
_ACCEPTABLE = {"error": "the largest typical error that you could accept", "margin": "the precision that you need"}


def status(
    campaign: opt.CampaignFile,
    error: opt.ErrorGoals = None,
    epsilon: opt.TrendGoal = None,
    margin: opt.Margin = None,
    trend: Annotated[
        bool,
        Option(
            "--trend",
            help="Also list the coefficients of the trend, which is a simple formula fitted to the same labels. "
            "A linear campaign always lists them.",
        ),
    ] = False,
    confidence: opt.Confidence = 0.9,
    as_json: opt.Json = False,
) -> None:
    """Show the answer so far, and what to do next.

    To learn whether you can stop, or how many more labels you need, say how precise the answer must be with --error,
    --margin or --epsilon.
    """
    opened = opt.open_campaign(campaign)
    found = opened.status(epsilon, confidence, error=opt.error_goal(error), margin=margin)
    if as_json:
        show_json(found.to_record())
    else:
        _show_status(found, trend or epsilon is not None or opened.settings.model == "linear", bool(error))
    asked = opt.stopping_words(error, epsilon, margin, confidence)
    _advise(campaign, found, "report", campaign, *asked, "--out", "report.html")


def _show_status(found: "Status", with_trend: bool, has_error_goal: bool) -> None:
    answer = found.answer.lines
    if 0 < len(found.best_settings) <= _MOST_SETTINGS:
        settings = ", ".join(f"{name} = {value}" for name, value in found.best_settings.items())
        answer.insert(1, f"The settings of ID {found.answer.details['best']['id']} are: {settings}.")
    show(*answer, found.headline)
    if found.unused_related:
        show(found.unused_related.text)
    if found.no_model:
        show(f"There is no model yet: {found.no_model}")
    for name, target in found.targets.items():
        lines = [target.accuracy, target.outlook(), target.noise, target.advice.text, *target.warnings]
        if answer and not has_error_goal:  # How well single rows are predicted is then beside the point.
            lines = [target.noise, target.advice.text, *map(str, target.doubts)]
        if any(lines):
            show("", f"{name}:", *filter(None, lines))
        if target.labels and with_trend:
            _show_trend(found, name, target.summary)
    for id_, note in [(id_, note) for id_, note in found.failures.items() if note][-3:]:
        show(f"The job for ID {id_} failed: {note[-400:]}")
    if option := found.open_question:
        show("", f"To learn whether to stop, pass --{option} with {_ACCEPTABLE[option]}.")


def _show_trend(found: "Status", name: str, summary: "Summary") -> None:
    features = found.listed_features(summary)
    shown = features if len(features) <= _MOST_COEFFICIENTS else summary.clearest(features)[:_MOST_COEFFICIENTS]
    dependent = {feature for group in summary.dependent for feature in group}
    names = [f"{feature} *" if feature in dependent else feature for feature in summary.names]
    rows = [summary.table.row("(intercept)", None)]
    rows += [summary.table.row(names[j], j) for j in shown]
    show("", f"The overall trend of {name}:")
    if len(shown):
        show_table(summary.table.header, rows)
    if len(features) > len(shown):
        show(f"--json has {counted(len(features) - len(shown), 'more coefficient')}.")
    for block in found.blocks:
        show(f"The {block.kind} {block.name} has {len(block.features):,} coefficients. --json lists them.")
    show(*(f"* {sentence}" for sentence in summary.dependence), *filter(None, [summary.assumption, summary.closeness]))


def _advise(campaign: Path, found: "Status", *when_done: object) -> None:
    """Word the campaign's next step as a command."""
    step = found.next_step
    if step.action == "tell":
        next_step("tell", campaign, "RESULTS.csv")
    elif step.action == "ask":
        if found.answer.rows:
            say(f"For the best rows so far: {command_line('best', campaign)}")
        advise_order(campaign, step.rows)
    else:
        next_step(*when_done)


def report(
    campaign: opt.CampaignFile,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write. Only an earlier report is replaced.")],
    error: opt.ErrorGoals = None,
    epsilon: opt.TrendGoal = None,
    margin: opt.Margin = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Also give the mean and the total for each value of this column.")
    ] = None,
    confidence: opt.Confidence = 0.9,
) -> None:
    """Write the answer, with pictures, as one web page that you can share.

    Up to four targets get every picture, and those of the goal come first. The mean is left out if the pool's rows
    times the labels exceed a billion.
    """
    from frugalfit.report import write_report

    opened = opt.open_campaign(campaign)
    status = write_report(
        opened, out, error=opt.error_goal(error), epsilon=epsilon, margin=margin, by=by, confidence=confidence
    )
    say(f"Wrote {out}. Open it in a browser.")
    _advise(campaign, status, "predict", campaign, "--out", "predictions.csv")
