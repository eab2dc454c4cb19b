"""Plots as pictures inside a page."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any


def picture(draw: Callable[..., Any], width: float = 4.6, height: float = 3.4) -> str:
    """Draw on a new figure, and return it as an SVG in a data URL. Shown in an <img>, nothing in it can act on the page."""
    from matplotlib.figure import Figure  # It is slow to import, and many reports have no such picture.

    canvas, buffer = Figure(figsize=(width, height), layout="constrained"), io.BytesIO()
    draw(ax=(ax := canvas.subplots()))
    if ax.get_xlabel() == "labels":  # The report calls them results.
        ax.set_xlabel("results")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables have every name in full.
        canvas.savefig(buffer, format="svg", dpi=200, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
