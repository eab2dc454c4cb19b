"""What the page shows of one target."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from frugalfit import plots
from frugalfit.api.model import Model
from frugalfit.campaign import Status
from frugalfit.fitting.effects import Curve, Effects
from frugalfit.fitting.sensitivity import Indices
from frugalfit.fitting.summary import Summary
from frugalfit.goals.stopping import EpsilonRule, ErrorRule
from frugalfit.plots.diagnostics import suspects
from frugalfit.plots.effects import draw_curve, draw_spectrum
from frugalfit.records import Record
from frugalfit.report.pictures import picture
from frugalfit.report.subject import Subject
from frugalfit.views.matters import Matters

_MOST_CURVES, _BRIEF_CURVES = 6, 1
# An input gets a curve if it moves predictions by this share of what the strongest does.
_LEAST_IMPORTANCE = 0.03


def sections_of(subject: Subject, stages: list[Model], k: int, *, is_brief: bool) -> Record:
    """Gather what the template shows of target k. A brief section has every table and sentence, but few pictures.

    The `stages` are models from growing numbers of labels, and the last is the present one.
    """
    status, name, model = subject.status, subject.settings.targets[k], stages[-1]
    error = next((rule.limit(k) for rule in status.rules if isinstance(rule, ErrorRule)), None)
    summary = status.targets[name].summary
    found: Record = {"name": name, "status": status.targets[name], "summary": summary}
    if not summary.has_error:
        return found
    effects = subject.effects(k)
    progress = partial(plots.plot_error, stages, error=error, confidence=status.confidence, target=k)
    has_link = subject.settings.link != "identity"
    return found | {
        "progress": None if is_brief else picture(progress),
        "drivers": _drivers(
            effects, subject.indices(k), name, status.confidence, _BRIEF_CURVES if is_brief else _MOST_CURVES
        ),
        "checks": _checks(model, summary, subject.ids, k, has_link, is_brief),
        "trend": _trend(status, summary, effects, stages, k, is_brief),
    }


def _drivers(effects: Effects, indices: Indices, name: str, confidence: float, most_curves: int) -> Record | None:
    """Picture the inputs that move the predictions most, or return None if the predictions are constant."""
    ranked = [(effect.input, math.sqrt(effect.size)) for effect in indices.ranked]
    if not ranked[0][1] > 0:
        return None
    main = [part for part, size in ranked if size >= _LEAST_IMPORTANCE * ranked[0][1]]
    curves = [effects.curve(part, confidence) for part in [part for part in main if not part.is_block][:most_curves]]
    draw = partial(draw_curve, limits=_shared_limits(curves), name=name)
    return {
        "strongest": [part.name for part, size in ranked[:3] if size >= ranked[0][1] / 3],
        "bars": Matters.of({name: indices}) if len(ranked) > 1 else None,
        "curves": [(curve.input.name, picture(partial(draw, curve), 3.1, 2.5)) for curve in curves],
    }


def _shared_limits(curves: list[Curve]) -> tuple[float, float] | None:
    """Choose one vertical scale for all the curves. It holds every mean, but may cut a band where it flares, far from
    the labels.
    """
    if not curves:
        return None
    means, bands = np.concatenate([c.mean for c in curves]), np.concatenate([c.band for c in curves])
    sides = np.abs(bands - means[:, None])
    reach = 3 * np.median(sides[np.isfinite(sides)]) if np.isfinite(sides).any() else 0
    low, high = max(bands.min(), means.min() - reach), min(bands.max(), means.max() + reach)
    low, high = min(low, means.min()), max(high, means.max())
    return (low - 0.06 * (high - low), high + 0.04 * (high - low)) if 0 < high - low < math.inf else None


def _checks(model: Model, summary: Summary, ids: list[str], k: int, has_link: bool, is_brief: bool) -> Record:
    """Picture how the predictions compare with the labels, and list the labels that are most worth checking again."""
    drawings: dict[str, Callable[..., Any]] = {}
    if summary.loss.link:
        drawings["calibration"] = partial(plots.plot_calibration, confidence=summary.confidence)
    if not summary.loss.is_binary:
        drawings["predictions"] = plots.plot_predictions
    if not summary.loss.link and not is_brief:
        drawings["residuals"] = partial(plots.plot_residuals, ids=ids)
    if not summary.loss.link and has_link:
        drawings["link"] = plots.plot_link
    return {
        "plots": {key: picture(partial(draw, model, target=k)) for key, draw in drawings.items()},
        "beyond": np.count_nonzero(model.target_sides(k)),
        "suspects": [(ids[j], model.label_in_words(k, j), summary.fit.held_out.mean[j]) for j in suspects(model, k)],
    }


def _trend(status: Status, summary: Summary, effects: Effects, stages: list[Model], k: int, is_brief: bool) -> Record:
    """Tabulate the trend's coefficients, and picture its bound and any spectra.

    Under the logistic or the Poisson loss, each coefficient is shown as the factor by which a round step multiplies
    the odds or the count.
    """
    order, has_intervals = summary.clearest(status.listed_features(summary)), summary.table.has_intervals
    if not has_intervals and not effects.profile.features:
        order = order[np.argsort(-np.abs(summary.fit.coef[order]) * effects.rows[:, order].std(axis=0), kind="stable")]
    values, steps = np.c_[summary.fit.coef, summary.intervals], np.ones(len(summary.names))
    is_unclear = (values[:, 1] < 0) & (values[:, 2] > 0) & has_intervals
    if summary.loss.link:
        steps = steps if effects.profile.features else effects.round_steps()
        with np.errstate(over="ignore"):
            values = np.exp(values * steps[:, None])
    dependent = {feature for group in summary.dependent for feature in group}
    epsilon = next((rule.epsilon for rule in status.rules if isinstance(rule, EpsilonRule)), None)
    bound = partial(plots.plot_bound, stages, epsilon=epsilon, confidence=summary.confidence, target=k)
    return {
        "has_intervals": has_intervals,
        "rows": [(summary.names[j], summary.names[j] in dependent, is_unclear[j], steps[j], *values[j]) for j in order],
        "bound": picture(bound) if 0 < summary.bound < math.inf and not is_brief else None,
        "blocks": [
            {
                "block": block,
                "swing": effects.swing(block),
                "curve": picture(partial(draw_spectrum, effects, block), 6.4) if block.kind == "spectrum" else None,
            }
            for block in status.blocks
        ],
    }
