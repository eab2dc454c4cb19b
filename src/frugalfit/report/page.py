"""Gathering what the report shows, and writing it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import jinja2

from frugalfit import plots, views
from frugalfit.api.model import Model
from frugalfit.arguments import check_folder_of
from frugalfit.campaign import Campaign, Status
from frugalfit.campaign.goals import ErrorGoal, Margin
from frugalfit.campaign.snapshot import take_snapshot
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fitting.summary import CAUSES
from frugalfit.fronts import Value, full_command, option, worded
from frugalfit.goals.text import target_position
from frugalfit.inference.stating import chance_in_words, lacking, with_limits
from frugalfit.records import PathLike, write_atomically
from frugalfit.report.answer import answer_of
from frugalfit.report.pictures import picture
from frugalfit.report.sections import sections_of
from frugalfit.report.subject import Subject
from frugalfit.version import __version__
from frugalfit.wording import counted, figure, listed, percent, rough, share, to_precision

# Every report begins with this tag, by which an earlier one is recognised.
_SIGNATURE = b'<meta name="generator" content="frugalfit report">'
# A total predicts every row, at a cost of rows x labels. Beyond this it is left to the command total.
_MOST_TOTAL_WORK = 1e9
_MOST_IN_DETAIL = 3
_OTHER_FORMATS = (".pdf", ".doc", ".docx", ".xlsx", ".png")


def write_report(
    campaign: Campaign | Model,
    path: PathLike,
    *,
    X: Any = None,
    names: str | Sequence[str] | None = None,
    error: ErrorGoal = None,
    epsilon: float | None = None,
    margin: Margin = None,
    by: str | None = None,
    detail: Sequence[str] = (),
    confidence: float = 0.9,
) -> Status:
    """Write the report, replacing only an earlier one, and return the status that it shows.

    Args:
        campaign: The campaign to report on, or a model.
        path: The page to write.
        X: With a model, the pool that its rows came from.
        names: With a model, what to call its targets.
        error: A goal for the predictions, in the target's units. With no goal, the page gives no advice to stop.
        epsilon: A goal for the trend's bound.
        margin: A goal for the total's limits, or for the mean's if it is written "mean:0.05".
        by: A column for each of whose values to give the mean and the total.
        detail: The targets that get every picture. By default all, or of more than three, the goal's or the first.
        confidence: How sure intervals and bounds are.
    """
    _refuse_other_files(Path(path))
    if isinstance(campaign, Model):
        subject = Subject.of_model(campaign, X, names, epsilon, confidence, error, margin)
    elif X is None and names is None:
        subject = Subject.of_campaign(take_snapshot(campaign.path), epsilon, confidence, error, margin)
    else:
        raise InputError("A campaign has its own pool and names. Leave out X and names.")
    status, model, ledger = subject.status, subject.model, subject.ledger
    detailed = _detailed(subject, detail)
    stages = [*subject.earlier(detailed), model] if model else []
    # Rows that were aimed at the best, or at a limit, are no sample for a total.
    has_totals = bool(by) or (status.goal.covers_pool and subject.settings.has_totals)
    is_quick = status.pool * status.labelled <= _MOST_TOTAL_WORK or "total" in status.answer.estimates
    totals = subject.totals(None, confidence) if status.targets and has_totals and is_quick else []
    answer = answer_of(subject)
    parts = subject.totals(by, confidence) if status.targets and by else []
    page = _template().render(
        name=subject.name,
        status=status,
        settings=subject.settings,
        targets=[sections_of(subject, stages, k, is_brief=k not in detailed) for k in range(len(status.targets))],
        answer=answer,
        detailed=[subject.settings.targets[k] for k in sorted(detailed)],
        has_totals=has_totals,
        totals=[*totals, *parts],
        by=by,
        causes=CAUSES,
        pool_plot=model and picture(partial(plots.plot_pool, model, subject.profile.pool), width=6),
        pending=[row.id for row in ledger.having("pending")] if ledger else [],
        orders=ledger.order_sizes if ledger else None,
        old=sum(not row.drawn for row in ledger.rows.values()) if ledger else 0,
        model=model and repr(model),
        version=__version__,
        today=datetime.now(UTC).date(),
    )
    write_atomically(path, page)
    return status


def _detailed(subject: Subject, names: Sequence[str]) -> set[int]:
    """Return the numbers of the targets that get every picture."""
    targets, goal = subject.settings.targets, subject.status.goal
    if names:
        return {target_position(name, targets, "detail") for name in ([names] if isinstance(names, str) else names)}
    if len(targets) <= _MOST_IN_DETAIL:
        return set(range(len(targets)))
    return set(sorted(goal.targets or {0})[:_MOST_IN_DETAIL])


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent, views.FOLDER]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    filters = (counted, figure, listed, percent, rough, share, to_precision, chance_in_words, lacking, with_limits)
    remedies = (option, options_of, full_command, worded)
    environment.filters |= {function.__name__: function for function in (*filters, *remedies)}
    return environment.get_template("report.html")


def options_of(settings: Settings) -> list[str]:
    """Mark the options that would start a campaign with these settings."""
    given: list[tuple[str, Value]] = [("model", settings.model)]
    given += [("loss", settings.loss)] if settings.loss else [("p", settings.p), ("link", settings.link)]
    given += [("degree", settings.degree), ("seed", settings.seed)]
    given += [*(("text", name) for name in settings.text), ("encoder", settings.encoder)]
    given += [*(("smiles", name) for name in settings.smiles), *(("hide", name) for name in settings.hide)]
    given += [("goal", None if settings.goal == "predict" else settings.goal)]
    given += [*(("spec", spec) for spec in settings.specs), ("book", settings.book)]
    for name, ends in settings.ranges.items():
        given.append(("range", f"{name}=" + ":".join("" if end is None else str(end) for end in ends)))
    given += [("cost", settings.cost), ("group", settings.group)]
    given += [("group_cost", settings.group_cost)] if settings.group else []
    return [option(name, value) for name, value in given if value is not None]


def _refuse_other_files(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but an earlier report."""
    check_folder_of(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.suffix.lower() in _OTHER_FORMATS and not path.exists():
        raise InputError("The report is a web page, so end its name in .html. A browser can print it to PDF.")
    if path.exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(400):
                raise InputError(
                    f"{path} exists and is not a frugalfit report, so it is left alone. Choose another name."
                )
