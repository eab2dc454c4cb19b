"""Fits the flexible model: several Gaussian processes and the trend, weighed by their held-out log scores."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.geometry.inputs import InputMap
from frugalfit.gp.priors import TREND_LOG_ODDS
from frugalfit.gp.regression import Labelled
from frugalfit.losses import PowerLoss
from frugalfit.models.flexible.members import Member, borrowed_members, index_member, regression_members, single_member
from frugalfit.models.flexible.predictor import FlexiblePredictor, bounded_spread, combined, limited
from frugalfit.models.labelled import shuffled, with_all_views
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.predictor import PredictorFit
from frugalfit.models.sharing import ALONE
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut, supported_range
from frugalfit.models.weighing import LEAST_WEIGHT, Score, member_weights

# With fewer labels than this, the flexible model is the trend.
_LEAST_LABELS = 5
# A process is conditioned on at most so many labels, since it costs their cube. A latent one, for yes or no or for
# counts, is solved many times over. Any more labels only measure its error.
_MOST_LABELS, _MOST_LATENT_LABELS = 5000, 2000
# Choosing the members, their warps and their weights was measured to flatter the held-out errors as much as tuning this
# many hyperparameters.
_CHOICES = 4


def fit_flexible(training: TrainingSet, trend: PredictorFit, columns: Positions | None = None) -> PredictorFit:
    """Fit the ensemble. Its processes see only the pool's `columns`, if those are given.

    `trend` is the fitted linear or single-index model. It is returned as it is if nothing can be added to it.
    """
    labels, loss, profile = training.labels, training.loss, training.profile
    used = shuffled(training, _MOST_LATENT_LABELS if loss.link else _MOST_LABELS)
    is_exact = trend.held_out.is_tested and np.nanmax(np.abs(labels - trend.held_out.mean)) <= 1e-9 * np.ptp(labels)
    if len(labels) < _LEAST_LABELS or is_exact or not np.ptp(labels[used]):
        return trend
    input_map, points, data = with_all_views(training, used, columns)
    if columns is not None:
        # Each target picks its own columns, so another's hyperparameters would not apply.
        training = replace(training, tunings=ALONE)
    members, index = _members(training, input_map, data)
    plain = [_score(trend, labels, used, TREND_LOG_ODDS), _score(index, labels, used, 0)]
    # The trend may see features that the views do not, so a process is also fitted to what it leaves.
    sees_more = columns is not None or profile.features is not None or input_map.whitening.space.components is not None
    if on_residuals := sees_more and trend.held_out.is_tested and not loss.link:
        residuals = replace(data, labels=plain[0].errors)
        members = [*members, single_member("rough", input_map, residuals, PowerLoss(), training.tunings)]

    scores = [*(member.score for member in members), *plain]
    weights = _sparse_weights(scores, data.weights)
    by_process, (trend_weight, index_weight) = weights[:-2], weights[-2:].tolist()
    if not (kept := np.flatnonzero(by_process)).size:
        return trend
    if on_residuals:
        trend_weight += float(by_process[-1])
    fits = [members[k].fit for k in kept]
    own, variance = combined(weights[kept], [(fit.mean, fit.variance) for fit in fits])
    by_trend, by_index = (data.labels - score.errors for score in plain)
    blend = own + trend_weight * by_trend + index_weight * by_index
    # A process rings beside a step, and a warp magnifies that, so its predictions are kept within limits.
    low, high = np.clip(supported_range(labels, data.labels - blend), *training.prediction_range).tolist()
    limits = low, high
    assert isinstance(trend.predictor, LinearPredictor)
    by_direction = index.predictor if index and index_weight and isinstance(index.predictor, LinearPredictor) else None
    processes = tuple(fit.process for fit in fits)
    predictor = FlexiblePredictor(
        input_map, points, processes, weights[kept], trend.predictor, trend_weight, limits, by_direction, index_weight
    )

    mean, spread = np.empty((2, len(labels)))
    mean[used], spread[used] = limited(blend, by_trend, limits), bounded_spread(variance, limits)
    unused = np.delete(np.arange(len(labels)), used)
    others = predictor.predict(training.rows[unused])
    mean[unused], spread[unused] = others.mean, others.spread
    # A yes or no, or a count, is weighted by its information too, since its noise varies so much from row to row.
    curves = [
        fit.posterior.learning_curve(data.weights / fit.posterior.noise if loss.link else data.weights) for fit in fits
    ]
    held_out = HeldOut.after_tuning(mean, spread, weights @ [score.effective_dof for score in scores] + _CHOICES)
    return PredictorFit(predictor, held_out, *np.average(curves, axis=0, weights=weights[kept]).tolist())


def _sparse_weights(scores: list[Score], row_weights: Floats) -> Floats:
    """Weigh the processes, the trend and the single index, in that order. One with little weight gets 0."""
    weights = member_weights(scores, row_weights)
    is_kept = weights > LEAST_WEIGHT
    if is_kept[-1]:
        # A single index gives no variance in other directions than its own, so the best process stays beside it.
        is_kept[weights[:-2].argmax()] = True
    return np.where(is_kept, weights + 1e-9, 0) / (weights + 1e-9)[is_kept].sum()


def _members(training: TrainingSet, input_map: InputMap, data: Labelled) -> tuple[list[Member], PredictorFit | None]:
    """Fit the processes, and a single index if that may rival them."""
    if training.loss.link:
        return [single_member("outcomes", input_map, data, training.loss, training.tunings)], None
    limits, count = training.prediction_range, len(data.labels)

    def with_index(members: list[Member], is_worth_trying: bool) -> tuple[list[Member], PredictorFit | None]:
        to_beat = min(member.score.errors.std() * np.exp(member.score.effective_dof / count) for member in members)
        return members, index_member(training, to_beat) if is_worth_trying else None

    has_basis = not input_map.levels.spans and not training.profile.is_wide(len(training.labels))
    return training.tunings.borrowed_or_tuned(
        "members",
        data,
        lambda: with_index(regression_members(input_map, data, limits), has_basis),
        lambda lent: with_index(borrowed_members(lent[0], data, limits), has_basis and lent[1] is not None),
        lambda found: (member.fit for member in found[0]),
    )


def _score(fit: PredictorFit | None, labels: Floats, used: Positions, log_odds: float) -> Score:
    """Score a fit that is no process. Where it has no held-out prediction, it is taken to miss as a constant would."""
    means = np.nan_to_num(fit.held_out.mean, nan=labels.mean()) if fit else labels.mean()
    return Score((labels - means)[used], 0, log_odds if fit and fit.held_out.is_tested else -np.inf)
