"""The answer to a search: the pool's rows, best first."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions
from frugalfit.fitting import Fit
from frugalfit.goals.boundary import Boundary
from frugalfit.goals.search import Search
from frugalfit.inference.spec import SURE
from frugalfit.models.applying import map_rows
from frugalfit.models.predictor import Prediction
from frugalfit.pool import Pool

# One reading cannot tell noise from detail that is its row's own. So what the model leaves is taken to be half of each.
_OWN_SHARE = 0.5


@dataclass(frozen=True)
class Ranking:
    positions: Positions
    chances: Floats
    """Of meeting the specs, for each of those."""

    @property
    def sure_counts(self) -> tuple[int, int]:
        """How many of the rows surely pass, and how many surely fail."""
        return int(np.sum(self.chances >= SURE)), int(np.sum(self.chances <= 1 - SURE))

    @classmethod
    def of(cls, model: Fit, pool: Pool, goal: Search | Boundary, count: int, is_own_pool: bool) -> "Ranking":
        """Only in the pool that the model was fitted on are some rows measured."""
        specs, measured = goal.spec, model.sample.indices if is_own_pool else NO_ROWS
        chances = map_rows(pool, [partial(model.pass_chance, specs)])[:, 0] if specs else np.ones(len(pool))
        rows = pool.take(measured) if is_own_pool else None
        beliefs = {k: _given_label(model, k, rows) for k in goal.targets if is_own_pool}
        if specs and is_own_pool:
            chances[measured] = np.prod([model.spec_chance(spec, beliefs[spec.target]) for spec in specs], axis=0)
        if not isinstance(goal, Search):
            values = chances
        elif goal.known is not None:
            values = goal.sign * goal.known
        else:
            values = goal.sign * map_rows(pool, [model.target(goal.target).predictor.mean])[:, 0]
            if is_own_pool:
                values[measured] = goal.sign * beliefs[goal.target].mean
        # Nothing is known of a row that gave no label, or that lies where rows give none.
        is_void = model.in_gap(pool)
        if is_own_pool:
            is_void[measured] = np.any([np.isnan(model.target_labels(k)) for k in goal.targets], axis=0)
            is_void[measured[model.awaited]] = False
        order = np.lexsort((-values, np.where(chances >= SURE, -1, -chances), is_void))[:count]
        return cls(order, chances[order])


def _given_label(model: Fit, target: int, rows: Block) -> Prediction:
    """The true value of each row of the sample, given its own label too."""
    labels, found = model.target_labels(target), model.target(target).predictor.predict(rows)
    if model.options.loss.is_binary:
        return found
    is_known = np.isfinite(labels)
    return Prediction(
        np.where(is_known, found.mean + _OWN_SHARE * (labels - found.mean), found.mean),
        found.spread * np.where(is_known, np.sqrt(_OWN_SHARE * (1 - _OWN_SHARE)), 1),
    )
