"""The answer to a campaign's goal: its best rows, how many rows pass, or its total."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from frugalfit.api.model import Model
from frugalfit.campaign.as_run import rows_as_run
from frugalfit.campaign.predicting import Layout, Predictions, with_measured
from frugalfit.campaign.snapshot import Snapshot
from frugalfit.campaign.stating import chance_in_words, lacking, with_limits
from frugalfit.campaign.totals import UNSEEN_ERRORS, Total
from frugalfit.errors import InputError
from frugalfit.fitting.summary import CAUSES
from frugalfit.goals import Audit, Boundary, Goal, Mean, Search
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.spec import SURE
from frugalfit.inference.uncertainty import Reason
from frugalfit.records import Record, nullable
from frugalfit.tables.goal_text import goal_words
from frugalfit.wording import command_line, counted, figure, listed, percent, share

_ROUNDS_SHOWN = 6


@dataclass(frozen=True)
class Finding:
    lines: list[str]
    record: Record
    """The keys that it adds to the status."""

    @classmethod
    def of(cls, snapshot: Snapshot, goal: Goal, confidence: float) -> "Finding":
        if isinstance(goal, Search):
            if doubt := too_early(snapshot, goal):
                return cls([doubt], {"best": None})
            return _best_row(snapshot, goal, confidence)
        if isinstance(goal, Boundary):
            return _passing_rows(snapshot)
        if not isinstance(goal, Mean | Audit):
            return cls([], {})
        totals, is_chance = snapshot.totals(None, confidence), snapshot.ledger.settings.loss == "logistic"
        record = {
            key: value for key, value in totals[0].to_record().items() if key in ("total", "mean", "misstatement")
        }
        return cls([line for total in totals for line in _total_lines(total, confidence, is_chance)], record)


def best_rows(snapshot: Snapshot, count: int, layout: Layout) -> pl.DataFrame:
    if not isinstance(snapshot.goal, Search | Boundary):
        remedy = command_line("configure", snapshot.path, "--goal", f"maximize {snapshot.ledger.settings.targets[0]}")
        raise InputError(f"The campaign has no goal that says which rows are best. Give it one, as in: {remedy}")
    model = snapshot.required_model()
    ranking = model.ranking(snapshot.profile.pool, count)
    (part,) = with_measured([rows_as_run(snapshot.ledger, snapshot.source, ranking.positions)], snapshot.ledger)
    return Predictions(model, snapshot.ledger.settings, None).table(part, layout, chances=ranking.chances)


def too_early(snapshot: Snapshot, goal: Goal | None) -> str | None:
    """Why a ranking would mean nothing yet."""
    for k in sorted(goal.targets) if isinstance(goal, Search | Boundary) else ():
        if not (summary := snapshot.required_model().target_summary(k, 0.9)).has_error:
            name, is_equal = snapshot.ledger.settings.targets[k], summary.reason == Reason.ALL_EQUAL
            cause = f"the labels of {name} are all equal" if is_equal else f"{name} has too few labels"
            return f"It is too early to say which rows are best: {cause}."
    return None


def doubt_of_passing(chance: float | None) -> str | None:
    """From the chance of the best row, which is None until the labels can give one."""
    if chance is None:
        return "The labels are too few to say which rows meet the spec."
    if chance < SURE:
        likely = "likely" if chance < 0.5 else "sure"
        return f"No row is {likely} to meet the spec: the best chance is {chance_in_words(chance)}."
    return None


def _best_row(snapshot: Snapshot, goal: Search, confidence: float) -> Finding:
    """Where a known column is optimised, the figures are those of the first target with a spec."""
    settings, row = snapshot.ledger.settings, best_rows(snapshot, 1, Layout(confidence, full=True)).row(0, named=True)
    name = settings.targets[goal.target if goal.known is None else goal.spec[0].target]
    low, high, measured = (row[settings.unused_name(f"{name}_{what}")] for what in ("low", "high", "measured"))
    numbers = np.array([row[name], low, high], float).tolist()
    record = {"id": row[settings.id_column], "measured": measured}
    record |= dict(zip(("value", "low", "high"), nullable(numbers), strict=True))
    aim = name if goal.known is None else settings.column_named(goal_words(settings.goal)[1]) or ""
    known = "" if goal.known is None else f" its {aim} is {row[aim]}, and"
    is_chance = settings.loss == "logistic"
    seen = "not yet measured" if measured is None else f"measured as {_label(measured, is_chance)}"
    if is_chance:
        predicted = f"its chance of {name} is {chance_in_words(numbers[0])}"
    else:
        predicted = f"its {name} is predicted as {_with_sure(numbers, confidence)}"
    lines = [f"The best row so far is ID {record['id']}:{known} {predicted}, {seen}."]
    if goal.spec:
        chance = record["chance"] = row[settings.unused_name("chance")]
        lines.append(doubt_of_passing(chance) or f"Its chance of meeting {listed(settings.specs)} is {share(chance)}.")
    if len(steps := _progress(snapshot.required_model(), goal)) > 1:
        shown = steps if len(steps) <= _ROUNDS_SHOWN else [steps[0], "...", *steps[2 - _ROUNDS_SHOWN :]]
        lines.append(
            f"The best {aim} {'among rows that passed' if goal.spec else 'measured'}, order by order: {', '.join(shown)}."
        )
    if len(snapshot.ledger.having("labelled", "failed")) < settings.size:
        lines.append("A better row may still lie among those not yet tried.")
    return Finding(lines, {"best": record})


def _with_sure(estimate: Iterable[float], confidence: float, as_percent: bool = False) -> str:
    value, limits = with_limits(estimate, as_percent)
    return f"{value} ({percent(confidence)} sure: {limits})" if limits else value


def _label(measured: float | str, is_chance: bool) -> str:
    if is_chance and measured in (0, 1):
        return "yes" if measured else "no"
    return measured if isinstance(measured, str) else figure(measured)


def _progress(model: Model, goal: Search) -> list[str]:
    """The best value among the rows that passed, after each batch that has a label."""
    batches = model.sample.design.batches
    attained, ends = goal.attained_by(model), np.cumsum([batch.size for batch in batches])
    sides = model.target_sides(goal.target) * (goal.known is None)
    told = [end for end, batch in zip(ends, batches, strict=True) if model.has_label[end - batch.size : end].any()]
    best = [np.lexsort((goal.sign * sides[:end], attained[:end]))[-1] for end in told]
    return [
        ("", ">", "<")[int(sides[k])] + figure(goal.sign * attained[k]) if np.isfinite(attained[k]) else "none"
        for k in best
    ]


def _passing_rows(snapshot: Snapshot) -> Finding:
    model, pool = snapshot.required_model(), snapshot.profile.pool
    passing, failing = model.ranking(pool, len(pool)).sure_counts
    counts = {"pass": passing, "fail": failing, "doubt": len(pool) - passing - failing}
    line = (
        f"{counted(passing, 'row')} surely meet{'s' * (passing == 1)} {listed(snapshot.ledger.settings.specs)}, "
        f"{failing:,} surely {'does' if failing == 1 else 'do'} not, and "
        f"{counts['doubt']:,} {'is' if counts['doubt'] == 1 else 'are'} in doubt. "
        f"Surely means a chance of at least {percent(SURE)}."
    )
    return Finding([line], {"spec": counts})


def _total_lines(total: Total, confidence: float, is_chance: bool) -> list[str]:
    def told(estimate: Estimate, as_percent: bool = False) -> str:
        if estimate.low == estimate.high:
            return f"exactly {100 * estimate.value:.4g}%" if as_percent else f"exactly {estimate.value:,.12g}"
        return f"about {_with_sure(estimate, confidence, as_percent)}"

    if math.isnan(total.total.value):
        return [f"It is too early to give the total of {total.target}: it has too few labels."]
    whole, part = ("number of yes for", "share") if is_chance else ("total of", "mean")
    lines = [f"The {whole} {total.target} is {told(total.total)}, and its {part} {told(total.mean, is_chance)}."]
    if reason := total.total.reason:
        lines.append(f"It has no {lacking(total.total)}, so it may be far off: {CAUSES.get(reason, reason)}.")
    if total.misstatement:
        lines.append(f"The misstatement, which is book less total, is {told(total.misstatement)}. {UNSEEN_ERRORS}")
    return lines
