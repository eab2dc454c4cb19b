"""Gathering what the report shows, and writing it."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from frugalfit import __version__, plots
from frugalfit.arguments import check_folder_of
from frugalfit.campaign import Campaign, Status
from frugalfit.campaign.view import View, snapshot
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.fitting.summary import Summary
from frugalfit.plots.diagnostics import suspects
from frugalfit.records import PathLike, Record, write_atomically
from frugalfit.wording import counted, figure, percent

_SIGNATURE = b'<meta name="generator" content="frugalfit report">'


def write_report(campaign: Campaign, path: PathLike, *, epsilon: float = 0.1, confidence: float = 0.9) -> Status:
    """Write the report, replacing only an earlier one. Returns the status that it shows."""
    _refuse_other_files(Path(path))
    now = snapshot(campaign.path)
    status = now.status(epsilon, confidence)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("frugalfit", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"percent": percent, "figure": figure, "counted": counted}
    stages = now.stages() if status.targets else []
    page = environment.get_template("report.html").render(
        name=campaign.path.name,
        status=status,
        settings=now.ledger.settings,
        targets=[_target(now, stages, k, name, summary) for k, (name, summary) in enumerate(status.targets.items())],
        pool_plot=stages and _picture(partial(plots.plot_pool, stages[-1], now.survey.pool), width=6),
        pending=[row.id for row in now.ledger.having("pending")],
        orders=now.ledger.order_sizes,
        old=sum(not row.drawn for row in now.ledger.rows.values()),
        version=__version__,
        today=datetime.now(UTC).date(),
    )
    write_atomically(path, page)
    return status


def _refuse_other_files(path: Path) -> None:
    check_folder_of(path)
    if path.exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(400):
                raise InputError(
                    f"{path} exists and is not a frugalfit report, so it is left alone. Choose another name."
                )


def _target(now: View, stages: list[Model], k: int, name: str, summary: Summary) -> Record:
    section: Record = {
        "name": name,
        "summary": summary,
        "verdict": _verdict(summary, bool(now.ledger.having("pending"))),
        "plots": {},
    }
    if not summary.labels:
        return section
    model, ids = stages[-1], [row.id for row in now.ledger.rows.values()]
    labels, predicted = model.labels.reshape(len(ids), -1)[:, k], model.targets[k].held_out
    drawings: dict[str, Callable[..., Any]] = {
        "predictions": partial(plots.plot_predictions, model),
        "residuals": partial(plots.plot_residuals, model, ids=ids),
        "link": partial(plots.plot_link, model),
    }
    if 0 < summary.bound < math.inf:
        drawings["bound"] = partial(plots.plot_bound, stages, epsilon=summary.epsilon, confidence=summary.confidence)
        drawings["coefficients"] = partial(plots.plot_coefficients, model, confidence=summary.confidence)
    section["plots"] = {key: _picture(partial(draw, target=k)) for key, draw in drawings.items()}
    section["suspects"] = [(ids[j], labels[j], predicted[j]) for j in suspects(model, k)]
    # The clearest effects first, which matters when there are hundreds.
    widths = np.diff(summary.intervals, axis=1)[:, 0]
    clarity = np.abs(summary.coef) / np.where(widths > 0, widths, np.inf)
    order = np.argsort(-clarity, kind="stable")
    section["coefficients"] = [(summary.names[j], summary.coef[j], *summary.intervals[j]) for j in order]
    section["doubled"] = model.targets[k].uncertainty.bound(summary.confidence, 2 * model.targets[k].uncertainty.drawn)
    return section


def _verdict(summary: Summary, any_pending: bool) -> str:
    if summary.more_labels == 0:
        return "Stop"
    if summary.more_labels:
        return "Go on"
    return "Wait for the pending rows" if any_pending else "More labels will not help"


def _picture(draw: Callable[..., Any], width: float = 4.6) -> str:
    """An SVG as a data address. Inside an <img>, nothing in it can act on the page."""
    canvas, buffer = Figure(figsize=(width, 3.4), layout="constrained"), io.BytesIO()
    draw(ax=canvas.subplots())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables have every name in full
        canvas.savefig(buffer, format="svg", dpi=200, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
