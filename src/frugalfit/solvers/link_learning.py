"""An increasing link and its index, learned together (projection pursuit with one term).

The link's slope is piecewise linear between knots and constant beyond them, so the link is a quadratic spline with
straight ends, and it increases if the slopes at the knots are positive. Changes of slope have a normal prior, whose
size is set by the marginal likelihood. It is 0, a straight line, unless the labels ask for more.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from frugalfit.arrays import Floats
from frugalfit.losses import Link, PowerLoss
from frugalfit.losses.splines import LearnedLink, integrated_hats
from frugalfit.solvers.least_squares import weighted_least_squares
from frugalfit.solvers.problem import Problem

# The prior does the smoothing, so the knots need only be many enough to follow a corner. The number is a rule of thumb.
KNOTS = 14
# The link and x are fitted by turns at most this often, or until x, which has length 1, moves by less than this.
_STEPS, _TOLERANCE = 12, 2e-3
# These prior variances of a change of slope are tried, in units of the noise's variance in the mean of all the labels.
# They run from a link that is all but straight to one that is hardly smoothed.
_PRIOR_VARIANCES = np.logspace(-1, 7, 25)
# A curve must raise the log marginal likelihood by this much, which chance does about one time in twenty.
_LEAST_EVIDENCE = 1.5
# No slope is less than this share of the steepest, so that the link has an inverse and reaches every label.
_LEAST_SLOPE = 1e-6
# A slope below this share of the labels' size is their rounding.
_ROUNDING = 1e-15


@dataclass(frozen=True)
class _Spline:
    knots: Floats
    slopes: Floats
    start: float
    penalty_rows: Floats
    freedom: float
    """The effective number of its parameters beyond a straight line's."""

    @property
    def link(self) -> Link:
        return Link.spline(self.knots, self.slopes, self.start)


def learn_link(
    problem: Problem, start: Floats | None = None, freedom: float | None = None, count: float | None = None
) -> tuple[LearnedLink, Floats]:
    """Fit a link and coefficients x by turns. The problem's own link is ignored.

    The index rows @ x has mean 0 and variance 1 over the pool, since the link takes up its shift and scale.

    Args:
        start: Coefficients to start from. By default, those of least squares.
        freedom: Pass this if the labels are a surrogate's imputations. Those are smooth already, so the link follows
            them closely, and reports these degrees of freedom, which the real labels gave it.
        count: The number of labels, if the weights stand for copies. By default, Kish's effective sample size.
    """
    rows, labels, free = problem.rows, problem.labels, slice(int(problem.has_intercept), None)
    x = _unit_direction(weighted_least_squares(rows, labels, problem.weights) if start is None else start, free)
    shares = problem.weights / problem.weights.sum()
    knots, flexibility, weights = _knots(rows @ x, shares), np.ones(KNOTS - 1), shares
    count = (count or 1 / np.sum(shares**2)) if freedom is None else np.inf
    spare = count - rows.shape[1]
    for step in range(_STEPS if spare >= KNOTS else 0):
        index = rows @ x
        knots = _knots(index, shares) if step < _STEPS // 2 else knots
        spline = _fit_spline(index, labels, weights, knots, flexibility, spare, is_final=False)
        link, changes = spline.link, np.diff(spline.slopes) ** 2
        # A link may turn sharply in one place, as at a threshold, so the prior follows the changes found.
        flexibility = (1 + 3 * changes / max(changes.mean(), 1e-300)) / 4
        residuals = labels - link(index)
        if not problem.loss.elicits_mean:
            loss = PowerLoss(problem.p).scaled_to(residuals, shares).smoothed(0.1)
            weights = np.sqrt(weights * shares * loss.newton_terms(residuals, residuals, np.ones(len(labels)))[1])
            weights /= weights.sum()
        moved = _direction_step(x, free, rows, labels, weights, spline)
        x, distance = moved, np.linalg.norm(moved - x)
        if distance < _TOLERANCE and step > 1:
            break
    spline = _fit_spline(rows @ x, labels, weights, knots, flexibility, spare, is_final=True)
    if not spline.freedom:
        x = _unit_direction(weighted_least_squares(rows, labels, weights), free)
        spline = _fit_spline(rows @ x, labels, weights, knots, flexibility, 0, is_final=True)
    return LearnedLink.of(spline.link, rows @ x, shares, spline.freedom if freedom is None else freedom), x


def _unit_direction(x: Floats, free: slice) -> Floats:
    """Return the coefficients with length 1 and no intercept. If all the `free` ones are 0, the last is made 1."""
    direction = np.zeros(len(x))
    direction[free] = x[free]
    if not direction.any():
        direction[-1] = 1
    return direction / np.linalg.norm(direction)


def _knots(index: Floats, shares: Floats) -> Floats:
    """Place the knots three quarters by the index's weighted quantiles and one quarter by an even spacing."""
    order, levels = np.argsort(index, kind="stable"), np.linspace(0, 1, KNOTS)
    quantiles = np.interp(levels, np.cumsum(shares[order]) - shares[order] / 2, index[order])
    return (3 * quantiles + np.interp(levels, [0, 1], np.quantile(index, [0.02, 0.98]))) / 4 + 1e-3 * levels


