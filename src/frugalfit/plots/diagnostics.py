"""Plots of a fitted model. With several targets, `target` is the number of the one to draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from frugalfit.arrays import Floats, Positions
from frugalfit.fitting import Model
from frugalfit.plots.style import BLUE, GREY, ORANGE, RED, axes_or_new, plain
from frugalfit.sampling.surveys import pool_for, survey_for
from frugalfit.threads import serial_blas
from frugalfit.wording import percent

_POINTS = {"s": 16, "color": BLUE, "alpha": 0.7, "linewidths": 0}
_MOST_POINTS = 3000


def plot_bound(
    models: Sequence[Model], ax: Axes | None = None, *, epsilon: float = 0.1, confidence: float = 0.9, target: int = 0
) -> Axes:
    """The bound of each model against its labels, and the last one's forecast. The models are stages of one sample."""
    ax = axes_or_new(ax)
    counts = [np.isfinite(_labels(model, target)).sum() for model in models]
    bounds = np.array([model.targets[target].uncertainty.bound(confidence) for model in models])
    shown = np.isfinite(bounds) & (bounds > 0)
    ax.plot(np.compress(shown, counts), bounds[shown], "o-", color=BLUE, label="bound")
    last = models[-1].targets[target].uncertainty
    if last.reason is None and last.drawn < last.on_offer:
        reach = max(1.3 * (last.more_labels(epsilon, confidence) or 0), 0.5 * last.drawn)
        more = np.unique(np.linspace(0, min(reach, 0.95 * (last.on_offer - last.drawn)), 30).astype(int))
        ax.plot(
            counts[-1] + more,
            [last.bound(confidence, last.drawn + k) for k in more],
            "--",
            color=BLUE,
            label="forecast",
        )
    ax.axhline(epsilon, color=ORANGE, linewidth=1, label=f"target, {percent(epsilon)}")
    ax.set(yscale="log", xlabel="labels", ylabel="loss above the all-label fit")
    ax.set_xlim(left=0)
    wide = ax.get_ylim()[1] > 300 * ax.get_ylim()[0]
    ax.yaxis.set_major_locator(LogLocator(subs=[1] if wide else [1, 2, 5]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: percent(value)))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.legend(frameon=False)
    return ax


def plot_coefficients(
    model: Model, ax: Axes | None = None, *, confidence: float = 0.9, target: int = 0, most: int = 15
) -> Axes:
    """The `most` clearest coefficients with their intervals, each over its own size so that units can share an axis."""
    ax, fit = axes_or_new(ax), model.targets[target]
    widths = fit.uncertainty.half_widths(confidence)
    used = np.flatnonzero(fit.coef)
    order = used[np.argsort(widths[used] / np.abs(fit.coef[used]), kind="stable")][:most]
    scale = np.abs(fit.coef[order]) + np.where(np.isfinite(widths[order]), widths[order], 0)
    ax.errorbar(
        fit.coef[order] / scale, -np.arange(len(order)), xerr=np.minimum(widths[order] / scale, 2), fmt="o", color=BLUE
    )
    names = model.feature_names
    ax.set_yticks(-np.arange(len(order)), [f"{plain(names[j], 24)}: {fit.coef[j]:.3g}" for j in order])
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set_xticks([-1, 0, 1], ["lowers", "0", "raises"])
    ax.set_xlim(-1.1, 1.1)
    return ax


def plot_predictions(model: Model, ax: Axes | None = None, *, target: int = 0) -> Axes:
    """Each label against the prediction that the other labels give for it."""
    ax, labels = axes_or_new(ax), _labels(model, target)
    _scatter(ax, labels, model.targets[target].held_out)
    ax.axline((float(np.nanmean(labels)),) * 2, slope=1, color=GREY, linewidth=1)
    ax.set(xlabel="measured", ylabel="predicted without it")
    return ax


