"""Bayesian model averaging over corrections of spectra, weightings of the principal components, and kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.metric import Metric, metric_of
from frugalfit.geometry.spectra import Correction
from frugalfit.geometry.wide import WideProfile
from frugalfit.gp.inner_product import kernel_between
from frugalfit.gp.noise_average import NoiseAverage
from frugalfit.models.wide.variances import block_gram, learn_variances, prior_variances, standout_columns

_POWERS, _SPECTRA_POWERS = (1.0, 0.0, -0.5), (0.0, -0.5)
_KERNELS = ("linear", "tanimoto", "gaussian 0.25", "gaussian 1", "gaussian 4")
_SPECTRA_KERNELS = ("linear", "gaussian 1", "gaussian 4", "gaussian 32")
# No candidate is the true model, so the evidence is surer than it should be. It is raised to this power.
_TEMPERING = 0.5
_MOST_TERMS, _LEAST_WEIGHT = 8, 0.02


@dataclass(frozen=True, eq=False)
class KernelTerm:
    """One term of a fitted function: kernel(row, labelled rows) @ dual, under the metric at this place in a list."""

    metric: int
    kernel: str
    dual: Floats


@dataclass(frozen=True, eq=False)
class Expansion:
    """The function offset + the sum of the terms, of which the first weighs most."""

    metrics: list[Metric]
    terms: list[KernelTerm]
    blend: Floats
    """The terms' kernels, times these, add up to one kernel that stands for them all at this `noise`."""
    offset: float
    noise: float
    group_variance: float
    """Those of the first term, in the units of its kernel."""
    held_out: Floats
    """The function's value on each labelled row, had it not seen that label."""
    settings: float
    """How many were tuned on all the labels, and so are not held out."""


class MetricSearch:
    """The metrics that some labels suggest. The trend and the flexible model share those that both try."""

    def __init__(self, wide: WideProfile, rows: Block, labels: Floats) -> None:
        self.wide, self.rows, self.labels = wide, rows, labels
        self.standardised = (labels - labels.mean()) / (labels.std() or 1.0)
        self._standouts = standout_columns(wide, rows, self.standardised)
        self._found: dict[Correction, list[Metric]] = {}

    @property
    def settings(self) -> int:
        """How many are tuned for each metric."""
        return len(self.wide.blocks) - 1 + 5 * len(self._standouts)

    def metrics(self, *, linear: bool) -> Iterator[Metric]:
        for correction in self.wide.corrections:
            if not (linear and correction.normalise):
                if correction not in self._found:
                    self._found[correction] = list(self._under(correction))
                yield from self._found[correction]

    def _under(self, correction: Correction) -> Iterator[Metric]:
        wide, priors = self.wide, prior_variances(self.wide, len(self._standouts))
        blocks, corrected = wide.components(correction) + self._standouts, correction(self.rows)
        for power in _SPECTRA_POWERS if wide.has_spectra else _POWERS:
            variances = priors
            if len(blocks) > 1:
                grams = [block_gram(block, corrected, power) for block in blocks]
                variances, _ = learn_variances(grams, priors, self.standardised)
            yield metric_of(blocks, variances / variances.sum(), power, correction, wide.width)


def average_kernels(search: MetricSearch, same_group: Floats | None, *, linear: bool, constant: bool) -> Expansion:
    """With `linear`, every term is linear in the pool's columns. Without `constant`, it also passes through 0.

    `same_group` is the kernel of an effect that the labels of a group share.
    """
    wide, rows, labels = search.wide, search.rows, search.labels
    mean, unit = labels.mean() if constant else 0.0, labels.std() or 1.0
    kernels = ("linear",) if linear else _SPECTRA_KERNELS if wide.has_spectra else _KERNELS
    tried: list[tuple[Metric, str, float]] = []
    fits = []
    for metric in search.metrics(linear=linear):
        metric = metric if constant else replace(metric, centre=np.zeros(wide.width))
        points = metric.points(rows).densified()
        products = points.inner(points)
        for kernel in kernels:
            matrix, shared = kernel_between(kernel, points, points, products), 0.0
            if same_group is not None:
                variances, _ = learn_variances([matrix, same_group], np.full(2, 0.25), search.standardised)
                shared = float(variances[1] / variances[0])
                matrix += shared * same_group
            tried.append((metric, kernel, shared))
            fits.append(NoiseAverage(matrix, (labels - mean) / unit, constant))

    weights = softmax(_TEMPERING * np.array([fit.log_evidence for fit in fits]))
    best = np.argsort(-weights, kind="stable")[:_MOST_TERMS]
    best = best[weights[best] >= _LEAST_WEIGHT * weights.max()]
    shares = unit * weights / weights[best].sum()
    # Each label's error is averaged with the weights that the other labels give, so the choice flatters none.
    held_out_weights = softmax(_TEMPERING * np.array([fit.held_out_log_evidence for fit in fits]), axis=0)
    errors = unit * np.sum(held_out_weights * [fit.held_out_errors for fit in fits], axis=0)
    metrics = list(dict.fromkeys(tried[k][0] for k in best))
    terms = [KernelTerm(metrics.index(tried[k][0]), tried[k][1], shares[k] * fits[k].dual) for k in best]
    offset = mean + sum(shares[k] * fits[k].offset for k in best)
    noises = np.array([fits[k].noise for k in best])
    blend = weights[best] / weights[best].sum() * noises[0] / noises
    return Expansion(
        metrics, terms, blend, float(offset), float(noises[0]), tried[best[0]][2], labels - errors, search.settings
    )
