"""Ways in which a fit can pick rows for better predictions."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions, distinct, squared_norms, stack
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.goals.stopping.rule import NON_ADAPTIVE_SHARE
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.inference.regions import in_any
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.sharing import FEW_TARGETS, moving_together
from frugalfit.models.training import TrainingSet
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.auto import SHORTLIST_RATIO, shortlist
from frugalfit.sampling.design import Choice
from frugalfit.sampling.quadrature import GreedyDesign
from frugalfit.solvers.least_squares import weighted_least_squares
from frugalfit.solvers.posterior import index_posterior

# The mean variance over the pool is taken on this many reference rows, which limits the cost of a round.
_PREDICTED_ROWS = 600
_NEIGHBOURS = 4
# Predictions that differ by less than this share of their size differ by rounding.
_TIE = 1e-9


Guide: TypeAlias = Callable[[Block], PosteriorCovariance]
"""One target's posterior, to choose rows by."""


def guides_of(fit: Fit, profile: PoolProfile) -> list[Guide]:
    """Return the posteriors to choose rows by. Targets that move together count as one, and the largest groups come first.

    There are none unless at least half of those groups have one, since the default method serves the others best.
    """
    leaders = [group[0] for group in sorted(moving_together(fit.values), key=len, reverse=True)]
    leaders = [k for k in leaders if (error := fit.targets[k].error) and error.spread][:FEW_TARGETS]
    guides = [guide for k in leaders if (guide := _guide(fit, k, profile))]
    return guides if 2 * len(guides) >= len(leaders) else []


def _guide(fit: Fit, position: int, profile: PoolProfile) -> Guide | None:
    """Return one target's posterior, if the labels have shown that it beats the default method's prior."""
    target = fit.targets[position]
    if fit.kind == "flexible" and not fit.options.loss.link and (guide := target.predictor.design_guide):
        return guide.posterior_covariance
    if not target.link_may_be_right:
        return None
    training = fit.training_set(profile, position)
    if training.loss.link and _information_ratio(training, target.trend) < 1 / NON_ADAPTIVE_SHARE:
        return None
    return _index_covariance(training, target.trend)


def _information_ratio(training: TrainingSet, trend: LinearPredictor) -> float:
    """Say how many times more a well-placed yes-or-no label or count tells of its index than an average one does.

    Such labels are too noisy to show that the model is right, so the fit goes on resting on the non-adaptive rows.
    Adaptive rows pay only if their extra information makes up for that loss, as it does when the outcome is rare or
    sharply divided. A label's Fisher information is the variance function at its mean.
    """
    _, rows, counts = training.profile.reference(_PREDICTED_ROWS, NO_ROWS, training.rng())
    information = training.loss.variance(trend.mean(rows))
    order = np.argsort(-information, kind="stable")
    best = order[: np.searchsorted(np.cumsum(counts[order]), counts.sum() / SHORTLIST_RATIO) + 1]
    overall = np.average(information, weights=counts)
    return float(np.average(information[best], weights=counts[best]) / max(overall, 1e-300))


def _index_covariance(training: TrainingSet, trend: LinearPredictor) -> Guide:
    """Return the posterior covariance of the single-index model's predictions.

    A row whose index is very uncertain will probably land on a flat part of the link, where its label says little. The
    linearised model shows that as a small slope and a large noise, so the design does not waste labels on such rows.
    """
    problem = replace(training.problem, link=trend.link)
    start = weighted_least_squares(problem.rows, trend.index(training.rows), np.ones(len(problem.labels)))
    posterior = index_posterior(problem, start)
    # With exact labels the covariance is nearly singular, and rounding may leave it no Cholesky factor.
    variances, directions = np.linalg.eigh(posterior.covariance)
    root = directions * np.sqrt(np.maximum(variances, 0))

    def posterior_covariance(rows: Block) -> PosteriorCovariance:
        coordinates = training.profile.basis.coordinates(rows)
        linear = posterior.linearised(coordinates)
        factors = (coordinates * linear.slopes[:, None]) @ root
        return PosteriorCovariance(lambda places: factors @ factors[places].T, squared_norms(factors), linear.noise)

    return posterior_covariance


