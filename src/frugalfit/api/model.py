"""The public `Model`: a fit, with the questions that users can ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from frugalfit.alignment import check_row_order
from frugalfit.api.frames import coefficient_frame, prediction_frame
from frugalfit.api.sample import Sample
from frugalfit.arguments import as_part, check_count, check_epsilon, check_probability, distinct_groups
from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions
from frugalfit.errors import InputError
from frugalfit.fitting import Fit
from frugalfit.fitting.integrity import check_whole
from frugalfit.fitting.overview import Overview
from frugalfit.geometry import PoolProfile
from frugalfit.goals import Predict, Spec, Stop, as_goal
from frugalfit.goals.goal import UNKNOWN
from frugalfit.goals.known_specs import breaks_known_specs, none_meets, split_known_specs
from frugalfit.goals.passing import PassingShare
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.goals.share import is_aimed_at
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.extent import Extent
from frugalfit.inference.shares import quantile, share_within
from frugalfit.inference.spec import SURE, as_specs, resolved_specs
from frugalfit.inference.uncertainty import Reason
from frugalfit.losses import Link
from frugalfit.models.applying import map_rows
from frugalfit.models.labels import with_censoring
from frugalfit.notices import Notice
from frugalfit.pool import Pool, as_pool
from frugalfit.records import PathLike, Record, from_record, load_record, save_record
from frugalfit.sampling.profiles import is_pool_of, pool_for, profile_for
from frugalfit.threads import serial_blas

if TYPE_CHECKING:
    from frugalfit.fitting.inputs import Population

_NOTEBOOK_FEATURES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Model(Fit):
    """What a sample's labels say of the pool: predictions, totals and a trend. Make one with `fit` or `learn`.

    `coef`, `intercept`, `intervals` and `excess_bound` describe the trend, link(X @ coef + intercept), whichever
    `model=` makes the predictions. With several targets, each result gains a first axis with one entry for each.
    A result for each row of X gains it as its second axis.

    Attributes:
        sample: The rows that were asked for.
        values: Their labels as numbers: NaN for any that failed, and the limit for any that lay beyond one.
        kind: What `predict` uses: "linear", "flexible" or "regressor".
        stop_reason: Why `learn` stopped. None for a model from `fit`.
    """

    sample: Sample
    stop_reason: Stop | None = None

    @classmethod
    def of(cls, fit: Fit) -> "Model":
        """Make the model from a plain fit of a `Sample`, once the sample's goal has reviewed its outliers."""
        assert isinstance(fit.sample, Sample)
        fit = fit.sample.goal.screened(fit) if fit.sample.goal else fit
        return cls(**{each.name: getattr(fit, each.name) for each in fields(Fit)})

    @property
    def pool(self) -> Any:
        """If `learn` was given a space, a polars frame of the rows that it gave. Pass it to `best` as X."""
        return self.sample.pool

    @property
    def labels(self) -> Any:
        """The labels as they were told. If any lay beyond a limit, it is text such as "<0.5" among the numbers."""
        return with_censoring(self.values, self.sides)

    @property
    def coef(self) -> Floats:
        """One coefficient for each of `feature_names`, in the columns' own units."""
        return self._each([target.coef for target in self.targets])

    @property
    def intercept(self) -> Any:
        """The constant term, which is 0 if the model has none."""
        return self._each([target.intercept for target in self.targets])

    @property
    def link(self) -> Any:
        """The link, which is the function f in f(X @ coef + intercept). Several targets with `link="auto"` have a list
        of them.
        """
        links = [target.trend.link for target in self.targets]
        return links if len({repr(link) for link in links}) > 1 else links[0]

    @property
    def p(self) -> float:
        """The power in the loss, which is the sum of |residual|^p."""
        return self.options.p

    @property
    def penalty(self) -> Any:
        """The eps of the penalty, as given or as chosen."""
        return self._each([target.penalty for target in self.targets])

    @property
    def converged(self) -> bool:
        """Whether every solver reached its tolerance. One that did not has also given a `ConvergenceWarning`."""
        return all(target.converged for target in self.targets)

    @property
    def regularised(self) -> bool:
        """Whether the labels were few for the coefficients, so that the fit rests on shrinkage chosen from them."""
        return any(target.regularised for target in self.targets)

    @property
    def bound_reason(self) -> Any:
        """Why `excess_bound` is 0 or infinite, in a few words, or "exact" if it only allows for rare exceptions."""
        reasons = [target.uncertainty.reason for target in self.targets]
        return reasons if self.values.ndim == 2 else reasons[0]

    def excess_bound(self, confidence: float = 0.9) -> Any:
        """Estimate an upper limit on loss / best loss - 1 over the whole pool, from the labels in hand.

        It is infinite when they cannot support one, and `bound_reason` says why. No sample can show a lone
        outlier on an ordinary row that it did not draw.
        """
        confidence = check_probability("confidence", confidence)
        return self._each([target.uncertainty.bound(confidence) for target in self.targets])

    def intervals(self, confidence: float = 0.9, *, finite_pool: bool = False) -> Floats:
        """Return a low and a high confidence limit for each entry of `coef`, with shape (features, 2).

        As in any regression, they are for the process that made the data. With `finite_pool` they are for the fit that
        labelling every row of this pool would give, so they shrink to nothing as the pool runs out.
        """
        confidence = check_probability("confidence", confidence)
        return self._each([target.intervals(confidence, finite_pool=finite_pool) for target in self.targets])

    def labels_needed(self, epsilon: float, confidence: float = 0.9) -> int | None:
        """Forecast how many labels, those in hand included, would bring the bound of every target within epsilon.

        The result is None if no number of labels would do: a region is missing, or a fixed penalty costs more than epsilon.
        """
        epsilon, confidence = check_epsilon(epsilon), check_probability("confidence", confidence)
        more = [target.uncertainty.more_labels(epsilon, confidence) for target in self.targets]
        return None if None in more else len(self.sample) + max(count or 0 for count in more)

    @property
    def coefficients(self) -> dict[str, Any]:
        """The entries of `coef`, by their features' names."""
        return dict(zip(self.feature_names, self.coef.T.tolist(), strict=True))

    @property
    def transformer(self) -> Any:
        """The fitted copy of the transformer that was passed as `features`, if any. `load` needs it again."""
        return getattr(self.options.features, "transformer", None)

    @property
    def regressor(self) -> Any:
        """The fitted copy of the regressor that was passed as `model`, or a list for several targets. `load` needs it again."""
        fitted = [getattr(target.learned, "regressor", None) for target in self.targets]
        return fitted if self.values.ndim == 2 and self.kind == "regressor" else fitted[0]

    def predict(self, X: Any) -> Floats:
        """Predict the label of each row of X. A table's columns are matched by name."""
        means = [target.predictor.mean for target in self.targets]
        found = map_rows(self._pool(X), means)
        return found if self.values.ndim == 2 else found[:, 0]

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Return a low and a high limit on where each row's label would fall, with shape (rows, 2)."""
        confidence = check_probability("confidence", confidence)
        self._require_errors()
        limits = [partial(target.prediction_intervals, confidence=confidence) for target in self.targets]
        found = map_rows(self._pool(X), limits)
        return found.transpose(0, 2, 1) if self.values.ndim == 2 else found[..., 0]

    @serial_blas
    def chance(self, X: Any, spec: Spec | Sequence[Spec]) -> Floats:
        """Return the chance that each row's label meets the spec, or all of several specs."""
        specs = resolved_specs(as_specs(spec), self.target_names)
        self._require_errors()
        return map_rows(self._pool(X), [partial(self.pass_chance, specs)])[:, 0]

    @serial_blas
    def best(self, X: Any, n: int = 10, goal: Any = None) -> Positions:
        """Return the positions of X's best rows, best first, for `goal` or else the sample's own goal.

        A measured row is weighed by its label and the noise, so that a lucky reading does not win by itself. With a spec,
        rows whose chance is at least 0.9 come first, and the others follow by their chance. Rows that were excluded,
        or that break a spec on one of X's own columns, are left out.
        """
        pool, wanted = self._pool(X), as_goal(goal) or self.sample.goal or Predict()
        self._require_errors()
        # A goal may name a column that is no feature, such as one that a space defines.
        columns = as_pool(X) if self.sample.space_pool else pool
        wanted, known_specs = split_known_specs(wanted, columns, self.target_names)
        known_specs = self.sample.known_specs if goal is None else known_specs
        wanted, is_own = wanted.by_position(X).resolved(columns, self.target_names), is_pool_of(self.sample, pool)
        if (breaks := breaks_known_specs(known_specs, columns)).all():
            raise none_meets(known_specs)
        barred = np.union1d(np.flatnonzero(breaks), self.sample.excluded if is_own else NO_ROWS)
        if goal is None and not is_own and wanted.has_row_values:
            raise InputError(
                "The goal holds a known value, such as a price, for each row of the original pool, but this X has "
                "other rows. Pass a goal with the values for these rows."
            )
        ranking = wanted.rank(PoolPosterior(self, pool, is_own, barred), check_count("n", n))
        if ranking.chances[0] < SURE:
            text = f"No row is sure to meet the spec: the best chance is {ranking.chances[0]:.2g}."
            Notice("none_sure_to_pass", text).issue()
        return ranking.positions

    def predict_frame(self, X: Any, confidence: float = 0.9, *, names: str | Sequence[str] | None = None) -> Any:
        """Return a frame with NAME, NAME_low and NAME_high for each target, and the column `outside`.

        If X is a frame, the result is of the same kind and has its index. Otherwise it is a polars frame.
        """
        limits = self.predict_interval(X, confidence)
        return prediction_frame(X, self.names_of_targets(names), self.predict(X), limits, self.outside(X))

    def coef_frame(self, confidence: float = 0.9, *, names: str | Sequence[str] | None = None) -> Any:
        """Return `coef` and its `intervals` as a polars frame, with a row for each target and feature."""
        return coefficient_frame(
            self.names_of_targets(names), self.feature_names, self.coef, self.intervals(confidence)
        )

    def outside(self, X: Any) -> Mask:
        """Mark the rows for which no limit holds, because they lie well beyond the pool or in a region that gives no labels."""
        return map_rows(self._pool(X), [self._require_errors().outside])[:, 0] | self.in_gap(X)

    def error(self, confidence: float = 0.9) -> Estimate:
        """Estimate the root mean square error of `predict` on the pool's unlabelled rows, noise included.

        If few rows are unlabelled, it is for more rows like the pool's.
        """
        confidence = check_probability("confidence", confidence)
        self._require_errors()
        estimates = []
        for target in self.targets:
            own, uncertainty = target.rmse(confidence), target.uncertainty
            if not np.isfinite(own.high):
                own = replace(own, reason=uncertainty.reason if uncertainty.is_biased else own.reason or Reason.TOO_FEW)
            estimates.append(own)
        return self._estimate(estimates)

    def total(self, X: Any, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """Estimate the sum of the labels over the pool X, or over its rows where the Boolean mask `where` is true.

        It is exact once those rows all have labels. If the labels cannot stand for the pool, its limits are infinite.
        """
        check_row_order(X, where=where)
        pool = pool_for(self.sample, X)
        return self._totals(pool, as_part(where, len(pool)), confidence)[0]

    def mean(self, X: Any, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """Estimate the mean label of the pool X, or of its rows `where`. It is `total` over the number of rows."""
        check_row_order(X, where=where)
        pool = pool_for(self.sample, X)
        part = as_part(where, len(pool))
        return self._totals(pool, part, confidence)[0].over(len(pool) if part is None else int((part == 0).sum()))

    def totals_by(self, X: Any, groups: ArrayLike, confidence: float = 0.9) -> dict[Any, Estimate]:
        """Estimate the `total` of each group in a single pass. `groups` has a value for each row of X."""
        check_row_order(X, groups=groups)
        pool = pool_for(self.sample, X)
        names, domains = distinct_groups(groups, len(pool))
        return dict(zip(names.tolist(), self._totals(pool, domains, confidence), strict=True))

    @serial_blas
    def quantile(self, X: Any, q: float, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """Estimate the least label that a share q of the pool X, or of its rows `where`, does not exceed.

        With q = 0.5 that is the median.
        """
        level, (profile, part) = check_probability("q", q), self._part_of_pool(X, where)
        confidence = check_probability("confidence", confidence)
        found = (self.estimator(profile, k, part, confidence) for k in range(len(self.targets)))
        return self._estimate([quantile(each, level) if each else UNKNOWN for each in found])

    @serial_blas
    def share(self, X: Any, spec: Spec, where: ArrayLike | None = None, confidence: float = 0.9) -> Estimate:
        """Estimate the share of the pool X, or of its rows `where`, whose labels meet the spec.

        If the labels were chosen for this spec, by `Share` or by the spec as a goal, the limits rest on the model. They
        cannot allow for a separate region that no label points to. Otherwise they rest on how the rows were drawn.
        """
        specs = resolved_specs(as_specs(spec), self.target_names)
        profile, part = self._part_of_pool(X, where)
        confidence = check_probability("confidence", confidence)
        if is_aimed_at(self.sample.goal, specs):
            passing = PassingShare(self, profile, specs, None if part is None else part == 0)
            if passing.has_model or len(specs) > 1:
                return passing.estimate(confidence)
        if len(specs) != 1:
            raise InputError("share takes limits on one target. Ask for each target's share by itself.")
        estimator = self.estimator(profile, specs[0].target, part, confidence)
        return share_within(estimator, specs[0]) if estimator else UNKNOWN

    def sensitivity(self, X: Any, confidence: float = 0.9, *, names: str | Sequence[str] | None = None) -> Any:
        """Return a polars frame of Sobol indices over the rows of X, with a row for each feature and target.

        `first` is the share of the predictions' variance that the feature explains by itself, and `total` includes its
        interactions. Their limits allow for the model's doubt and the Monte Carlo error. `measure` says whether the
        feature was varied as "independent", as "conditional" on columns that it depends on, or within its "mixture".
        `partner` and `interaction` give its strongest interaction. A space's pool stands for the space's whole ranges.
        """
        from frugalfit.fitting.sensitivity import Sensitivity, sensitivity_frame

        confidence, targets = check_probability("confidence", confidence), self.names_of_targets(names)
        sensitivity = Sensitivity(self.population(X))
        return sensitivity_frame({name: sensitivity.indices(k, confidence) for k, name in enumerate(targets)})

    @serial_blas
    def population(self, X: Any) -> "Population":
        """Return the inputs of X and its typical rows, over which indices and curves are averaged."""
        from frugalfit.fitting.inputs import Population

        pool = self._pool(X)
        self._require_errors()
        if is_pool_of(self.sample, pool):
            return Population(self, self.sample.profile_of(X, self.options), self.sample.space_pool)
        if len(pool) < 2:
            raise InputError(
                "Effects are shares of the variation among the rows of X. Pass many rows, such as the pool."
            )
        (profile := PoolProfile(pool, self.options.intercept, self.options.features, 0)).check()
        return Population(self, profile)

    def save(self, path: PathLike) -> None:
        """Write JSON, with the sample and its labels. An existing file is replaced only once the new one is complete."""
        save_record(path, "model", self)

    @classmethod
    def load(cls, path: PathLike, *, link: Link | None = None, features: Any = None, model: Any = None) -> "Model":
        """Read what `save` wrote. Pass your own link, or the model's `transformer` or `regressor`, again: each is checked."""
        return load_record(path, "model", partial(cls._loaded, link=link, features=features, regressor=model))

    @classmethod
    def _loaded(cls, record: Record, link: Link | None, features: Any, regressor: Any) -> "Model":
        if record["sample"]["options"]["features"] != record["options"]["features"]:
            # The labels were refitted with other features. The model must not need two transformers to load.
            record["sample"]["options"]["features"] = None
        regressors = iter(regressor) if isinstance(regressor, list) else repeat(regressor)
        model = from_record(record, cls, link=link, features=features, regressors=regressors)
        check_whole(model, with_predictions=features is None and regressor is None)
        model._repr_html_()  # A notebook shows the model at once, so damage to its summary must be found here too.
        return model

    def __repr__(self) -> str:
        sizes = f"{len(self.feature_names)} features, {len(self.values)} labels"
        return f"Model({sizes}, {self.options.loss_argument}, link={self.targets[0].trend.link.name!r}, model={self.kind!r})"

    def summary(self, confidence: float = 0.9, *, trend: bool | None = None) -> Overview:
        """Return the error, the table of coefficients and any warning. Print it, or let a notebook show it.

        `trend` says whether to include that table. By default only a linear model does, since only it predicts from them.
        """
        confidence, names = check_probability("confidence", confidence), self.names_of_targets()
        targets = [(name, self.target_summary(k, confidence)) for k, name in enumerate(names)]
        return Overview(repr(self), targets, with_trend=self.kind == "linear" if trend is None else trend)

    def _repr_html_(self) -> str:
        return replace(self.summary(), most=_NOTEBOOK_FEATURES)._repr_html_()

    @serial_blas
    def _totals(self, pool: Pool, domains: Positions | None, confidence: float) -> list[Estimate]:
        self._require_fair_pool()
        profile, goal = profile_for(self.sample, pool, self.options), self.sample.goal or Predict()
        confidence = check_probability("confidence", confidence)
        found = [goal.totals(self, profile, k, domains, confidence) for k in range(len(self.targets))]
        return [self._estimate(list(part)) for part in zip(*found, strict=True)]

    def _part_of_pool(self, X: Any, where: ArrayLike | None) -> tuple[PoolProfile, Positions | None]:
        """Return the profile of the pool X, and with `where` each row's domain, which is 0 for the rows that count."""
        self._require_fair_pool()
        check_row_order(X, where=where)
        profile = self.sample.profile_of(X, self.options)
        return profile, as_part(where, len(profile.pool))

    def _require_fair_pool(self) -> None:
        if self.sample.space_pool:
            self.sample.space_pool.require_fair()

    def _require_errors(self) -> Extent:
        """Refuse a model from before errors were saved. Only such a model lacks the pool's extent, which is returned."""
        if self.extent is None:
            raise InputError(
                "This model was saved by frugalfit 0.1, which kept no errors. "
                "Fit it again from its own labels: fit(X, model.sample, model.labels, link=model.link)."
            )
        return self.extent

    def _estimate(self, parts: list[Estimate]) -> Estimate:
        """Stack the targets' estimates, or unwrap the only one if the labels have no axis for targets."""
        return Estimate.stacked(parts) if self.values.ndim == 2 else parts[0]

    def _each(self, values: list[Any]) -> Any:
        """Stack the targets' values, or unwrap the only one if the labels have no axis for targets."""
        return np.array(values) if self.values.ndim == 2 else values[0]
