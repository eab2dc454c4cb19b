"""Targets that are the points of one curve, drawn as that curve."""

from collections.abc import Sequence

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting.curves import Curve
from frugalfit.goals.answer import Question
from frugalfit.views.charts import Line, Plot, band_plot
from frugalfit.wording import percent

# More measured curves than this would fill the picture with grey.
_MOST_MEASURED = 40


def name_of(curve: Curve, targets: Sequence[str]) -> str:
    """Name a curve by its first and its last point."""
    return f"{targets[curve.targets[0]]} to {targets[curve.targets[-1]]}"


def plots_of_run(question: Question, curves: Sequence[Curve], position: int) -> list[Plot]:
    """Draw the curves of one row of the pool."""
    if not curves:
        return []
    at, posterior = np.array([position]), question.posterior
    estimates = np.vstack([posterior.estimates(k, at, question.confidence) for k in range(len(question.targets))])
    return [curve_plot(question, curve, estimates, position) for curve in curves]


def curve_plot(question: Question, curve: Curve, estimates: Floats, position: int | None = None) -> Plot:
    """Draw a predicted curve in its band, in front of the curves that were measured.

    `estimates` has a value and two limits for each target. If they are of a row of the pool, `position` says which, and
    its own results are drawn too.
    """
    fit, at, own = question.fit, np.array(curve.at), list(curve.targets)
    values = np.column_stack([fit.target_values(k) for k in own])
    is_measured = np.isfinite(values).any(axis=1)
    others = values[is_measured][:: 1 + (is_measured.sum() - 1) // _MOST_MEASURED]
    lines = [Line("measured curves", "faint", at, each) for each in others]
    lines += [Line("its results", "discs", at, each) for each in values[is_measured & (fit.sample.indices == position)]]
    run = "this setting" if position is None else f"ID {question.ids_of(np.array([position]))[0]}"
    caption = f"The predicted curve of {run}. At each point, the band is {percent(question.confidence)} sure."
    return band_plot(caption, name_of(curve, question.targets), "result", at, estimates[own], "predicted", lines)
