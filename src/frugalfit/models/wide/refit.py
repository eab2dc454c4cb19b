"""Kernel ridge regression under any loss and link, by iteratively reweighted least squares."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.inner_product import kernel_between
from frugalfit.gp.posterior import Posterior
from frugalfit.losses import Link, Loss, PowerLoss
from frugalfit.models.wide.search import Expansion
from frugalfit.pool.base import add_up

_PENALTY_FACTORS = np.logspace(1.5, -2, 8)
_BLENDED_MEMBERS = 4
_FOLDS, _FOLDED_LABELS = 6, 1000
_STEPS, _TOLERANCE = 30, 1e-4
# More labels are split into parts, whose fits are averaged (Zhang, Duchi and Wainwright, 2015). That bounds memory.
_PART_LABELS = 5000
# Relative to the median error. Unsmoothed, the l_1 loss has no curvature from which to tell what leaving a label out does.
_SMOOTHING = 1.0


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

    @property
    def is_quadratic(self) -> bool:
        return self.loss == PowerLoss() and self.link.is_identity

    def derivatives(self, labels: Floats, index: Floats, *, cautious: bool = False) -> tuple[Floats, Floats]:
        """Each label's gradient and curvature in the index. A `cautious` curvature gives a step that cannot overshoot."""
        means, slopes = self.link(index), self.link.derivative(index) / self.loss.unit
        residuals = labels - means
        gradients, curvatures = self.loss.gradient(residuals, means), self.loss.curvature(residuals, means)
        if cautious:
            curvatures = np.maximum(curvatures, gradients * self.loss.unit / np.where(residuals == 0, 1, residuals))
        return gradients * slopes, curvatures * slopes**2

    def solve(self, kernel: Floats, labels: Floats, noise: float, dual: Floats | None = None) -> _Solution:
        """A label can hold a user's link where it is flat, which one Newton step cannot see. So folds are fitted anew."""
        solution = self._minimise(kernel, labels, noise, dual)
        if self.link.is_identity or self.loss.link or not _FOLDS <= len(labels) <= _FOLDED_LABELS:
            return solution
        held_out = np.empty(len(labels))
        for fold in np.arange(len(labels)) % _FOLDS == np.arange(_FOLDS)[:, None]:
            without = self._minimise(kernel[np.ix_(~fold, ~fold)], labels[~fold], noise)
            held_out[fold] = kernel[np.ix_(fold, ~fold)] @ without.dual + without.offset
        return replace(solution, held_out=held_out)

    def _minimise(self, kernel: Floats, labels: Floats, noise: float, dual: Floats | None = None) -> _Solution:
        # The constant's prior counts for a hundredth of a label.
        penalty, constant = noise * self.information, 100 * noise * self.constant
        kernel = kernel + constant
        dual = np.zeros(len(labels)) if dual is None else dual

        def penalised(dual: Floats) -> float:
            fitted = kernel @ dual
            return self.value(labels, self.start + fitted) + penalty * float(dual @ fitted) / 2

        def newton_step(dual: Floats, *, cautious: bool) -> Posterior:
            """Ridge regression on the working labels."""
            fitted = kernel @ dual
            gradients, curvatures = self.derivatives(labels, self.start + fitted, cautious=cautious)
            curvatures = np.maximum(curvatures, 1e-4 * self.information)
            return Posterior(kernel, penalty / curvatures, fitted + gradients / curvatures)

        value = penalised(dual)
        for _ in range(0 if self.is_quadratic else _STEPS):
            move = newton_step(dual, cautious=True).dual - dual
            steps = (dual + move / 2**halvings for halvings in range(12))
            dual = next((step for step in steps if penalised(step) <= value), dual)
            before, value = value, penalised(dual)
            if before - value <= _TOLERANCE * value:
                break
        # One Newton step without each label in turn (Rahnama Rad and Maleki, 2020).
        last = newton_step(dual, cautious=False)
        dual = last.dual if self.is_quadratic else dual
        return _Solution(dual, self.start + constant * dual.sum(), self.start + last.labels - last.held_out_errors)


def refit(found: Expansion, rows: Block, labels: Floats, loss: Loss, link: Link, constant: bool) -> Expansion:
    """Fit the leading members' blend to all the labels. `found` came from the first of them, on the index's scale."""
    searched, leading = len(found.held_out), found.members[:_BLENDED_MEMBERS]
    blend = found.blend[: len(leading)]
    points = {metric: metric.points(rows) for metric in dict.fromkeys(member.metric for member in leading)}

    def kernel(a: slice, b: slice) -> Floats:
        terms = (kernel_between(m.kernel, points[m.metric][a], points[m.metric][b].densified()) for m in leading)
        return add_up(share * term for share, term in zip(blend, terms, strict=True))

    objective, noise = _objective(found, labels[:searched], loss, link, constant), found.noise
    if not objective.is_quadratic:
        noise = _best_noise(objective, kernel(slice(searched), slice(searched)), labels[:searched], noise)
    count = -(-len(labels) // _PART_LABELS)
    parts = [slice(k, None, count) for k in range(count)]
    dual, held_out, offset = np.zeros(len(labels)), np.zeros(len(labels)), 0.0
    for own in parts:
        solution = objective.solve(kernel(own, own), labels[own], noise / count)
        dual[own], offset = solution.dual / count, offset + solution.offset / count
        for part in parts:
            values = solution.held_out if part is own else kernel(part, own) @ solution.dual + solution.offset
            held_out[part] += values / count
    members = [replace(member, dual=share * dual) for share, member in zip(blend, leading, strict=True)]
    refitted = Expansion(members, blend, offset, noise, held_out, found.settings + 2)
    if link.is_identity and searched == len(labels):
        # Least squares wastes the least of a few labels, so it often wins under another loss too.
        return min(found, refitted, key=lambda expansion: objective.value(labels, expansion.held_out))
    return refitted


def _objective(found: Expansion, labels: Floats, loss: Loss, link: Link, constant: bool) -> _Objective:
    errors = labels - link(found.held_out)
    if isinstance(loss, PowerLoss) and loss.p != 2:
        unit = np.median(np.abs(errors)) if loss.has_kink else loss.scaled_to(errors, np.ones(len(errors))).unit
        loss = replace(loss, unit=float(unit) or 1.0).smoothed(_SMOOTHING)
    start = float(link.rough_inverse(np.r_[labels, labels.mean()])[-1]) if constant else 0.0
    objective = _Objective(loss, link, start, 1.0, constant)
    return replace(objective, information=float(objective.derivatives(labels, found.held_out)[1].mean()) or 1.0)


def _best_noise(objective: _Objective, kernel: Floats, labels: Floats, noise: float) -> float:
    """Near the Gaussian fit's, by the loss of the held-out predictions."""
    losses, dual = [], None
    for factor in _PENALTY_FACTORS:
        solution = objective.solve(kernel, labels, factor * noise, dual)
        losses.append(objective.value(labels, solution.held_out))
        dual = solution.dual
    return float(noise * _PENALTY_FACTORS[np.argmin(losses)])
