"""Gathering what the report shows, and writing it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from frugalfit import views
from frugalfit.api.model import Model
from frugalfit.arguments import check_folder_of
from frugalfit.campaign import Campaign, Status, Total
from frugalfit.campaign.goals import ErrorGoal, Margin
from frugalfit.campaign.snapshot import take_snapshot
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fitting.summary import CAUSES
from frugalfit.fronts import Value, option, worded
from frugalfit.goals.text import target_position
from frugalfit.records import PathLike, Record, write_atomically
from frugalfit.report.checks import Check
from frugalfit.report.story import effects_of, map_of, progress_of
from frugalfit.report.subject import MOST_POOL_WORK, Subject
from frugalfit.tables.habits import as_texts
from frugalfit.version import __version__
from frugalfit.views.findings import Findings
from frugalfit.views.goals import label_ranges
from frugalfit.views.matters import Matters
from frugalfit.views.vocabulary import Vocabulary
from frugalfit.wording import figure, rough, share

# Every report begins with this tag, by which an earlier one is recognised.
_SIGNATURE = b'<meta name="generator" content="frugalfit report">'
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
        detail: The targets that get every picture. By default they are the goal's, and then others, up to four.
        confidence: How sure intervals and bounds are.
    """
    _refuse_other_files(Path(path))
    if isinstance(campaign, Model):
        subject = Subject.of_model(campaign, X, names, epsilon, confidence, error, margin)
    elif X is None and names is None:
        subject = Subject.of_campaign(take_snapshot(campaign.path), epsilon, confidence, error, margin)
    else:
        raise InputError("A campaign has its own pool and names. Leave out X and names.")
    status, settings, ledger = subject.status, subject.settings, subject.snapshot and subject.snapshot.ledger
    named = [target_position(name, settings.targets, "detail") for name in as_texts(detail)]
    page = _template(settings).render(
        _findings(subject, named, by) if status.targets else {"found": None, "checks": []},
        name=subject.name,
        status=status,
        settings=settings,
        ledger=ledger,
        options=_options_of(settings),
        pending=[row.id for row in ledger.having("pending")] if ledger else [],
        version=__version__,
        today=datetime.now(UTC).date(),
    )
    write_atomically(path, page)
    return status


def _findings(subject: Subject, named: Sequence[int], by: str | None) -> Record:
    """Gather the parts that need a model. The targets that are `named` get every picture."""
    status, settings = subject.status, subject.settings
    found = Findings.of(status, subject.question, subject.settings_of, Vocabulary.of(settings))
    fitted = [k for k, target in enumerate(status.targets.values()) if target.summary.has_error]
    main = [k for k in dict.fromkeys(named) if k in fitted] or found.main
    points = {k for curve in found.curves for k in curve.targets}
    # One point of a curve stands for the rest, unless the user or the goal names others.
    traced = main if named else [k for k in main if k in (status.goal.targets or ()) or k not in points or k == main[0]]
    # Whoever wants a total is not asking what the results depend on.
    is_total = "total" in status.answer.estimates
    return {
        "found": found,
        "progress": progress_of(subject, found.answer, main[0]) if main else None,
        "matters": None if is_total else Matters.of({settings.targets[k]: subject.indices(k) for k in sorted(main)}),
        "effects": {} if is_total else effects_of(subject, traced),
        "map": map_of(subject),
        "totals": _totals(subject, found, by),
        "by": by,
        # Measurements such as a logD have a mean, but their sum means nothing. Counts and yeses do add up.
        "with_sums": is_total or bool(by or settings.loss),
        "is_chance": settings.loss == "logistic",
        "has_mixture": subject.has_mixture,
        "causes": CAUSES,
        "checks": [Check.of(subject, k, has_pictures=k in traced) for k in fitted if k in traced or k not in points],
        "model": repr(subject.fitted),
    }


def _totals(subject: Subject, found: Findings, by: str | None) -> list[Total]:
    """Return the estimates for the whole pool and for each group. There are none if the answer has said it all."""
    status = subject.status
    is_quick = status.pool * status.labelled <= MOST_POOL_WORK
    if by:
        whole = subject.totals(None, status.confidence) if is_quick or "total" in status.answer.estimates else []
        return [*whole, *subject.totals(by, status.confidence)]
    # Rows that were aimed at the best, or at a limit, are no sample for a mean.
    is_fair = status.goal.covers_pool and subject.settings.has_totals
    if not (is_fair and is_quick and found.single) or found.answer.sentences:
        return []
    names = {target.name for target in found.single if target.labels}
    return [total for total in subject.totals(None, status.confidence) if total.target in names]


def _template(settings: Settings) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent, views.FOLDER]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    vocabulary = Vocabulary.of(settings)
    environment.globals |= views.GLOBALS | {"noun": lambda: vocabulary.noun}
    environment.filters |= views.FILTERS | {"words": vocabulary.words}
    environment.filters |= {function.__name__: function for function in (figure, rough, share, option, worded)}
    return environment.get_template("report.html")


def _options_of(settings: Settings) -> list[str]:
    """Mark the options that would start a campaign with these settings."""
    given: list[tuple[str, Value]] = [("model", settings.model)]
    given += [("loss", settings.loss)] if settings.loss else [("p", settings.p), ("link", settings.link)]
    given += [("degree", settings.degree), ("seed", settings.seed)]
    given += [*(("text", name) for name in settings.text), ("encoder", settings.encoder)]
    given += [*(("smiles", name) for name in settings.smiles), *(("hide", name) for name in settings.hide)]
    if settings.space:
        rules = settings.space["ranges"]
        given += [(name, text) for name in ("mixture", "where", "correlation") for text in rules[name]]
    given += [("define", formula) for formula in settings.formulas]
    given += [("goal", None if settings.goal == "predict" else settings.goal)]
    given += [*(("spec", spec) for spec in [*settings.specs, *settings.known_specs]), ("book", settings.book)]
    given += [("range", text) for text in label_ranges(settings)]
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
