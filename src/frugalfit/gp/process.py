"""A Gaussian process whose settings are learned from the labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.optimize import minimize

from frugalfit.arrays import Floats, Positions
from frugalfit.scores.views import Views, distances, matern

# Learning the settings inverts the kernel matrix many times, so it sees only this many of the labels.
_TUNING_LABELS, _TUNING_STEPS = 350, 20
# Labels are scaled to variance 1, so this leaves their mean free.
_MEAN_VARIANCE = 3.0


@dataclass(frozen=True)
class Inputs:
    views: Views
    trends: tuple[Floats, ...]
    """Sets of linear features, each with a variance of its own."""
    extremity: Floats

    def __getitem__(self, rows: Positions | slice) -> "Inputs":
        return Inputs(self.views[rows], tuple(trend[rows] for trend in self.trends), self.extremity[rows])


class Settings(NamedTuple):
    """Logarithms, all but the last. The kernel is the sum of five kinds of term, and noise."""

    relevance: Floats
    """Of each column, in every term that is built on columns."""
    sharpness: Floats
    """One over the length scale of the two smooth terms: on the points, and on their ranks."""
    smooth: Floats
    """The variances of those two."""
    columnwise: Floats
    """The variances of a linear and of a curved effect of each column alone."""
    trends: Floats
    noise: Floats
    noise_growth: Floats
    """The power of a row's extremity by which its noise variance grows."""


def _prior(columns: int, trends: int, *, free_trend: bool) -> tuple[Settings, Settings]:
    """The centre and the spread of each setting, before any label."""
    trend = (np.log(100), 0) if free_trend else (np.log(0.1 / trends), 2)
    entries = [
        (columns, 0, 0.9),
        (2, np.log(1.15), 0.7),
        (2, np.log(0.25), 1.5),
        (2, np.log([0.3, 0.1]), 1.5),
        (trends, *trend),
        (1, np.log(0.1), 1.5),
        (1, 0.3, 0.5),
    ]
    centre, spread = (Settings(*(np.full(entry[0], entry[k], float) for entry in entries)) for k in (1, 2))
    return centre, spread


class Process:
    """The posterior, given labels scaled to about mean 0 and variance 1."""

    def __init__(self, inputs: Inputs, labels: Floats, *, free_trend: bool = False) -> None:
        """With `free_trend`, nothing is assumed of the size of the linear part."""
        few = np.linspace(0, len(labels) - 1, min(len(labels), _TUNING_LABELS)).astype(np.intp)
        self._settings = _tuned(inputs[few], labels[few], free_trend)
        self._linear, self._smooth = _features(inputs, self._settings)
        kernel = self._linear @ self._linear.T + _MEAN_VARIANCE
        for view, variance in zip(self._smooth, np.exp(self._settings.smooth), strict=True):
            kernel += variance * matern(view, view)
        noise = _noise(inputs, self._settings)
        precision, _ = _inverse(kernel, noise)
        self._dual = precision @ labels
        self.held_out_errors = self._dual / np.diag(precision)
        """Each label minus what the others predict for it."""
        self._doubt = max(float(np.median(1 / np.diag(precision) - noise)), 0)

    def predict(self, inputs: Inputs) -> Floats:
        mean = np.empty(len(inputs.extremity))
        weights, own = self._linear.T @ self._dual, [view.astype(np.float32) for view in self._smooth]
        for start in range(0, len(mean), 256):
            part = slice(start, start + 256)
            linear, smooth = _features(inputs[part], self._settings)
            mean[part] = linear @ weights + _MEAN_VARIANCE * self._dual.sum()
            for view, seen, variance in zip(smooth, own, np.exp(self._settings.smooth), strict=True):
                mean[part] += variance * (matern(view.astype(np.float32), seen) @ self._dual)
        return mean

    def spread(self, inputs: Inputs) -> Floats:
        """Roughly how far a label lies from its prediction."""
        return np.sqrt(_noise(inputs, self._settings) + self._doubt)


