"""Targets that are the points of one curve, drawn as that curve."""

from dataclasses import replace

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting import Fit
from frugalfit.fitting.curves import Curve
from frugalfit.views.charts import Line, Plot, band_plot
from frugalfit.wording import percent

# More measured curves than this would fill the picture with grey.
_MOST_MEASURED = 40


def name_of(curve: Curve, targets: list[str]) -> str:
    """Name a curve by its first and its last point."""
    return f"{targets[curve.targets[0]]} to {targets[curve.targets[-1]]}"


def curve_plot(fit: Fit, curve: Curve, targets: list[str], estimates: Floats, of: str, confidence: float) -> Plot:
    """Draw one run's predicted curve in its band, in front of the curves that were measured.

    `estimates` has that run's value and two limits for each of the fit's targets, and `of` says which run it is.
    """
    at, own = np.array(curve.at), list(curve.targets)
    measured = np.column_stack([fit.target_values(k) for k in own])
    measured = measured[np.isfinite(measured).any(axis=1)]
    behind = [
        Line("measured runs", "faint", at, each) for each in measured[:: 1 + (len(measured) - 1) // _MOST_MEASURED]
    ]
    caption = f"The predicted curve of {of}. At each point, the band is {percent(confidence)} sure to hold the result."
    plot = band_plot(caption, name_of(curve, targets), "result", at, estimates[own], "predicted", behind)
    return replace(plot, y=replace(plot.y, is_whole=False))
