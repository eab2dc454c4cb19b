"""Kernel ridge regression under any loss and link, by iteratively reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.inner_product import kernel_between
from frugalfit.gp.posterior import Posterior
from frugalfit.losses import Link, Loss, PowerLoss
from frugalfit.models.wide.search import Expansion, Member

_PENALTY_FACTORS = np.logspace(1.5, -2, 8)
_STEPS, _TOLERANCE = 30, 1e-4
# More labels are split into parts, whose fits are averaged (Zhang, Duchi and Wainwright, 2015). That bounds memory.
_PART_LABELS = 5000
# Relative to the errors. Unsmoothed, the l_1 loss has no curvature from which to tell what leaving a label out does.
_SMOOTHING = 0.3


@dataclass(frozen=True)
class _Solution:
    dual: Floats
    offset: float
    held_out: Floats


@dataclass(frozen=True)
class _Objective:
    """sum loss(label - link(index)) + penalty dual' K dual / 2, where index = start + K dual."""

    loss: Loss
    link: Link
    start: float
    information: float
    """A typical label's curvature in the index, by which a noise variance becomes a penalty."""
    constant: bool

    def value(self, labels: Floats, index: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            means = self.link(index)
            return float(np.nan_to_num(self.loss.value(labels - means, means).sum(), nan=np.inf))

    def linearised(self, labels: Floats, index: Floats) -> tuple[Floats, Floats]:
        """Each label's gradient and curvature in the index."""
        means, slopes = self.link(index), self.link.derivative(index) / self.loss.unit
        residuals = labels - means
        gradients = self.loss.gradient(residuals, means)
        # Where the loss grows slower than a parabola, the parabola that lies above it gives a safe step.
        secants = gradients * self.loss.unit / np.where(residuals == 0, 1, residuals)
        return gradients * slopes, np.maximum(self.loss.curvature(residuals, means), secants) * slopes**2

    def minimise(self, kernel: Floats, labels: Floats, noise: float, dual: Floats | None = None) -> _Solution:
        # The constant's prior counts for a hundredth of a label.
        penalty, constant = noise * self.information, 100 * noise * self.constant
        kernel = kernel + constant
        dual = np.zeros(len(labels)) if dual is None else dual

        def penalised(dual: Floats) -> float:
            fitted = kernel @ dual
            return self.value(labels, self.start + fitted) + penalty * float(dual @ fitted) / 2

        value = penalised(dual)
        for _ in range(_STEPS):
            fitted = kernel @ dual
            gradients, curvatures = self.linearised(labels, self.start + fitted)
            curvatures = np.maximum(curvatures, 1e-4 * self.information)
            posterior = Posterior(kernel, penalty / curvatures, fitted + gradients / curvatures)
            steps = (dual + (posterior.dual - dual) / 2**halvings for halvings in range(12))
            dual = next((step for step in steps if penalised(step) <= value), dual)
            before, value = value, penalised(dual)
            if before - value <= _TOLERANCE * value or (self.loss == PowerLoss() and self.link.is_identity):
                break
        held_out = self.start + posterior.labels - posterior.held_out_errors
        return _Solution(dual, self.start + constant * dual.sum(), held_out)


def refit(found: Expansion, rows: Block, labels: Floats, loss: Loss, link: Link, constant: bool) -> Expansion:
    """Fit the leading member's kernel to all the labels. `found` came from the first of them, on the index's scale."""
    best, searched = found.members[0], len(found.held_out)
    points = best.metric.points(rows)

    def kernel(a: slice, b: slice) -> Floats:
        return kernel_between(best.kernel, points[a], points[b].densified())

    objective, noise = _objective(found, labels[:searched], loss, link, constant), found.noise
    if not (loss == PowerLoss() and link.is_identity):
        noise = _best_noise(objective, kernel(slice(searched), slice(searched)), labels[:searched], noise)
    count = -(-len(labels) // _PART_LABELS)
    parts = [slice(k, None, count) for k in range(count)]
    dual, held_out, offset = np.zeros(len(labels)), np.zeros(len(labels)), 0.0
    for own in parts:
        solution = objective.minimise(kernel(own, own), labels[own], noise / count)
        dual[own], offset = solution.dual / count, offset + solution.offset / count
        for part in parts:
            values = solution.held_out if part is own else kernel(part, own) @ solution.dual + solution.offset
            held_out[part] += values / count
    return Expansion([Member(best.metric, best.kernel, dual)], offset, noise, held_out, found.settings + 2)


def _objective(found: Expansion, labels: Floats, loss: Loss, link: Link, constant: bool) -> _Objective:
    errors = labels - link(found.held_out)
    if isinstance(loss, PowerLoss) and loss.p != 2:
        unit = np.median(np.abs(errors)) if loss.has_kink else loss.scaled_to(errors, np.ones(len(errors))).unit
        loss = replace(loss, unit=float(unit) or 1.0).smoothed(_SMOOTHING)
    start = float(link.rough_inverse(np.r_[labels, labels.mean()])[-1]) if constant else 0.0
    objective = _Objective(loss, link, start, 1.0, constant)
    return replace(objective, information=float(objective.linearised(labels, found.held_out)[1].mean()) or 1.0)


def _best_noise(objective: _Objective, kernel: Floats, labels: Floats, noise: float) -> float:
    """Near the Gaussian fit's, by the loss of the held-out predictions."""
    losses, dual = [], None
    for factor in _PENALTY_FACTORS:
        solution = objective.minimise(kernel, labels, factor * noise, dual)
        losses.append(objective.value(labels, solution.held_out))
        dual = solution.dual
    return float(noise * _PENALTY_FACTORS[np.argmin(losses)])
