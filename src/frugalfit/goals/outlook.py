"""Whether a search is worth another order: the chance that an untried row beats the best so far."""

from collections.abc import Callable

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, dense
from frugalfit.fronts import command
from frugalfit.goals.answer import Question
from frugalfit.goals.repeats import setting_keys
from frugalfit.inference.spec import SURE
from frugalfit.inference.stating import chance_in_words
from frugalfit.models.applying import map_rows
from frugalfit.notices import Notice

# Within ranges, settings are tried that lie this share of the way from the best row towards each row of the pool.
_STEP = 0.1

ChanceToBeat = Callable[[Block, Floats], Floats]
"""From encoded rows and their known values, to each row's chance of beating the best so far."""


def outlook(question: Question, chance_of: ChanceToBeat, known: Floats, best: int | None) -> tuple[float, str | Notice]:
    """Return the chance of the most promising row that could be ordered, and what to tell the user of it.

    `known` has a value for each row of the pool, and `best` is the position of the row to beat, if any has passed.
    """
    pool, is_open = question.profile.pool, _is_open(question)
    near = pool.take(np.array([best])) if question.profile.scaled_by and best is not None else None

    def of_block(rows: Block, start: int) -> Floats:
        own = known[start : start + rows.shape[0]]
        if near is None:
            return chance_of(rows, own)
        # Ranges, mixtures and rules hold between any two rows that keep to them. A category cannot move part of the way.
        moves = np.ones(rows.shape[1], bool)
        for column, span in zip(pool.encoding.columns, pool.encoding.spans, strict=True) if pool.encoding else ():
            moves[span] = column.kind != "category"
        nearby = dense(near) + _STEP * moves * (dense(rows) - dense(near))
        return np.maximum(chance_of(rows, own), chance_of(nearby, known[best] + _STEP * (own - known[best])))

    chances = np.concatenate(list(pool.map(of_block)))[is_open]
    chance = float(chances.max(initial=0))
    remedy = f"Stop here, or bring in rows with other settings with {command('add')}."
    if not is_open.any():
        return chance, Notice("used_up", f"The list is used up: no setting is left to try. {remedy}")
    # The sum of the chances bounds the chance that any row is better, however their errors go together.
    if not question.profile.scaled_by and chance <= 1 - SURE and chances.sum() < 0.5:
        return chance, Notice("used_up", f"The list looks used up: probably no untried row is better. {remedy}")
    aim = "meets the spec" if best is None else "beats the best so far"
    return chance, f"If you order more, the chance that the most promising new row {aim} is {chance_in_words(chance)}."


def _is_open(question: Question) -> Mask:
    """Mark the rows that could be ordered, and whose settings have not given a result or failed yet."""
    fit, pool = question.fit, question.profile.pool
    keys = map_rows(pool, [setting_keys])[:, 0]
    is_open = ~np.isin(keys, keys[np.delete(fit.sample.indices, fit.awaited)]) & ~fit.in_gap(pool)
    is_open[question.barred] = False
    return is_open
