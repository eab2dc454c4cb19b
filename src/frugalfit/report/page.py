"""Gathering what the report shows, and writing it."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import jinja2
import numpy as np

from frugalfit import __version__, plots
from frugalfit.arguments import check_folder_of
from frugalfit.campaign import Campaign, Status
from frugalfit.campaign.goals import ErrorGoal
from frugalfit.campaign.view import View, snapshot
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.fitting.summary import CAUSES
from frugalfit.records import PathLike, write_atomically
from frugalfit.report.pictures import picture
from frugalfit.report.sections import sections_of
from frugalfit.wording import counted, figure, listed, percent, rough, share, to_precision

_SIGNATURE = b'<meta name="generator" content="frugalfit report">'
# With fewer labels than the least, an estimate of the error is mostly chance.
_STAGES, _LEAST_STAGE = 6, 20
# Beyond this many labels or coefficients a fit takes seconds, so earlier stages are few and small.
_MANY_LABELS, _MANY_COEFFICIENTS = 600, 300
# A total predicts every row, at a cost of rows x labels. Beyond this it is left to the command total.
_MOST_TOTAL_WORK = 1e9


def write_report(
    campaign: Campaign,
    path: PathLike,
    *,
    error: ErrorGoal = None,
    epsilon: float | None = None,
    by: str | None = None,
    confidence: float = 0.9,
) -> Status:
    """Write the report, replacing only an earlier one. Returns the status that it shows.

    Args:
        campaign: The campaign to report on.
        path: The page to write.
        error: A goal for the predictions, in the target's units. With no goal, the page gives no advice to stop.
        epsilon: A goal for the trend's bound.
        by: A column for each of whose values to give the mean and the total.
        confidence: How sure intervals and bounds are.
    """
    _refuse_other_files(Path(path))
    now = snapshot(campaign.path)
    status = Status.of(now, epsilon, confidence, error)
    is_quick = status.pool * status.labelled <= _MOST_TOTAL_WORK
    totals = now.totals(None, confidence) if status.targets and is_quick else []
    totals += now.totals(by, confidence) if status.targets and by else []
    stages = _stages(now) if status.targets else []
    page = _template().render(
        name=campaign.path.name,
        status=status,
        settings=now.ledger.settings,
        targets=[sections_of(now, status, stages, k) for k in range(len(status.targets))],
        totals=totals,
        by=by,
        causes=CAUSES,
        pool_plot=stages and picture(partial(plots.plot_pool, stages[-1], now.profile.pool), width=6),
        pending=[row.id for row in now.ledger.having("pending")],
        orders=now.ledger.order_sizes,
        old=sum(not row.drawn for row in now.ledger.rows.values()),
        version=__version__,
        today=datetime.now(UTC).date(),
    )
    write_atomically(path, page)
    return status


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("frugalfit", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    filters = (counted, figure, listed, percent, rough, share, to_precision)
    environment.filters |= {function.__name__: function for function in filters}
    return environment.get_template("report.html")


def _refuse_other_files(path: Path) -> None:
    check_folder_of(path)
    if path.exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(400):
                raise InputError(
                    f"{path} exists and is not a frugalfit report, so it is left alone. Choose another name."
                )


def _stages(now: View) -> list[Model]:
    """Models from growing parts of the rows, in the order asked. The last is the present one."""
    rows, model = list(now.ledger.rows.values()), now.required_model()
    told = [k for k, row in enumerate(rows, 1) if row.drawn and row.state == "labelled"]
    is_slow = len(told) > _MANY_LABELS or (now.profile.rank > _MANY_COEFFICIENTS and not now.profile.has_wide_columns)
    shares = np.array([1 / 16, 1 / 4]) if is_slow else np.arange(1, _STAGES) / _STAGES
    earlier = []
    for size in np.unique((shares * len(told)).astype(int)):
        if size >= _LEAST_STAGE:
            with suppress(InputError):  # a link's range can look wrong on few labels
                earlier.append(now.model_from(rows[: told[size - 1]]))
    return [*filter(None, earlier), model]