def least_variance_rows(
    guides: list[Guide], candidates: CandidateSet, pending: Positions, size: int, rng: np.random.Generator
) -> Positions:
    """Return the rows that most lower the mean posterior variance over the pool (Cohn, 1996), given the pending rows.

    Each target's gain counts as a share of its present squared error, so neither its unit nor its noise gives it more say.
    """
    positions = np.r_[pending, shortlist(candidates, size, rng)]
    _, reference, counts = candidates.profile.reference(_PREDICTED_ROWS, NO_ROWS, rng)
    rows = stack([candidates.profile.rows(positions), reference])
    designs = [_design(guide(rows), counts, len(pending), size, rng) for guide in guides]
    taken = []
    for _ in range(size):
        gains = np.sum([design.gains / error for design, error in designs], axis=0)
        taken.append(int(gains.argmax()))
        for design, _ in designs:
            design.take(taken[-1], gains)
    return positions[taken]


def _design(
    posterior_covariance: PosteriorCovariance, counts: Floats, pending: int, size: int, rng: np.random.Generator
) -> tuple[GreedyDesign, float]:
    """Return one target's design, and its mean squared error in the design's units.

    The covariance is among the pending rows, the shortlist, and last the reference rows that `counts` weighs.
    """
    count = len(posterior_covariance.noise) - len(counts)
    # Variances are taken in units of the noise, so that the labels' own unit cannot make a gain overflow or vanish.
    unit = float(np.median(posterior_covariance.noise))
    coupling = (
        posterior_covariance.columns(count + np.arange(len(counts)))[:count] * np.sqrt(counts / counts.mean()) / unit
    )
    own = PosteriorCovariance(
        lambda few: posterior_covariance.columns(few)[:count] / unit,
        posterior_covariance.variances[:count] / unit,
        posterior_covariance.noise[:count] / unit,
    )
    error = np.average((posterior_covariance.variances + posterior_covariance.noise)[count:], weights=counts) / unit
    return GreedyDesign(own, coupling, pending, pending + size, rng), float(error)


def rows_around(positions: Positions, candidates: CandidateSet) -> Positions:
    """Return each row's few nearest neighbours, if they are still open. They show whether its label stands alone."""
    if not len(positions):
        return NO_ROWS
    profile = candidates.profile
    coreset, whitening = profile.coreset(len(candidates.barred)), profile.whitening
    points, near = whitening.space.points(coreset.rows), []
    for point in whitening.space.points(profile.rows(positions)):
        distances = np.square(points - point, dtype=float).sum(axis=1).round(6)
        near += coreset.positions[np.argsort(distances, kind="stable")[: _NEIGHBOURS + 1]].tolist()
    rows = distinct(np.array(near, np.intp))
    return rows[~np.isin(rows, candidates.closed)]


def untested_extremes(fit: Fit, target: int, candidates: CandidateSet) -> Positions:
    """Return the open rows with the highest and the lowest prediction, if those lie beyond every label.

    No held-out error says how a model fares there, and a response that runs away does so there first. On a plateau some
    row always overshoots, so one trial that sets no record settles that end.
    """
    coreset = candidates.profile.coreset(len(candidates.barred))
    target_fit, labels = fit.targets[target], fit.target_labels(target)
    is_open = ~np.isin(coreset.positions, candidates.closed) & ~in_any(target_fit.regions, coreset.rows)
    if np.isnan(labels).all() or not is_open.any():
        return NO_ROWS
    positions, means = coreset.positions[is_open], target_fit.predictor.mean(coreset.rows[np.flatnonzero(is_open)])
    asked = target_fit.predictor.mean(candidates.profile.rows(fit.sample.indices))
    is_trial, rounding, found = fit.sample.design.rows(Choice.TARGETED), _TIE * np.nanmax(np.abs(labels)), []
    for sign in (1, -1):
        record = int(np.nanargmax(sign * labels))
        is_settled = (is_trial & (sign * asked > sign * np.median(asked)))[record + 1 :].any()
        if not is_settled and np.max(sign * means) > max(sign * labels[record], np.max(sign * asked)) + rounding:
            found.append(np.argmax(sign * means))
    return positions[found]
