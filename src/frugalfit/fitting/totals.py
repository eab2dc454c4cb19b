"""A model's answers about the pool as a whole: totals, means, quantiles and shares."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import check_row_order
from frugalfit.arguments import as_part, check_probability, distinct_groups
from frugalfit.arrays import Positions
from frugalfit.errors import InputError
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Audit, Spec
from frugalfit.goals.spec import as_specs, resolved_specs
from frugalfit.inference.audit import audited_totals
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.shares import quantile, share_within
from frugalfit.inference.totals import Estimator
from frugalfit.inference.uncertainty import Reason
from frugalfit.pool import Pool
from frugalfit.sampling.profiles import pool_for, profile_for
from frugalfit.threads import serial_blas

if TYPE_CHECKING:
    from frugalfit.fitting.model import Model

_UNKNOWN = Estimate(np.nan, -np.inf, np.inf, Reason.TOO_FEW)


class PoolTotals:
    """A part of `Model`."""

    @property
    def _model(self) -> "Model":
        return cast("Model", self)

    def total(self, X: Any, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """The sum of the labels over the pool X, or over its rows where the Boolean mask `where` is true.

        It is exact once those rows all have labels. If the labels are no fair sample, its limits are infinite.
        """
        check_row_order(X, where=where)
        pool = pool_for(self._model.sample, X)
        return self._totals(pool, as_part(where, len(pool)), confidence)[0]

    def mean(self, X: Any, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """`total`, over the number of rows."""
        check_row_order(X, where=where)
        pool = pool_for(self._model.sample, X)
        part = as_part(where, len(pool))
        return self._totals(pool, part, confidence)[0].over(len(pool) if part is None else int((part == 0).sum()))

    def totals_by(self, X: Any, groups: ArrayLike, confidence: float = 0.9) -> dict[Any, Estimate]:
        """`total` for each distinct value in `groups`, which has one for each row of X, in a single pass."""
        check_row_order(X, groups=groups)
        pool = pool_for(self._model.sample, X)
        names, domains = distinct_groups(groups, len(pool))
        return dict(zip(names.tolist(), self._totals(pool, domains, confidence), strict=True))

    @serial_blas
    def quantile(self, X: Any, q: float, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """The least label that a share q of the pool X, or of its rows `where`, does not exceed. 0.5 is the median."""
        level, estimators = check_probability("q", q), self._estimators(X, where, confidence)
        return self._model._estimate(
            [quantile(each, level) if each else _UNKNOWN for each in map(estimators, range(len(self._model.targets)))]
        )

    @serial_blas
    def share(self, X: Any, spec: Spec, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """The share of the pool X, or of its rows `where`, whose labels meet the spec."""
        specs = resolved_specs(as_specs(spec), self._model.target_names)
        if len(specs) != 1:
            raise InputError("share takes limits on one target. Ask for each target's share by itself.")
        estimator = self._estimators(X, where, confidence)(specs[0].target)
        return share_within(estimator, *specs[0].limits) if estimator else _UNKNOWN

    @serial_blas
    def _totals(self, pool: Pool, domains: Positions | None, confidence: float) -> list[Estimate]:
        profile = profile_for(self._model.sample, pool, self._model.options)
        found = [self.target_totals(profile, k, domains, confidence) for k in range(len(self._model.targets))]
        return [self._model._estimate(list(part)) for part in zip(*found, strict=True)]

    def target_totals(
        self, profile: PoolProfile, target: int, domains: Positions | None, confidence: float
    ) -> list[Estimate]:
        if not (estimator := self._estimator(profile, domains, confidence, target)):
            return [_UNKNOWN] * (1 if domains is None else domains.max() + 1)
        goal = self._model.sample.goal
        return audited_totals(estimator, goal.book) if isinstance(goal, Audit) and not target else estimator.totals()

    def _estimators(self, X: Any, where: ArrayLike | None, confidence: float) -> Callable[[int], Estimator | None]:
        check_row_order(X, where=where)
        profile = profile_for(self._model.sample, pool_for(self._model.sample, X), self._model.options)
        return partial(self._estimator, profile, as_part(where, len(profile.pool)), confidence)

    def _estimator(
        self, profile: PoolProfile, domains: Positions | None, confidence: float, k: int
    ) -> Estimator | None:
        """None for a target with no labels."""
        confidence, target = check_probability("confidence", confidence), self._model.target(k)
        if np.isnan(target.intercept):
            return None
        training = self._model.training_set(profile, k)
        # The flexible predictor gives narrower limits than the trend.
        is_best = self._model.kind != "linear" or training.is_complete
        fit = target.predictor_fit(training) if is_best else target.flexible_fit(training)
        return Estimator(training, fit, target.uncertainty, target.regions, domains, confidence)
