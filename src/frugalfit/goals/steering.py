"""Ways in which a fit can pick rows for better predictions."""

from collections.abc import Callable

import numpy as np

from frugalfit.arrays import NO_ROWS, Block, Floats, Positions, distinct, squared_norms, stack
from frugalfit.fitting import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.gp.warp import NODE_WEIGHTS, NODES
from frugalfit.inference.regions import in_any
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.training import TrainingSet
from frugalfit.sampling import CandidateSet
from frugalfit.sampling.auto import shortlist
from frugalfit.sampling.design import Choice
from frugalfit.sampling.quadrature import GreedyDesign

# The mean variance over the pool is taken on this many reference rows, which limits the cost of a round.
_PREDICTED_ROWS = 600
_NEIGHBOURS = 4
# Predictions that differ by less than this share of their size differ by rounding.
_TIE = 1e-9


def guiding_covariance(fit: Fit, profile: PoolProfile) -> Callable[[Block], PosteriorCovariance] | None:
    """Return the posterior to choose rows by, if the labels have shown that it beats the default method's prior."""
    if len(fit.targets) > 1:
        return None
    target = fit.targets[0]
    if fit.kind == "flexible" and target.predictor.guides_design and not fit.options.loss.link:
        return target.predictor.posterior_covariance
    return _index_covariance(fit.training_set(profile, 0), target.trend) if target.link_may_be_right else None


def _index_covariance(training: TrainingSet, trend: LinearPredictor) -> Callable[[Block], PosteriorCovariance]:
    """Return the posterior covariance of the single-index model, linearised around its fit.

    A row on a flat part of the link has no slope, so its label says little about the coefficients.
    """
    link, basis, loss = trend.link, training.profile.basis, training.loss

    def linearised(rows: Block, deviations: Floats) -> tuple[Floats, Floats]:
        """The slope is averaged over what the index may be, so that a wrong first fit hides no region."""
        index = trend.index(rows)[:, None] + np.outer(deviations, NODES)
        slopes, noise = np.sqrt(link.derivative(index) ** 2 @ NODE_WEIGHTS), loss.variance(link(index)) @ NODE_WEIGHTS
        return basis.coordinates(rows) * slopes[:, None], np.maximum(noise, 1e-9)

    own, noise = linearised(training.rows, np.zeros(len(training.labels)))
    squares = np.sum((training.labels - trend.mean(training.rows)) ** 2 / noise)
    mean_square = max(squares / max(len(own) - basis.rank, 1), 1e-12 * training.labels.var())
    dispersion = mean_square if loss.has_dispersion else 1.0
    # Before any label, the index is taken to be unknown to within its own spread.
    prior = basis.rank * np.eye(basis.rank) / max(trend.index(training.rows).var(), 1e-12)
    root = np.linalg.inv(np.linalg.cholesky((own.T / noise) @ own / dispersion + prior)).T

    def posterior_covariance(rows: Block) -> PosteriorCovariance:
        jacobian, noise = linearised(rows, np.linalg.norm(basis.coordinates(rows) @ root, axis=1))
        factors = jacobian @ root
        return PosteriorCovariance(
            lambda places: factors @ factors[places].T, squared_norms(factors), dispersion * noise
        )

    return posterior_covariance


def least_variance_rows(
    covariance_of: Callable[[Block], PosteriorCovariance],
    candidates: CandidateSet,
    pending: Positions,
    size: int,
    rng: np.random.Generator,
) -> Positions:
    """Return the rows that most lower the mean posterior variance over the pool (Cohn, 1996), given the pending rows."""
    positions = np.r_[pending, shortlist(candidates, size, rng)]
    _, targets, counts = candidates.profile.reference(_PREDICTED_ROWS, NO_ROWS, rng)
    rows, count = candidates.profile.rows(positions), len(positions)
    posterior_covariance = covariance_of(stack([rows, targets]))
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
    design = GreedyDesign(own, coupling, len(pending), len(pending) + size, rng)
    return positions[[design.take_best() for _ in range(size)]]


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
    coreset, target_fit, labels = (
        candidates.profile.coreset(len(candidates.barred)),
        fit.targets[target],
        fit.target_labels(target),
    )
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
