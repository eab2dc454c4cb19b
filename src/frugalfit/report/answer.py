"""What the page leads with: the goal's answer, with its rows as tables and its charts as pictures."""

from functools import partial

import numpy as np

from frugalfit.arrays import Block
from frugalfit.fitting.inputs import Input
from frugalfit.goals.answer import Chart, RowTable
from frugalfit.inference.spec import SURE
from frugalfit.inference.stating import chance_in_words, with_limits
from frugalfit.plots.search import draw_chart, draw_map
from frugalfit.records import Record
from frugalfit.report.pictures import picture
from frugalfit.report.subject import Subject
from frugalfit.wording import figure, share

_MOST_SETTINGS = 8


def answer_of(subject: Subject) -> Record | None:
    """Lay out the answer for the template. There is none without a goal, or before the labels say anything of it."""
    answer = subject.status.answer
    if not answer.sentences or (answer.rows and answer.is_too_early):
        return None

    def drawn(chart: Chart) -> tuple[str, str]:
        return picture(partial(draw_chart, chart)), chart.caption

    return {
        "sentences": answer.sentences,
        "notices": answer.notices,
        "table": answer.rows and _table(subject, answer.rows),
        "leading_charts": [drawn(chart) for chart in answer.charts if chart.is_leading],
        "charts": [drawn(chart) for chart in answer.charts if not chart.is_leading],
    }


def _table(subject: Subject, table: RowTable) -> Record:
    """Lay out the goal's rows with their most important settings, and a map of the predictions around the first."""
    best, main = table.ranking.positions, table.targets[0]
    rows, effects = subject.profile.rows(best), subject.effects(main)
    roles = [("role", list(table.roles))] if table.roles else []
    columns = [*roles, *((name, [figure(value) for value in values]) for name, values in table.known.items())]
    if table.specs:
        columns.append(("chance to pass", [chance_in_words(chance) for chance in table.ranking.chances]))
    for k in table.targets:
        columns += [column for column in _target_columns(subject, k, table) if set(column[1]) != {"-"}]
    ranked = [effect.input for effect in subject.indices(main).ranked]
    parts = [part for part in ranked if not part.is_block and part.name not in table.known]
    through = effects.slice_through(best[0], ranked, tuple(table.specs))
    return {
        "title": table.title,
        "ids": subject.ids_of(best),
        "columns": columns,
        "settings": parts and [*roles, *((part.name, _written(part, rows)) for part in parts[:_MOST_SETTINGS])],
        "has_more_settings": len(parts) > _MOST_SETTINGS,
        "map": through and picture(partial(draw_map, through, name=subject.settings.targets[main])),
        "sure": SURE if table.specs else None,
    }


def _target_columns(subject: Subject, k: int, table: RowTable) -> list[tuple[str, list[str]]]:
    """Return the headings and the cells of target k's prediction, limits and measured value."""
    model, name, confidence = subject.fitted, subject.settings.targets[k], subject.status.confidence
    best, estimates = table.ranking.positions, table.estimates[k]
    places = {row: place for place, row in enumerate(model.sample.indices.tolist())}
    measured = ("measured", [model.label_in_words(k, places[row]) if row in places else "-" for row in best.tolist()])
    if model.options.loss.is_binary:
        return [(f"chance of {name}", [chance_in_words(mean) for mean in estimates[:, 0]]), measured]
    found = [with_limits(each) for each in estimates]
    limits = [each[1] or "-" for each in found]
    return [(f"predicted {name}", [each[0] for each in found]), (f"{share(confidence)} sure", limits), measured]


def _written(part: Input, rows: Block) -> list[str]:
    """Write one input's value for each row as text: a level, a date or a number."""
    values = part.read(rows)
    if part.kind == "category":
        return [part.levels[int(value)] for value in values]
    if part.kind == "date":
        return [str(np.datetime64(int(value // 1), "D")) for value in values]
    return [f"{value:.6g}" for value in values]