def _fit_spline(
    index: Floats, labels: Floats, weights: Floats, knots: Floats, flexibility: Floats, spare: float, *, is_final: bool
) -> _Spline:
    """Fit an increasing spline to the labels at a fixed index, with the smoothing that has the greatest marginal
    likelihood.

    The weights sum to 1. `flexibility` scales the prior variance of each change of slope, and `spare` is the number of
    labels beyond the index's coefficients. A final fit is a straight line unless there is evidence for a curve.
    """
    hats, root = integrated_hats(knots, index), np.sqrt(weights)[:, None]
    columns = np.c_[hats, labels]
    centre = weights @ columns
    factor = np.linalg.qr(np.vstack([(columns - centre) * root, np.zeros((KNOTS + 1, KNOTS + 1))])).R
    design, target = factor[:, :-1], factor[:, -1]
    # Slopes are the first one plus the sums of their changes. The changes are judged on what a line leaves.
    length = float(np.linalg.norm(design.sum(axis=1))) or 1.0
    line = design.sum(axis=1) / length
    bends = design @ np.tri(KNOTS, KNOTS - 1, -1) * np.sqrt(flexibility)
    left, singular, _ = np.linalg.svd(bends - np.outer(line, line @ bends), full_matrices=False)
    rest = target - line * (line @ target)
    gains = _PRIOR_VARIANCES[:, None] * singular**2
    squares = np.maximum(rest @ rest - (gains / (1 + gains)) @ (left.T @ rest) ** 2, 1e-14 * (target @ target) + 1e-300)
    evidence = min(spare, 1e6) / 2 * np.log(max(rest @ rest, squares.min()) / squares) - np.log1p(gains).sum(axis=1) / 2
    best = int(evidence.argmax())
    if spare < KNOTS or (is_final and evidence[best] < _LEAST_EVIDENCE):
        slope = max(float(line @ target), 0) / length
        slopes, penalty_rows, freedom = np.full(KNOTS, slope), 1e6 * np.diff(np.eye(KNOTS), axis=0), 0.0
    else:
        penalty_rows = np.diff(np.eye(KNOTS), axis=0) / np.sqrt(_PRIOR_VARIANCES[best] * flexibility)[:, None]
        unit = np.linalg.norm(target) or 1.0
        stacked, goal = np.vstack([design, penalty_rows]), np.r_[target / unit, np.zeros(KNOTS - 1)]
        slopes = unit * scipy.optimize.nnls(stacked, goal, maxiter=500)[0]
        freedom = float(np.sum(gains[best] / (1 + gains[best])))
    size = np.abs(labels).max() or 1
    slopes = np.maximum(slopes, _LEAST_SLOPE * (slopes.max() if slopes.max() > _ROUNDING * size else size))
    return _Spline(knots, slopes, float(centre[-1] - centre[:-1] @ slopes), penalty_rows, freedom)


def _direction_step(x: Floats, free: slice, rows: Floats, labels: Floats, weights: Floats, spline: _Spline) -> Floats:
    """Take one Gauss-Newton step in x and the link together, shortened until it helps, and return the new x."""
    index, link, root = rows @ x, spline.link, np.sqrt(weights)
    across = rows[:, free] - np.outer(index, x[free])
    # The labels' unit is divided out, so that the solve does not mistake the direction's part or the link's for rounding.
    unit = float(labels.std()) or 1.0
    slopes = link.derivative(index)[:, None] / unit
    jacobian = np.c_[across * slopes, np.ones(len(index)), integrated_hats(spline.knots, index)]
    width, scaled = across.shape[1], jacobian * root[:, None]
    normal, gradient = scaled.T @ scaled, scaled.T @ (root * (labels - link(index)))
    penalty = spline.penalty_rows.T @ spline.penalty_rows
    normal[-KNOTS:, -KNOTS:] += penalty
    gradient[-KNOTS:] -= penalty @ spline.slopes
    damping = np.r_[np.full(width, 1e-4 * np.trace(normal[:width, :width]) / width), np.full(KNOTS + 1, 1e-9)] + 1e-300
    step = np.linalg.lstsq(normal + np.diag(damping), gradient)[0]

    def objective_after(share: float) -> tuple[float, Floats]:
        moved = x.copy()
        moved[free] += share * step[:width] / unit
        moved /= np.linalg.norm(moved)
        trial = replace(spline, slopes=spline.slopes + share * step[-KNOTS:], start=spline.start + share * step[width])
        means = trial.start + integrated_hats(trial.knots, rows @ moved) @ trial.slopes
        return float(weights @ (labels - means) ** 2 + trial.slopes @ penalty @ trial.slopes), moved

    current = objective_after(0)[0]
    return next((moved for value, moved in map(objective_after, (1, 0.5, 0.25, 0.1)) if value < current), x)