def plot_residuals(model: Model, ax: Axes | None = None, *, ids: Sequence[str] | None = None, target: int = 0) -> Axes:
    """Held-out residuals, with the most suspect labels named. `ids` lines up with the sample, and defaults to positions."""
    ax, predicted = axes_or_new(ax), model.targets[target].held_out
    residuals = _labels(model, target) - predicted
    _scatter(ax, predicted, residuals)
    middle = (np.nanmin(predicted) + np.nanmax(predicted)) / 2
    for k in suspects(model, target, 3):
        name, side = plain(ids[k] if ids else str(model.sample.indices[k]), 16), -1 if predicted[k] > middle else 1
        ax.scatter(predicted[k], residuals[k], s=24, color=RED, linewidths=0)
        offset = {"xytext": (5 * side, 0), "textcoords": "offset points", "ha": "left" if side > 0 else "right"}
        ax.annotate(name, (predicted[k], residuals[k]), fontsize="small", color=RED, va="center", **offset)  # type: ignore[arg-type]
    ax.axhline(0, color=GREY, linewidth=1)
    ax.set(xlabel="predicted without it", ylabel="measured minus predicted")
    return ax


def plot_link(model: Model, ax: Axes | None = None, *, target: int = 0) -> Axes:
    """The labels against the model's index, X @ coef + intercept, with the link drawn through them."""
    ax, index = axes_or_new(ax), model.targets[target].index
    _scatter(ax, index, _labels(model, target))
    grid = np.linspace(np.nanmin(index), np.nanmax(index), 200)
    ax.plot(grid, model.link(grid), color=ORANGE, label=f"{model.link.name} link")
    ax.set(xlabel="index: the weighted sum of the features", ylabel="measured")
    ax.legend(frameon=False)
    return ax


@serial_blas
def plot_pool(model: Model, X: Any, ax: Axes | None = None) -> Axes:
    """Where the sample's rows lie in the pool X, on its first two principal components."""
    ax, sample = axes_or_new(ax), model.sample
    survey = survey_for(sample, pool_for(sample, X), model.options)
    candidates, rng = survey.candidates(len(sample)), np.random.default_rng(0)
    shown = rng.choice(len(candidates.counts), _MOST_POINTS, p=candidates.counts / candidates.counts.sum())
    pool, own = (
        candidates.space.points(rows) for rows in (candidates.rows[np.unique(shown)], survey.rows(sample.indices))
    )
    # Categories would dominate the components, and squeeze the picture into a few dots.
    if (graded := np.array([len(np.unique(column)) > 2 for column in pool.T])).sum() >= 2:
        pool, own = pool[:, graded], own[:, graded]
    if pool.shape[1] > 2:
        directions = np.linalg.svd(pool - pool.mean(axis=0), full_matrices=False)[2][:2].T
        pool, own = pool @ directions, own @ directions
    if pool.shape[1] == 1:
        pool, own = (np.c_[points, rng.random(len(points))] for points in (pool, own))
    known = np.isfinite(model.labels.reshape(len(sample), -1)).any(axis=1)
    ax.scatter(pool[:, 0], pool[:, 1], s=6, color=GREY, alpha=0.35, linewidths=0, label="pool", rasterized=True)
    _scatter(ax, own[known, 0], own[known, 1], label="labelled")
    if not known.all():
        ax.scatter(own[~known, 0], own[~known, 1], s=20, marker="x", color=ORANGE, linewidths=1, label="no label")
    ax.set(xticks=[], yticks=[], xlabel="main direction of the features", ylabel="second direction")
    ax.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), handletextpad=0.1, columnspacing=1)
    return ax


def suspects(model: Model, target: int = 0, count: int = 5) -> Positions:
    """Places in the sample of the labels most worth checking again: those that the others predict worst."""
    errors = np.nan_to_num(np.abs(_labels(model, target) - model.targets[target].held_out))
    worst = np.argsort(-errors, kind="stable")[:count]
    return worst[errors[worst] > 1e-9 * np.nanmax(np.abs(_labels(model, target)))]


def _labels(model: Model, target: int) -> Floats:
    return model.labels.reshape(len(model.labels), -1)[:, target]


def _scatter(ax: Axes, x: Floats, y: Floats, label: str | None = None) -> None:
    ax.scatter(x, y, label=label, rasterized=len(x) > _MOST_POINTS, **_POINTS)  # type: ignore[arg-type]
