"""Putting a pool's rows in order, from what a fit believes of each."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Mask, Positions, frozen
from frugalfit.fitting import Fit
from frugalfit.inference.distribution import PredictiveDistribution
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.spec import SURE, Spec
from frugalfit.models.applying import map_rows
from frugalfit.models.predictor import Prediction, Predictor
from frugalfit.pool import Pool

_PASSES: WeakKeyDictionary[Pool, WeakKeyDictionary[Any, Any]] = WeakKeyDictionary()


def passes_over(pool: Pool) -> WeakKeyDictionary[Any, Any]:
    """Return the results of earlier passes over a pool, each under the fit or the distribution that it came from.

    A pass is most of what an answer or a round costs, and several of their steps need the same one. A result is
    dropped as soon as its pool or its source is.
    """
    return _PASSES.setdefault(pool, WeakKeyDictionary())


def pool_prediction(distribution: PredictiveDistribution, pool: Pool) -> Prediction:
    """Predict every row of a pool, or return the prediction that was made before."""
    if distribution not in (kept := passes_over(pool)):
        found = map_rows(pool, [partial(_mean_and_spread, distribution.predictor)])
        kept[distribution] = Prediction(*frozen(found[..., 0].T, float))
    return kept[distribution]


def _mean_and_spread(predictor: Predictor, rows: Block) -> Floats:
    found = predictor.predict(rows)
    return np.c_[found.mean, found.spread]


@dataclass(frozen=True)
class Ranking:
    """Rows of a pool, best first."""

    positions: Positions
    chances: Floats
    """Each of those rows' chance of meeting the specs. It is 1 if there are none."""


@dataclass(frozen=True)
class PoolPosterior:
    """What a fit believes of every row of a pool.

    For a row that has no label, that is the distribution of the label that it would get. For a row that has one, it is
    the distribution of the row's true value, given that label too.
    """

    fit: Fit
    pool: Pool
    is_own_pool: bool
    """Whether this is the pool that the fit's rows came from. In any other, no row has been measured."""
    barred: Positions = field(default_factory=lambda: NO_ROWS)
    """Rows that are never to be recommended."""
    _measured: dict[int, Marginals] = field(default_factory=dict, init=False, repr=False)

    def distribution(self, target: int) -> PredictiveDistribution:
        """Return the distribution by which one target's rows are judged."""
        return self.fit.target(target).distribution

    def measured(self, target: int) -> Marginals:
        """Return the true value of each row of the sample, given its own label too. The pool must be the fit's own."""
        if target not in self._measured:
            self._measured[target] = self.fit.target(target).measured(self.sample_rows, self.fit.target_labels(target))
        return self._measured[target]

    @cached_property
    def sample_rows(self) -> Block:
        return self.pool.take(self.fit.sample.indices)

    def labels(self, target: int, rows: Block | None = None) -> Marginals:
        """Return the distribution of a new measurement of these encoded rows, or else of each row of the pool."""
        distribution = self.distribution(target)
        if rows is None:
            return distribution.calibration.labels(pool_prediction(distribution, self.pool))
        return distribution.labels(rows)

    def read(self, target: int, reading: Callable[[Marginals], Floats], positions: Positions | None = None) -> Floats:
        """Return what `reading` makes of each row's distribution, for the rows at `positions` or else for all."""
        found = reading(self.labels(target, None if positions is None else self.pool.take(positions))).copy()
        return self._with_own_labels(found, target, reading, positions)

    def values(self, target: int) -> Floats:
        """Return the expected value of one target in each row. A pass for means alone is quicker than one for `labels`."""
        if (distribution := self.distribution(target)) in passes_over(self.pool):
            means = pool_prediction(distribution, self.pool).mean.copy()
        else:
            means = map_rows(self.pool, [distribution.predictor.mean])[:, 0]
        return self._with_own_labels(means, target, lambda own: own.mean, None)

    def estimates(self, target: int, positions: Positions, confidence: float) -> Floats:
        """Return the expected value, the low limit and the high limit of some rows, with shape (rows, 3).

        They are NaN for a target that has no labels.
        """
        if np.isnan(self.fit.target_values(target)).all():
            return np.full((len(positions), 3), np.nan)
        return self.read(target, lambda own: np.c_[own.mean, own.interval(confidence)], positions)

    def pass_chances(self, specs: Sequence[Spec]) -> Floats:
        """Return each row's chance of meeting all of the specs."""
        chances = (self.read(spec.target, partial(self.fit.spec_chance, spec)) for spec in specs)
        return np.prod([np.ones(len(self.pool)), *chances], axis=0)

    def ranked(self, utility: Floats, chances: Floats, targets: Collection[int], count: int) -> Ranking:
        """Return the first `count` rows. Those that surely pass lead, by their utility, and the rest follow by chance."""
        order = np.lexsort((-utility, np.where(chances >= SURE, -1, -chances), self._is_unknown(targets)))
        # If every row is barred, none is left out, since an answer needs a row to speak of.
        order = (order[~np.isin(order, self.barred)] if len(self.barred) < len(order) else order)[:count]
        return Ranking(order, chances[order])

    def is_recommendable(self, targets: Collection[int]) -> Mask:
        """Mark the rows that are not barred, and that have given or would surely give a label for each of the targets."""
        return ~self._is_unknown(targets) & ~np.isin(np.arange(len(self.pool)), self.barred)

    def _with_own_labels(
        self, found: Floats, target: int, reading: Callable[[Marginals], Floats], positions: Positions | None
    ) -> Floats:
        """Replace what was `found` for each labelled row by the same reading of its measured value."""
        if self.is_own_pool and len(labelled := np.flatnonzero(np.isfinite(self.fit.target_labels(target)))):
            places, own = self.fit.sample.indices[labelled], labelled
            if positions is not None:
                _, places, shared = np.intersect1d(positions, places, return_indices=True)
                own = labelled[shared]
            found[places] = reading(self.measured(target))[own]
        return found

    def _is_unknown(self, targets: Collection[int]) -> Mask:
        """Mark the rows that gave no label, and the untried ones that lie too near a failing region to be sure of one."""
        fit, is_unknown = self.fit, np.zeros(len(self.pool), bool)
        for region in fit.regions:
            is_unknown |= map_rows(self.pool, [region.chance.mean])[:, 0] > 1 - SURE
        if self.is_own_pool:
            is_unknown[fit.sample.indices] = np.any([np.isnan(fit.target_labels(k)) for k in targets], axis=0)
            is_unknown[fit.sample.indices[fit.awaited]] = False
        return is_unknown
