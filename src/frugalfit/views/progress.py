"""Charts of what the results have bought so far, for goals that have no chart of their own."""

from collections.abc import Sequence

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.fitting.error_history import ErrorHistory
from frugalfit.inference.estimate import Estimate
from frugalfit.views.charts import Line, Plot, band_plot


def error_plot(history: ErrorHistory, name: str, goal: float | None) -> Plot:
    """Chart how far predictions missed as the results came in, with the forecast and the user's `goal`."""
    ends = np.array([0, np.r_[history.counts, history.ahead].max()])
    lines = [Line("forecast", "forecast", history.ahead, history.forecast)]
    if history.spread:
        lines.append(Line("guessing the average", "line", ends, np.full(2, history.spread)))
    if goal:
        lines.append(Line("your goal", "steps", ends, np.full(2, goal)))
    caption = "How far predictions missed as the results came in. The band shows how sure that figure is."
    return band_plot(
        caption, "results", f"typical miss in {name}", history.counts, history.errors, "so far", lines, holds=[0]
    )


def estimate_plot(counts: Floats, estimates: Sequence[Estimate], name: str) -> Plot:
    """Chart one of an answer's numbers after each order. A share is drawn in percent."""
    scale, label = (100, "share, in %") if name == "share" else (1, name)
    caption = f"The {name} after each order. The band shows its limits."
    return band_plot(caption, "results", label, counts, scale * np.array([tuple(each) for each in estimates]), name)
