"""A plain fit: what a sample's labels say of each target. Goals read it, and the public `Model` extends it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Mask, Positions, WithGaps, frozen
from frugalfit.errors import InputError
from frugalfit.fitting.objective import Objective
from frugalfit.fitting.summary import Summary
from frugalfit.fitting.target import TargetFit, regions_of
from frugalfit.geometry import PoolProfile
from frugalfit.inference.extent import Extent
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.regions import FailureRegion, in_any
from frugalfit.inference.spec import Spec
from frugalfit.inference.totals import Estimator
from frugalfit.models.applying import map_rows, pool_like
from frugalfit.models.training import TrainingSet
from frugalfit.pool import Pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.missing import filled
from frugalfit.sampling.options import Options
from frugalfit.sampling.selection import Selection
from frugalfit.wording import counted, figure


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The labels of a selection, and a `TargetFit` for each target. It knows nothing of what the labels are for."""

    sample: Selection
    values: WithGaps
    """The labels as numbers. One that failed is NaN, and one that lay beyond a limit has that limit's value."""
    options: Options
    kind: str
    """What predicts: "linear", "flexible" or "regressor"."""
    targets: tuple[TargetFit, ...]
    dependent: list[list[int]]
    """The groups of features that determine each other in the pool, by their positions."""
    extent: Extent | None
    """Where the pool's rows lie. It is None in a model saved in format 1, which has no errors either."""
    target_names: tuple[str, ...] = ()
    """This is empty if the labels came without names."""
    sides: WithGaps | None = None
    """The censoring of `values`: -1 below the limit, 1 above it, and 0 for an exact label. It is None if all are exact."""
    awaited: Positions = field(default_factory=lambda: NO_ROWS)
    """The places in the sample of the pending rows, whose labels may still come."""
    objectives: tuple[Objective, ...] = ()
    """The second fits that a search has of the targets that it optimises."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", frozen(self.values, float))

    @property
    def has_label(self) -> Mask:
        """For each row of the sample, whether any target has a label."""
        return np.isfinite(self.values.reshape(len(self.values), -1)).sum(axis=1) > 0

    @property
    def is_incomplete(self) -> Mask:
        """For each row of the sample, whether it still lacks a target, where rows came with only some of theirs."""
        return np.isin(np.arange(len(self.values)), self.awaited if self.sample.design.by_target else NO_ROWS)

    @property
    def encoding(self) -> Encoding | None:
        """How the pool's named columns became numbers. It is None if the pool was an array."""
        return self.sample.origin.encoding if self.sample.origin else None

    @property
    def feature_names(self) -> list[str]:
        """The features' names: a column's own, `name=level` for a category, or `x0`, `x1`, ... for an array."""
        if self.options.features:
            return self.options.features.names
        return self.encoding.names if self.encoding else [f"x{j}" for j in range(self._width)]

    @property
    def dependent_features(self) -> list[list[str]]:
        """Groups of features that determine each other in the pool. Their coefficients mean nothing one at a time."""
        return [[self.feature_names[j] for j in group] for group in self.dependent]

    @property
    def regions(self) -> tuple[FailureRegion, ...]:
        """The regions of the pool in which rows fail or are excluded."""
        return regions_of(self.targets)

    def in_gap(self, X: Any) -> Mask:
        """For each row of X, say whether it lies in a region where rows fail or are excluded."""
        pool = self._pool(X)
        return map_rows(pool, [partial(in_any, self.regions)])[:, 0] if self.regions else np.zeros(len(pool), bool)

    def names_of_targets(self, names: str | Sequence[str] | None = None) -> list[str]:
        """Return a name for each target: the given `names`, or else the labels' own, or else y0, y1 and so on."""
        count = len(self.targets)
        if names is None:
            return list(self.target_names) or (["y"] if count == 1 else [f"y{k}" for k in range(count)])
        given = [names] if isinstance(names, str) else list(map(str, names))
        if len(given) != count or len(set(given)) != count:
            raise InputError(f"The model has {counted(count, 'target')}. Give each a name of its own, not {given!r}.")
        return given

    def target(self, position: int) -> TargetFit:
        """Return the fit of the target at this position, counted from 0."""
        if position >= len(self.targets):
            raise InputError(f"There is no target {position}: the labels have {len(self.targets)}, counted from 0.")
        return self.targets[position]

    def objective(self, target: int, sign: int) -> Objective | None:
        """Return the search's second fit of a target, if there is one for this direction."""
        return next((each for each in self.objectives if (each.target, each.sign) == (target, sign)), None)

    def seen_through(self, objective: Objective) -> "Fit":
        """Return the fit with an objective's squeezed labels and distribution in place of its target's own.

        The same object comes back each time, so that what has been worked out from it can be used again.
        """
        if objective not in self._seen_through:
            targets = list(self.targets)
            targets[objective.target] = objective.in_place_of(targets[objective.target])
            self._seen_through[objective] = replace(self, targets=tuple(targets))
        return self._seen_through[objective]

    def target_values(self, target: int) -> Floats:
        """Return one target's column of `values`."""
        return self.values.reshape(len(self.values), -1)[:, target]

    def target_sides(self, target: int) -> Floats:
        """For each row of the sample, return -1 if its label lies below a limit, 1 if above one, and otherwise 0."""
        count = len(self.values)
        return np.zeros(count) if self.sides is None else np.nan_to_num(self.sides.reshape(count, -1)[:, target])

    def target_labels(self, target: int) -> Floats:
        """Return one target's labels. A label that lay beyond a limit is replaced by what the model expects of it."""
        completed = self.target(target).completed
        return self.target_values(target) if completed is None else completed

    def label_as_told(self, target: int, place: int) -> float | str:
        """Return the label at one place in the sample: a number, or text such as "<0.5" if it lay beyond a limit."""
        value, side = float(self.target_values(target)[place]), int(self.target_sides(target)[place])
        return f"{'<' if side < 0 else '>'}{value:.15g}" if side else value

    def label_in_words(self, target: int, place: int) -> str:
        """Write the label at one place in the sample as it was told, such as "3.1", "<0.5" or "yes"."""
        value = self.target_values(target)[place]
        if self.options.loss.is_binary and value in (0, 1):
            return "yes" if value else "no"
        return ("", ">", "<")[int(self.target_sides(target)[place])] + figure(value)

    def target_summary(self, target: int, confidence: float) -> Summary:
        """Return one target's error and trend, with the sentences that explain them."""
        labels, loss = self.target_labels(target), self.options.loss
        return Summary(self.targets[target], labels, self.feature_names, loss, confidence, self.dependent_features)

    def training_set(self, profile: PoolProfile, target: int) -> TrainingSet:
        """Return the rows, labels and weights that one target was fitted on."""
        fit, told, sides = self.target(target), self.target_values(target), self.target_sides(target)
        training = TrainingSet.of(
            self.sample, profile, told, self.options.loss, fit.trend.link, fit.label_range, sides, target
        )
        return replace(training, labels=self.target_labels(target)[training.model_places], is_completed=True)

    def estimator(
        self, profile: PoolProfile, target: int, domains: Positions | None, confidence: float
    ) -> Estimator | None:
        """Return the survey estimator of one target's totals, or None if the target has no labels.

        `domains` numbers the part of the pool that each row belongs to. With None, the pool is one domain.
        """
        if np.isnan((own := self.target(target)).intercept):
            return None
        training = self.training_set(profile, target)
        # The flexible predictor gives narrower limits than the trend, so it assists a linear model's totals too.
        is_best = self.kind != "linear" or training.is_complete
        assisting = own.predictor_fit(training) if is_best else own.flexible_fit(training)
        return Estimator(training, assisting, own.uncertainty, own.regions, domains, confidence, own.error)

    def spec_chance(self, spec: Spec, marginals: Marginals) -> Floats:
        """Return each row's chance of meeting one spec, from those rows' distribution for its target."""
        error, labels = self.target(spec.target).error, self.target_labels(spec.target)
        if error and error.spread and not math.isnan(error.value):
            return marginals.chance(*spec.limits, spec.strict)
        # Labels that are too few, or all equal, say nothing of any one row. This is Laplace's rule of succession.
        return np.full(len(marginals.mean), (spec.is_met(labels).sum() + 1) / (np.isfinite(labels).sum() + 2))

    def pass_chance(self, specs: Sequence[Spec], rows: Block) -> Floats:
        """For each encoded row, return the chance that it meets every spec."""
        return np.ones(rows.shape[0]) * self.chance_of_all(specs, lambda k: self.target(k).distribution.labels(rows))

    def chance_of_all(self, specs: Sequence[Spec], labels_of: Callable[[int], Marginals]) -> Floats | float:
        """Return some rows' chances of meeting every spec, or 1 if there is none. Targets' errors count as independent.

        `labels_of` gives those rows' distribution for any target.
        """
        return math.prod(self.spec_chance(spec, labels_of(spec.target)) for spec in specs)

    @cached_property
    def _seen_through(self) -> dict[Objective, "Fit"]:
        return {}

    def _pool(self, X: Any) -> Pool:
        assert self.sample.origin is not None
        return filled(pool_like(X, self.encoding, self._width), self.sample.origin.placeholders)

    @property
    def _width(self) -> int:
        assert self.sample.origin is not None
        return self.sample.origin.shape[1]
