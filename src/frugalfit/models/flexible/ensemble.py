"""Fitting the flexible model: tune a few candidates, drop those that lose, and weigh the rest."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.gp.covariance import Inputs, take
from frugalfit.models.flexible.inputs import InputMap
from frugalfit.models.flexible.predictor import FlexiblePredictor, mixture
from frugalfit.models.flexible.priors import rough_prior, smooth_prior
from frugalfit.models.flexible.tuning import Candidate, MemberFit
from frugalfit.models.flexible.warp import candidate_warps
from frugalfit.models.predictor import Prediction, PredictorFit
from frugalfit.models.reference import pool_reference
from frugalfit.models.training import TrainingSet

_LEAST_LABELS, _MOST_LABELS = 5, 5000
_FIRST_LABELS = 128
_LEAST_WEIGHT = 0.03


def fit_flexible(training: TrainingSet, trend: PredictorFit) -> PredictorFit:
    """`trend` is the fitted linear or single-index model. It is returned as it is where the labels can teach no more."""
    labels, limits = training.labels, training.link.range
    if len(labels) < _LEAST_LABELS or np.ptp(labels) == 0:
        return trend
    input_map = InputMap.of(*pool_reference(training))
    order = training.rng().permutation(len(labels))
    used, unused = order[:_MOST_LABELS], order[_MOST_LABELS:]
    points = input_map.points(training.rows[used])
    fits = _members(input_map.views(points), labels[used], training.weights[used], limits)
    weights = _weights(fits, labels[used], training.weights[used])
    kept = weights > _LEAST_WEIGHT
    fits, weights = [fit for fit, keep in zip(fits, kept, strict=True) if keep], weights[kept] / weights[kept].sum()
    predictor = FlexiblePredictor(
        input_map, points, tuple(fit.member for fit in fits), weights, trend.predictor, 0.0, limits
    )

    mean, spread = np.empty((2, len(labels)))
    mean[used], variance = mixture(weights, [(fit.mean, fit.variance) for fit in fits])
    others = predictor.predict(training.rows[unused])
    spread[used], mean[unused], spread[unused] = np.sqrt(variance), others.mean, others.spread
    optimism = 1 + min(0.3, 8 / len(labels))
    errors = [np.average((m - labels) ** 2, weights=training.weights) for m in (mean, trend.held_out.mean)]
    odds = 0.3 * (errors[0] * optimism / max(errors[1], 1e-300)) ** 3
    share = float(odds / (1 + odds)) if odds > _LEAST_WEIGHT else 0.0
    mean = (mean + share * (trend.held_out.mean - mean)).clip(*limits)
    reducible = float(weights @ [fit.reducible for fit in fits])
    return PredictorFit(replace(predictor, trend_share=share), Prediction(mean, spread), optimism, reducible, 0.6)


def _members(inputs: Inputs, labels: Floats, weights: Floats, limits: tuple[float, float]) -> list[MemberFit]:
    warps, columns = candidate_warps(labels, limits), inputs["points"].shape[1]
    first = take(inputs, slice(_FIRST_LABELS)), labels[:_FIRST_LABELS]
    candidates = []
    for prior, steps, handicap in ((rough_prior, 10, 0), (smooth_prior, 40, 1)):
        candidate = Candidate(prior(columns), steps, handicap, warps[0]).tuned(*first)
        candidates.append(candidate)
        for _ in range(3):
            if (warp := candidate.best_warp(*first, warps)) == candidate.warp:
                break
            candidate = replace(candidate, warp=warp).tuned(*first, 0.5)
        if candidate.warp != warps[0]:
            candidates.append(candidate)
    if len(labels) > _FIRST_LABELS:
        shares = _weights([c.fit(*first) for c in candidates], first[1], weights[:_FIRST_LABELS])
        more = take(inputs, slice(400)), labels[:400]
        candidates = [c.tuned(*more, 0.5) for c, share in zip(candidates, shares, strict=True) if share > 0.02]
    return [candidate.fit(inputs, labels) for candidate in candidates]


def _weights(fits: list[MemberFit], labels: Floats, weights: Floats) -> Floats:
    errors = np.array([np.average((fit.mean - labels) ** 2, weights=weights) for fit in fits])
    costs = np.array([fit.cost + fit.candidate.handicap * 20 for fit in fits])
    scores = -10 * costs / len(labels) - 3 * np.log(np.maximum(errors, 1e-300))
    shares = np.exp(scores - scores.max())
    return shares / shares.sum()
