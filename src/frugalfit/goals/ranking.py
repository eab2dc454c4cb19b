"""Putting a pool's rows in order, from what a fit believes of each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.fitting import Fit
from frugalfit.inference.spec import SURE, Spec
from frugalfit.models.applying import map_rows
from frugalfit.models.predictor import Prediction
from frugalfit.pool import Pool

# One reading cannot tell noise from detail that is its row's own. So what the model leaves is taken to be half of each.
_OWN_SHARE = 0.5


@dataclass(frozen=True)
class Ranking:
    """Rows of a pool, best first."""

    positions: Positions
    chances: Floats
    """Each of those rows' chance of meeting the specs. It is 1 if there are none."""


@dataclass(frozen=True)
class PoolPosterior:
    """What a fit believes of every row of a pool. A row that was measured is judged by its own label too."""

    fit: Fit
    pool: Pool
    is_own_pool: bool
    """Whether this is the pool that the fit's rows came from. In any other, no row has been measured."""

    def values(self, target: int) -> Floats:
        """Return the expected value of one target in each row."""
        values = map_rows(self.pool, [self.fit.target(target).predictor.mean])[:, 0]
        if self.is_own_pool:
            values[self.fit.sample.indices] = self._measured(target).mean
        return values

    def pass_chances(self, specs: Sequence[Spec]) -> Floats:
        """Return each row's chance of meeting all of the specs."""
        if not specs:
            return np.ones(len(self.pool))
        chances = map_rows(self.pool, [partial(self.fit.pass_chance, specs)])[:, 0]
        if self.is_own_pool:
            own = [self.fit.spec_chance(spec, self._measured(spec.target)) for spec in specs]
            chances[self.fit.sample.indices] = np.prod(own, axis=0)
        return chances

    def ranked(self, utility: Floats, chances: Floats, targets: Collection[int], count: int) -> Ranking:
        """Return the first `count` rows. Those that surely pass lead, by their utility, and the rest follow by chance."""
        order = np.lexsort((-utility, np.where(chances >= SURE, -1, -chances), self._is_unknown(targets)))[:count]
        return Ranking(order, chances[order])

    def _is_unknown(self, targets: Collection[int]) -> Mask:
        """Nothing is known of a row that gave no label, or that lies where rows give none."""
        fit, is_unknown = self.fit, self.fit.in_gap(self.pool)
        if self.is_own_pool:
            is_unknown[fit.sample.indices] = np.any([np.isnan(fit.target_labels(k)) for k in targets], axis=0)
            is_unknown[fit.sample.indices[fit.awaited]] = False
        return is_unknown

    def _measured(self, target: int) -> Prediction:
        """Return the true value of each row of the sample, given its own label too."""
        labels = self.fit.target_labels(target)
        found = self.fit.target(target).predictor.predict(self.pool.take(self.fit.sample.indices))
        if self.fit.options.loss.is_binary:
            return found
        is_known = np.isfinite(labels)
        return Prediction(
            np.where(is_known, found.mean + _OWN_SHARE * (labels - found.mean), found.mean),
            found.spread * np.where(is_known, np.sqrt(_OWN_SHARE * (1 - _OWN_SHARE)), 1),
        )