def _features(inputs: Inputs, settings: Settings) -> tuple[Floats, list[Floats]]:
    """Features whose inner product gives the linear terms (by column, then the trends), and the smooth terms' points."""
    views, relevance = inputs.views, np.exp(settings.relevance)
    straight, curved = np.exp(settings.columnwise / 2)
    by_column = (
        np.concatenate([1.3 * straight * views.points[..., None], curved * views.bumps], axis=2) * relevance[:, None]
    )
    trends = (trend * size for trend, size in zip(inputs.trends, np.exp(settings.trends / 2), strict=True))
    scales = np.outer(np.exp(settings.sharpness), relevance)
    return np.hstack([by_column.reshape(len(by_column), -1), *trends]), [
        views.points * scales[0],
        views.ranks * scales[1],
    ]


def _noise(inputs: Inputs, settings: Settings) -> Floats:
    return np.exp(settings.noise) * np.maximum(inputs.extremity, 1e-2) ** settings.noise_growth


def _inverse(kernel: Floats, noise: Floats) -> tuple[Floats, float]:
    """The inverse of kernel + noise, and the logarithm of its determinant."""
    diagonal = np.diag_indices_from(kernel)
    kernel[diagonal] = kernel[diagonal] * (1 + 1e-10) + noise
    root, failed = dpotrf(kernel, lower=True)
    if failed:
        return _inverse(kernel, 10 * noise + 1e-8 * kernel[diagonal])
    log_determinant = 2 * np.log(np.diag(root)).sum()
    lower, _ = dpotri(root, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse[diagonal] /= 2
    return inverse, log_determinant


def _tuned(inputs: Inputs, labels: Floats, free_trend: bool) -> Settings:
    """The most probable settings. Their prior has heavy tails, so that clear evidence can overrule it."""
    centre, spread = _prior(inputs.views.points.shape[1], len(inputs.trends), free_trend=free_trend)
    middle, scale, edges = (
        np.concatenate(centre),
        np.concatenate(spread),
        np.cumsum([len(part) for part in centre])[:-1],
    )

    def settings_at(u: Floats) -> Settings:
        return Settings(*np.split(middle + scale * u, edges))

    def cost(u: Floats) -> tuple[float, Floats]:
        value, gradient = _misfit(inputs, labels, settings_at(u))
        return value + 5 * np.log1p(u * u / 10).sum(), np.concatenate(gradient) * scale + u / (1 + u * u / 10)

    options = {"maxfun": _TUNING_STEPS, "ftol": 1e-4}
    start = np.zeros(len(middle))
    return settings_at(
        minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(-9, 6)] * len(start), options=options).x
    )


def _misfit(inputs: Inputs, labels: Floats, settings: Settings) -> tuple[float, Settings]:
    """The negative log marginal likelihood. Its derivative along any dK is sum(W * dK) / 2, with W as below."""
    linear, smooth = _features(inputs, settings)
    kernel, terms = linear @ linear.T + _MEAN_VARIANCE, []
    for view, variance in zip(smooth, np.exp(settings.smooth), strict=True):
        r = distances(view, view)
        decay = variance * np.exp(-r)
        terms.append((view, decay, (1 + r) * decay))
        kernel += terms[-1][2]
    noise = _noise(inputs, settings)
    precision, log_determinant = _inverse(kernel, noise)
    dual = precision @ labels
    W = precision - np.outer(dual, dual)

    by_feature = np.sum((W @ linear) * linear, axis=0)
    columns, knots = inputs.views.bumps.shape[1:]
    by_column, *by_trend = np.split(
        by_feature, np.cumsum([columns * (knots + 1), *(t.shape[1] for t in inputs.trends)])[:-1]
    )
    by_column = by_column.reshape(columns, knots + 1)
    # Stretching column k changes (1 + r) exp(-r) by -exp(-r) (x_ik - x_jk)^2.
    stretch = np.array(
        [np.sum((M @ view) * view, axis=0) - M.sum(axis=1) @ view**2 for view, M in ((v, W * d) for v, d, _ in terms)]
    )
    by_row = np.diag(W) * noise / 2
    gradient = Settings(
        relevance=by_column.sum(axis=1) + stretch.sum(axis=0),
        sharpness=stretch.sum(axis=1),
        smooth=np.array([np.vdot(W, term) / 2 for _, _, term in terms]),
        columnwise=np.array([by_column[:, 0].sum(), by_column[:, 1:].sum()]) / 2,
        trends=np.array([part.sum() / 2 for part in by_trend]),
        noise=by_row.sum(keepdims=True),
        noise_growth=np.array([by_row @ np.log(np.maximum(inputs.extremity, 1e-2))]),
    )
    return float(dual @ labels + log_determinant) / 2, gradient
