"""Whether a search is worth another order: the chance that an untried row beats the best so far."""

from collections.abc import Callable

import numpy as np

from frugalfit.arrays import Block, Floats, Mask
from frugalfit.fronts import command
from frugalfit.goals.answer import Question
from frugalfit.goals.repeats import setting_keys
from frugalfit.inference.spec import SURE
from frugalfit.inference.stating import chance_in_words
from frugalfit.models.applying import map_rows
from frugalfit.notices import Notice

USED_UP = "used_up"
"""The code of the notice that a search of a list may as well stop."""

ChanceToBeat = Callable[[Block | None, Floats | None], Floats]
"""From encoded rows, or None for the pool's, and their known values, if any, to each one's chance to beat the best."""


def outlook(
    question: Question, chance_of: ChanceToBeat, known: Floats | None, name: str, best: int | None
) -> tuple[float, str | Notice]:
    """Return the chance of the most promising row that could be ordered, and what to tell the user of it.

    If a known column is optimised, `known` has its value for each row of the pool, and `name` is its name.
    `best` is the position of the row to beat, if any has passed. Within ranges, settings near that row count too.
    """
    chances, settings_near = chance_of(None, known)[_is_open(question)], question.profile.settings_near
    if settings_near and best is not None and (nearby := settings_near(best)):
        rows, columns = nearby
        chances = np.r_[chances, chance_of(rows, None if known is None else columns[name])]
    chance = float(chances.max(initial=0))
    remedy = f"Stop here, or use the command {command('add')} to bring in rows with other settings."
    if not len(chances):
        return chance, Notice(USED_UP, f"The list is used up: no setting is left to try. {remedy}")
    # The sum of the chances bounds the chance that any row is better, however their errors go together.
    if not question.profile.scaled_by and chance <= 1 - SURE and chances.sum() < 0.5:
        return chance, Notice(USED_UP, f"The list looks used up: probably no untried row is better. {remedy}")
    aim = "meets the spec" if best is None else "beats the best so far"
    return chance, f"If you order more, the chance that the most promising new row {aim} is {chance_in_words(chance)}."


def _is_open(question: Question) -> Mask:
    """Mark the rows that could be ordered, and whose settings have not given a result or failed yet."""
    fit, pool = question.fit, question.profile.pool
    keys = map_rows(pool, [setting_keys])[:, 0]
    is_open = ~np.isin(keys, keys[np.delete(fit.sample.indices, fit.awaited)]) & ~fit.in_gap(pool)
    is_open[question.barred] = False
    return is_open
