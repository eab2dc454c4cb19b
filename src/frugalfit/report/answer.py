"""What the page leads with: the answer to the goal."""

from functools import partial

import numpy as np

from frugalfit import campaign
from frugalfit.arrays import Block, Positions
from frugalfit.campaign.stating import chance_in_words, with_limits
from frugalfit.campaign.totals import UNSEEN_ERRORS
from frugalfit.fitting.effects import Effects, Input
from frugalfit.goals import Audit, Boundary, Search, Spec, Total
from frugalfit.inference.spec import SURE
from frugalfit.plots.search import draw_map, plot_search
from frugalfit.records import Record
from frugalfit.report.pictures import picture
from frugalfit.report.sections import as_measured
from frugalfit.report.subject import Subject
from frugalfit.tables.goal_text import goal_words
from frugalfit.wording import figure, listed, share

_ROWS, _MOST_SETTINGS = 10, 8


def answer_of(subject: Subject, totals: list[campaign.Total]) -> Record | None:
    """None with no goal, or before the labels say anything of it. `totals` are those of the whole pool."""
    goal, names = subject.goal, subject.settings.targets
    if isinstance(goal, Total):
        book = goal.book.sum() if isinstance(goal, Audit) else None
        return {"template": "total.html", "totals": totals, "book": book, "unseen": UNSEEN_ERRORS}
    if isinstance(goal, Search | Boundary):
        is_ready = all(subject.status.targets[names[k]].summary.has_error for k in goal.targets)
        return _best_rows(subject, goal) if is_ready else None
    return None


def _best_rows(subject: Subject, goal: Search | Boundary) -> Record:
    model, names, pool = subject.fitted, subject.settings.targets, subject.profile.pool
    search, specs = goal if isinstance(goal, Search) else None, goal.spec
    main = search.target if search and search.known is None else specs[0].target
    ranking, effects = model.ranking(pool, len(pool)), subject.effects(main)
    best, chances = ranking.positions[:_ROWS], ranking.chances
    rows, known = subject.profile.rows(best), None if search is None else search.known
    objective = names[main] if search is None or known is None else _known_name(subject, effects, search)
    columns = [] if known is None else [(objective, [figure(value) for value in known[best]])]
    columns += [("chance to pass", [chance_in_words(chance) for chance in chances[:_ROWS]])] if specs else []
    own = {k: _target_columns(subject, k, best, rows) for k in sorted(goal.targets, key=lambda k: (k != main, k))}
    columns += [column for each in own.values() for column in each if set(column[1]) != {"-"}]
    parts = [part for part, _ in effects.importances if not part.is_block and part.name != objective]
    settings = [(part.name, _written(part, rows)) for part in parts[:_MOST_SETTINGS]]
    through = effects.slice_through(best[0], specs)
    return {
        "template": "best.html",
        "superlative": search and ("highest" if search.sign > 0 else "lowest"),
        "objective": objective,
        "is_known": known is not None,
        "spec": listed([_in_words(spec, names[spec.target]) for spec in specs]),
        "is_sure": chances[0] >= SURE,
        "chance": chances[0],
        "sure": SURE,
        "passing": ranking.sure_counts[0],
        "failing": ranking.sure_counts[1],
        "ids": subject.ids_of(best),
        "main": {"name": names[main], "cells": [cells[0] for _, cells in own[main]]},
        "columns": columns,
        "settings": settings,
        "has_more_settings": len(parts) > len(settings),
        "progress": search and picture(partial(plot_search, model, name=objective)),
        "map": through and picture(partial(draw_map, through, name=names[main])),
    }


def _target_columns(subject: Subject, k: int, best: Positions, rows: Block) -> list[tuple[str, list[str]]]:
    model, name, confidence = subject.fitted, subject.settings.targets[k], subject.status.confidence
    fit, is_chance = model.targets[k], model.options.loss.is_binary
    places = {row: place for place, row in enumerate(model.sample.indices.tolist())}
    measured = ("measured", [as_measured(model, k, places[row]) if row in places else "-" for row in best.tolist()])
    if is_chance:
        return [
            (f"chance of {name}", [chance_in_words(mean) for mean in fit.predictor.mean(rows)]),
            ("", ["-"] * len(best)),
            measured,
        ]
    found = [with_limits(each) for each in np.c_[fit.predictor.mean(rows), fit.prediction_intervals(rows, confidence)]]
    limits = [each[1] or "-" for each in found]
    return [(f"predicted {name}", [each[0] for each in found]), (f"{share(confidence)} sure", limits), measured]


def _known_name(subject: Subject, effects: Effects, goal: Search) -> str:
    """Outside a campaign a goal keeps the values to optimise, and not the name of any column that they came from."""
    if stated := subject.settings.column_named(goal_words(subject.settings.goal)[1]):
        return stated
    assert goal.known is not None
    positions = effects.model.sample.indices
    rows, numbers = effects.profile.rows(positions), [part for part in effects.inputs if part.kind == "number"]
    return next((part.name for part in numbers if np.allclose(part.read(rows), goal.known[positions], atol=0)), "value")


def _written(part: Input, rows: Block) -> list[str]:
    values = part.read(rows)
    if part.kind == "category":
        return [part.levels[int(value)] for value in values]
    if part.kind == "date":
        return [str(np.datetime64(int(value // 1), "D")) for value in values]
    return [f"{value:.6g}" for value in values]


def _in_words(spec: Spec, name: str) -> str:
    low, high = spec.limits
    if spec.low is None or spec.high is None:
        return f"{name} at most {high:g}" if spec.low is None else f"{name} at least {low:g}"
    return f"{name} from {low:g} to {high:g}"
