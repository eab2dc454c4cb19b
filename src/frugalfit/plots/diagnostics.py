"""Plots of a fitted model. With several targets, `target` is the number of the one to draw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.sparse.linalg import svds
from scipy.special import betaincinv, ndtri

from frugalfit.api.model import Model
from frugalfit.arrays import Floats, Positions, dense
from frugalfit.geometry import PoolProfile
from frugalfit.plots.style import BLUE, GREY, ORANGE, RED, axes_or_new, legend_above, plain
from frugalfit.sampling.profiles import pool_for, profile_for
from frugalfit.threads import serial_blas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = {"s": 16, "color": BLUE, "alpha": 0.7, "linewidths": 0}
# At most this many of the pool's rows are drawn, and more labels than this become a bitmap, to keep the file small.
_MOST_POINTS = 3000
# A wide pool's rows are thinned to about this many cells before their principal components are found.
_MOST_WIDE_CELLS = 3_000_000
# A miss below this share of the labels' range is worth no second look, however small the other misses are.
_NEGLIGIBLE_MISS = 0.01


def plot_coefficients(
    model: Model, ax: Axes | None = None, *, confidence: float = 0.9, target: int = 0, most: int = 15
) -> Axes:
    """Plot the clearest coefficients, up to `most` of them, with their intervals.

    Each is divided by its own size, so that coefficients in different units can share an axis.
    """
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
    """Plot each label against the prediction that the other labels give for it."""
    ax, labels = axes_or_new(ax), model.target_values(target)
    scatter_labels(ax, labels, model.targets[target].held_out.mean, model.target_sides(target), "<>")
    ax.axline((float(np.nanmean(labels)),) * 2, slope=1, color=GREY, linewidth=1)
    ax.set(xlabel="measured", ylabel="predicted without it")
    return ax


def plot_calibration(model: Model, ax: Axes | None = None, *, confidence: float = 0.9, target: int = 0) -> Axes:
    """Group the labels by their held-out predictions, and plot each group's mean label against its mean prediction."""
    ax, fit, labels = axes_or_new(ax), model.targets[target], model.target_values(target)
    known, is_binary = np.flatnonzero(np.isfinite(labels)), model.options.loss.is_binary
    tails, points = np.array([1 - confidence, 1 + confidence]) / 2, []
    # There are from two to eight groups, with at least 25 labels in each if there are enough.
    groups = np.clip(len(known) // 25, min(2, len(known)), 8)
    for group in np.array_split(known[np.argsort(fit.held_out.mean[known])], groups):
        shares = fit.weights[group] / fit.weights[group].sum()
        mean, count = shares @ labels[group], 1 / (shares @ shares)
        if is_binary:  # This is Jeffreys' interval, at Kish's effective sample size.
            limits = betaincinv(count * mean + 0.5, count * (1 - mean) + 0.5, tails)
        else:
            limits = mean + ndtri(tails) * np.linalg.norm(shares * (labels[group] - mean))
        points.append((shares @ fit.held_out.mean[group], mean, *limits.clip(*fit.trend.link.range)))
    predicted, mean, low, high = np.array(points).T
    ax.axline((float(mean.mean()),) * 2, slope=1, color=GREY, linewidth=1)
    ax.vlines(predicted, low, high, color=BLUE)
    ax.plot(predicted, mean, "o", color=BLUE)
    if is_binary:
        ax.set(xlabel="predicted chance of yes", ylabel="how often it was yes")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0 if high.max() > 0.1 else 1))
    else:
        ax.set(xlabel="predicted", ylabel="measured, on average")
    return ax


def plot_residuals(model: Model, ax: Axes | None = None, *, ids: Sequence[str] | None = None, target: int = 0) -> Axes:
    """Plot each label's miss when it is predicted from the others, and name the most suspect labels.

    `ids` has a name for each row of the sample. By default rows go by their positions.
    """
    ax, predicted = axes_or_new(ax), model.targets[target].held_out.mean
    residuals = model.target_values(target) - predicted
    scatter_labels(ax, predicted, residuals, model.target_sides(target))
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
    """Plot the labels against the model's index, X @ coef + intercept, and draw the link through them."""
    ax, index, link = axes_or_new(ax), model.targets[target].index, model.targets[target].trend.link
    scatter_labels(ax, index, model.target_values(target), model.target_sides(target))
    grid = np.linspace(np.nanmin(index), np.nanmax(index), 200)
    ax.plot(grid, link(grid), color=ORANGE, label=f"{'learned' if link.name in ('spline', 'auto') else link.name} link")
    ax.set(xlabel="index: the trend's weighted sum", ylabel="measured")
    ax.legend(frameon=False)
    return ax


