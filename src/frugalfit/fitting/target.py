"""The fit of one target: its trend, its predictor, and how far each can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Mask, Positions, WithGaps
from frugalfit.fitting.config import ModelConfig
from frugalfit.geometry import PoolProfile
from frugalfit.gp.posterior import RATES
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.distribution import PredictiveDistribution
from frugalfit.inference.estimate import Estimate
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.prediction_error import PredictionError, assess_predictions
from frugalfit.inference.reasons import lack_of_evidence, sampling_bias
from frugalfit.inference.regions import FailureRegion
from frugalfit.inference.sandwich import assess_trend
from frugalfit.inference.uncertainty import Reason, Uncertainty
from frugalfit.losses import Link
from frugalfit.models.censored import as_positive, fit_censored, with_drawn_labels
from frugalfit.models.learners import as_learner, learn_flexible, learn_trend
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.outliers import find_outliers
from frugalfit.models.predictor import Predictor, PredictorFit, bounded
from frugalfit.models.training import TrainingSet
from frugalfit.models.trend import Trend
from frugalfit.models.validation import HeldOut
from frugalfit.sampling.selection import Selection


@dataclass(frozen=True, eq=False)
class TargetFit:
    """All that was learned of one target. Its arrays have an entry for each row of the sample, or NaN with no label."""

    trend: LinearPredictor
    learned: Predictor | None
    """What `predict` uses, unless that is the trend."""
    held_out: HeldOut
    index: WithGaps
    """The trend before its link, which is X @ coef + intercept."""
    weights: WithGaps
    """How many rows each label stands for, once failures are allowed for."""
    uncertainty: Uncertainty
    error: PredictionError | None
    """It is None for a target with no labels, and in a model saved in format 1."""
    doubtful: Positions
    """The places in the sample of the outliers: the labels that the others flatly contradict."""
    regions: tuple[FailureRegion, ...] = ()
    """The regions where rows fail or are excluded."""
    penalty: float = 0.0
    converged: bool = True
    regularised: bool = False
    link_may_be_right: bool = False
    """Whether the trend has a link, and may leave nothing but noise."""
    stated_range: WithGaps | None = None
    """The range of any label, with NaN for an open end. It is the user's, but see `as_positive`."""
    completed: WithGaps | None = None
    """The labels, with an expected value for each that lay beyond a limit. It is None if all were exact."""

    @classmethod
    def of(
        cls,
        training: TrainingSet,
        config: ModelConfig,
        awaited: Mask,
        gaps: tuple[tuple[FailureRegion, ...], bool],
        withheld: Reason | None,
    ) -> "TargetFit":
        """Fit the trend and the predictor, and assess both.

        `gaps` holds the failure regions, and whether any part of the pool lacks labels. `withheld` is a reason from
        elsewhere to give no limits.
        """
        training, censored = fit_censored(as_positive(training)) if training.has_limits else (training, None)
        linear, trend = learn_trend(training, config.penalty)
        assert isinstance(linear.predictor, LinearPredictor)
        if training.link.name == "auto":
            training = replace(training, link=trend.weighted.problem.link if trend else linear.predictor.link)
        learner = as_learner(config.model)
        learned = censored if censored and config.model == "flexible" else learner(training, linear)
        fit, (regions, has_gap) = learned.within(training.stated_range), gaps
        if trend:
            trend.solution.warn_unless_converged()
        bias = None
        if not training.is_complete:
            bias = sampling_bias(training, linear, trend, awaited, regions) or withheld
        reason = bias or _reason(training, trend, has_gap)
        return cls(
            trend=linear.predictor,
            learned=None if learned is linear else learned.predictor,
            held_out=fit.held_out.by_model_row(training),
            index=training.by_model_row(linear.predictor.index(training.rows)),
            weights=training.by_model_row(training.weights),
            uncertainty=assess_trend(training, trend, len(linear.predictor.coef), reason, int(awaited.sum())),
            error=assess_predictions(
                with_drawn_labels(training, (censored or fit).held_out),
                fit,
                regions,
                is_biased=bool(bias) or (has_gap and not regions),
            ),
            doubtful=training.model_places[find_outliers(training.labels, fit.held_out)],
            regions=regions,
            penalty=trend.penalty if trend else 0.0,
            converged=not trend or trend.solution.converged,
            regularised=not trend or trend.regularised,
            link_may_be_right=bool(trend and trend.assisted and trend.assisted.surrogate.is_plausible),
            stated_range=np.where(np.isinf(training.stated_range), np.nan, training.stated_range),
            completed=training.by_model_row(training.labels) if censored else None,
        )

    @classmethod
    def without_labels(cls, sample: Selection, profile: PoolProfile, link: Link) -> "TargetFit":
        """Return a stand-in for one of several targets whose every label failed. Its coefficients are NaN."""
        width = profile.features.width if profile.features else profile.pool.shape[1]
        nothing = np.full(len(sample), np.nan)
        unknown = Uncertainty(Reason.TOO_FEW, profile.rank, 0, 0, np.zeros(width), np.zeros(width))
        trend = LinearPredictor(np.full(width, np.nan), np.nan, link, profile.features)
        return cls(trend, None, HeldOut(nothing, nothing), nothing, nothing, unknown, None, NO_ROWS)

    @property
    def coef(self) -> Floats:
        return self.trend.coef

    @property
    def intercept(self) -> float:
        return self.trend.intercept

    @property
    def predictor(self) -> Predictor:
        return bounded(self.learned or self.trend, self.label_range)

    @cached_property
    def distribution(self) -> PredictiveDistribution:
        """What is believed about any row's label and true value. Intervals, chances and joint draws come from it."""
        if self.error is None:
            return PredictiveDistribution(
                self.predictor, Calibration(np.empty(0), np.empty(0), self.label_range, False)
            )
        spreads = self.held_out.spread[np.isfinite(self.held_out.spread)]
        # An exact fit says nothing of how far an exception would miss, so that is taken to be the target's own spread.
        is_exact = self.error.exact_share and spreads.any()
        departure = self.error.spread / float(np.sqrt(np.mean(spreads**2))) if is_exact else 0.0
        return PredictiveDistribution(self.predictor, replace(self.error.calibration, departure=departure))

    @property
    def label_range(self) -> tuple[float, float]:
        low, high = (np.nan, np.nan) if self.stated_range is None else self.stated_range.tolist()
        return -np.inf if np.isnan(low) else low, np.inf if np.isnan(high) else high

    def predictor_fit(self, training: TrainingSet) -> PredictorFit:
        """Return the predictor with its held-out predictions of the labels in `training`."""
        return PredictorFit(
            self.predictor, self.held_out[training.model_places], self.error.reducible if self.error else 0
        )

    def flexible_fit(self, training: TrainingSet) -> PredictorFit:
        """Return the flexible model on the same labels, for a target that predicts with another. It is fitted once."""
        if not self._flexible:
            trend = replace(self.predictor_fit(training), predictor=self.trend)
            self._flexible.append(learn_flexible(training, trend).within(self.label_range))
        return self._flexible[0]

    @cached_property
    def _flexible(self) -> list[PredictorFit]:
        return []

    def intervals(self, confidence: float, *, finite_pool: bool = False) -> Floats:
        widths = self.uncertainty.half_widths(confidence, finite_pool=finite_pool)
        return np.c_[self.coef - widths, self.coef + widths]

    def rmse(self, confidence: float) -> Estimate:
        return self.error.rmse(confidence) if self.error else Estimate(np.nan, 0.0, np.inf)

    def least_error(self, confidence: float, rows_left: int) -> float:
        """Return a low limit on the error that this kind of model would make if every row that is left were labelled."""
        if self.error is None:
            return 0.0
        low, bound = self.error.rmse(confidence).low, self.uncertainty.bound((1 + confidence) / 2)
        if self.learned is None and np.isfinite(bound):
            return low / np.sqrt(1 + bound)  # the all-label fit is no better than the bound allows
        # What looks like noise may be detail that more labels resolve. So all of it is taken to fall as fast as any does.
        return low * (1 + rows_left / self.error.labels) ** (-RATES[1] / 2)

    def measured(self, rows: Block, labels: WithGaps) -> Marginals:
        """Return the true value of each of the sample's `rows`, given its own label too. A missing label is NaN."""
        return self.distribution.measured(rows, labels, self.held_out)

    def prediction_intervals(self, rows: Block, confidence: float) -> Floats:
        return self.distribution.labels(rows).interval(confidence)


def _reason(training: TrainingSet, trend: Trend | None, has_gap: bool) -> Reason | None:
    """Return why labels that were chosen without bias give no ordinary bound, or None if they give one."""
    if has_gap and not training.is_complete:
        return Reason.GAP
    if training.beyond is not None:
        return Reason.CENSORED
    return Reason.ALL_LABELS if training.is_complete else lack_of_evidence(training, trend)


def regions_of(fits: Iterable[TargetFit]) -> tuple[FailureRegion, ...]:
    """Return each failure region once, since targets that fail together share theirs."""
    return tuple({id(region): region for fit in fits for region in fit.regions}.values())
