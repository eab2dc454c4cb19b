"""The blend of a wide pool's kernels under any loss and link, on all the labels and with their folds held out."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Block, Floats
from frugalfit.gp.censoring import condition_censored
from frugalfit.gp.inner_product import kernel_between
from frugalfit.gp.likelihood import Gaussian, Likelihood, Linked, condition
from frugalfit.gp.regression import GROUP, Labelled
from frugalfit.gp.warp import Warp
from frugalfit.losses import Link, Loss, PowerLoss
from frugalfit.models.wide.search import Expansion
from frugalfit.pool.base import add_up

# Around the Gaussian fit's ratio of noise to signal.
_NOISE_FACTORS = np.logspace(1.5, -2, 8)
_BLENDED_TERMS = 4
# More labels are split into parts, whose fits are averaged (Zhang, Duchi and Wainwright, 2015). That bounds memory.
_PART_LABELS = 5000


def same_group(data: Labelled, rows: slice) -> Floats | None:
    points = data.inputs.get(GROUP)
    return None if points is None else 1.0 * (points[rows, None] == points[rows]).all(axis=2)


def refit(found: Expansion, rows: Block, data: Labelled, loss: Loss, link: Link, constant: bool) -> Expansion:
    """`found` came from the first of the labels, on the index's scale."""
    labels, searched, leading = data.labels, len(found.held_out), found.terms[:_BLENDED_TERMS]
    blend, points = found.blend[: len(leading)], [metric.points(rows) for metric in found.metrics]
    likelihood, information = _likelihood(found, labels[:searched], loss, link, constant)
    centre, scale, scaled = likelihood.warp.centre, likelihood.warp.scale, loss.scaled_to(labels, np.ones(len(labels)))

    def kernel(a: slice, b: slice) -> Floats:
        terms = (kernel_between(t.kernel, points[t.metric][a], points[t.metric][b].densified()) for t in leading)
        return add_up(share * term for share, term in zip(blend, terms, strict=True))

    def solve(
        part: slice, matrix: Floats, noise: float, belief: Floats | None = None
    ) -> tuple[Floats, float, Floats, Floats]:
        """The dual coefficients, the offset, the held-out index, and the belief to go on from."""
        # The constant's prior counts for a hundredth of a label.
        flat, groups, size = 100 * noise * constant, same_group(data, part), 1 / (noise * information)
        prior = size * (matrix + flat + (0 if groups is None else found.group_variance * groups))
        posterior, belief = condition(prior, 1.0, labels[part], likelihood, belief)
        if data.censoring is not None:
            # Only the ratio of noise to signal is known so far, and a limit's distance needs their size.
            unit = float(np.mean(posterior.held_out_errors * posterior.dual)) or 1.0
            posterior = condition_censored(unit * prior, unit, posterior.labels, data.censoring[part])[0]
            size *= unit
        dual = scale * size * posterior.dual
        held_out = posterior.held_out(None if data.folds is None else data.folds[part])[0]
        return dual, centre + flat * dual.sum(), centre + scale * held_out, belief

    def total_loss(index: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            means = link(index)
            return float(np.nan_to_num(scaled.value(labels[: len(means)] - means, means).sum(), nan=np.inf))

    noise, first = found.noise, slice(searched)
    if not likelihood.is_gaussian:
        matrix, losses, belief = kernel(first, first), [], None
        for factor in _NOISE_FACTORS:
            *_, index, belief = solve(first, matrix, factor * noise, belief)
            losses.append(total_loss(index))
        noise *= float(_NOISE_FACTORS[np.argmin(losses)])
    count = -(-len(labels) // _PART_LABELS)
    parts = [slice(k, None, count) for k in range(count)]
    dual, held_out, offset = np.zeros(len(labels)), np.zeros(len(labels)), 0.0
    for own in parts:
        coefficients, constant_term, index, _ = solve(own, kernel(own, own), noise / count)
        dual[own], offset = coefficients / count, offset + constant_term / count
        for part in parts:
            held_out[part] += (index if part is own else kernel(part, own) @ coefficients + constant_term) / count
    terms = [replace(term, dual=share * dual) for share, term in zip(blend, leading, strict=True)]
    refitted = replace(found, terms=terms, offset=offset, noise=noise, held_out=held_out, settings=found.settings + 2)
    if link.is_identity and searched == len(labels) and data.folds is None and data.censoring is None:
        # Least squares wastes the least of a few labels, so it often wins under another loss too.
        return min(found, refitted, key=lambda expansion: total_loss(expansion.held_out))
    return refitted


def _likelihood(found: Expansion, labels: Floats, loss: Loss, link: Link, constant: bool) -> tuple[Likelihood, float]:
    """With a typical label's curvature in the process, by which a ratio of noise to signal becomes a prior variance."""
    errors = labels - link(found.held_out)
    centre = float(link.rough_inverse(np.r_[labels, labels.mean()])[-1]) if constant else 0.0
    warp = Warp("identity", centre=centre, scale=1.0 if loss.link else float(link.rough_inverse(labels).std()) or 1.0)
    if loss == PowerLoss() and link.is_identity:
        return Gaussian(warp), 1.0
    if isinstance(loss, PowerLoss):
        # Unsmoothed, the l_1 loss has no curvature from which to tell what leaving a label out does.
        unit = np.median(np.abs(errors)) if loss.has_kink else loss.scaled_to(errors, np.ones(len(errors))).unit
        loss = replace(loss, unit=float(unit) or 1.0).smoothed(1.0)
    likelihood = Linked(loss, link, warp)
    factors = likelihood.sites(labels, (found.held_out - centre) / warp.scale, np.zeros(len(labels)))[1]
    return likelihood, float(np.mean(1 / factors))