@serial_blas
def plot_pool(model: Model, X: Any, ax: Axes | None = None) -> Axes:
    """Show where the sample's rows lie in the pool X, on its first two principal components."""
    ax, sample = axes_or_new(ax), model.sample
    profile = profile_for(sample, pool_for(sample, X), model.options)
    rng = np.random.default_rng(0)
    pool, own = _points(profile, sample.indices, rng)
    if min(pool.shape) > 2:
        centred = pool - pool.mean(axis=0)
        directions = svds(centred, 2, random_state=0)[2][::-1].T
        pool, own = pool @ directions, own @ directions
    if pool.shape[1] == 1:
        pool, own = (np.c_[points, rng.random(len(points))] for points in (pool, own))
    known = model.has_label
    ax.scatter(pool[:, 0], pool[:, 1], s=6, color=GREY, alpha=0.35, linewidths=0, label="pool", rasterized=True)
    _scatter(ax, own[known, 0], own[known, 1], label="labelled")
    if not known.all():
        ax.scatter(own[~known, 0], own[~known, 1], s=20, marker="x", color=ORANGE, linewidths=1, label="no label")
    ax.set(xticks=[], yticks=[], xlabel="main direction of the features", ylabel="second direction")
    legend_above(ax, 3, handletextpad=0.1, columnspacing=1)
    return ax


def _points(profile: PoolProfile, labelled: Positions, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return some of the pool's rows and all the labelled ones, on the scales by which rows are chosen."""
    if profile.has_wide_columns:
        rows, scale = profile.wide.rows, profile.wide.prior_metric(1).scale
        return dense(rows[:: 1 + rows.size // _MOST_WIDE_CELLS]) * scale, dense(profile.rows(labelled)) * scale
    coreset = profile.coreset(len(labelled))
    shown = rng.choice(len(coreset.counts), _MOST_POINTS, p=coreset.counts / coreset.counts.sum())
    pool, own = coreset.rows[np.unique(shown)], profile.rows(labelled)
    # Categories would dominate the components, and squeeze the picture into a few dots.
    numbers = np.flatnonzero(abs(pool * pool - pool).sum(axis=0))
    graded = [j for j, column in zip(numbers, dense(pool[:, numbers]).T, strict=True) if len(np.unique(column)) > 2]
    if len(graded) < 2:
        return coreset.space.points(pool), coreset.space.points(own)
    scale = dense(pool[:, graded]).std(axis=0)
    return dense(pool[:, graded]) / scale, dense(own[:, graded]) / scale


def suspects(model: Model, target: int = 0, count: int = 5) -> Positions:
    """Return the places in the sample of the labels that are worth checking again, with the worst first.

    Those are the labels that the others miss by over three times as much as they typically miss the rest.
    """
    labels = model.target_values(target)
    misses = labels - model.targets[target].held_out.mean
    # A prediction beyond the same limit as its label agrees with it.
    errors = np.nan_to_num(np.abs(misses) * (misses * model.target_sides(target) >= 0))
    typical = np.sqrt((errors @ errors - errors**2).clip(0) / max(np.isfinite(misses).sum() - 1, 1))
    least = _NEGLIGIBLE_MISS * (np.nanmax(labels) - np.nanmin(labels))
    worst = np.argsort(-errors, kind="stable")[:count]
    return worst[errors[worst] > np.maximum(3 * typical[worst], least)]


def scatter_labels(ax: Axes, x: Floats, y: Floats, sides: Floats, arrows: str = "v^", label: str | None = None) -> None:
    """Draw labels as dots. One that lies beyond a limit is drawn at the limit, as an arrowhead that points its way."""
    _scatter(ax, x[sides == 0], y[sides == 0], label)
    for side, arrow, words in zip((-1, 1), arrows, ("below its limit", "above its limit"), strict=True):
        if (own := sides == side).any():
            ax.scatter(x[own], y[own], s=22, marker=arrow, facecolors="none", edgecolors=BLUE, label=words)
            ax.legend(fontsize="small")


def _scatter(ax: Axes, x: Floats, y: Floats, label: str | None = None) -> None:
    ax.scatter(x, y, label=label, rasterized=len(x) > _MOST_POINTS, **_POINTS)  # type: ignore[arg-type]
