"""Predictions as a table, a piece at a time."""

import logging
from collections.abc import Iterable, Iterator

import polars as pl

from frugalfit.campaign.storage.settings import Settings
from frugalfit.fitting import Model
from frugalfit.pool import as_pool
from frugalfit.wording import counted

logger = logging.getLogger("frugalfit")

_BEYOND = "well outside the pool. There, a prediction is an extrapolation and may be far off."
_IN_GAP = "where rows fail or are barred. No label speaks for that region, so a prediction there may be far off."


def predictions(
    model: Model, settings: Settings, parts: Iterable[pl.DataFrame], *, are_new: bool, confidence: float | None
) -> Iterator[pl.DataFrame]:
    """Each part has the ID column first. With a `confidence`, each target gains its interval, and each row `outside`."""
    found = dict.fromkeys((_BEYOND, _IN_GAP), (0, None))
    for part in parts:
        ids, rows = part.to_series(), as_pool(part[list(settings.kinds)], model.encoding)
        in_gap = model.in_gap(rows)
        outside = model.outside(rows) if are_new else in_gap
        for where, marked in zip(found, (outside & ~in_gap, in_gap), strict=True):
            if marked.any():
                found[where] = found[where][0] + int(marked.sum()), found[where][1] or ids[int(marked.argmax())]
        values = model.predict(rows).reshape(len(ids), -1)
        limits = None if confidence is None else model.predict_interval(rows, confidence).reshape(len(ids), -1, 2)
        columns = [ids]
        for k, target in enumerate(settings.targets):
            columns.append(pl.Series(target, values[:, k]).fill_nan(None))
            if limits is not None:
                columns.append(pl.Series(settings.unused_name(f"{target}_low"), limits[:, k, 0]).fill_nan(None))
                columns.append(pl.Series(settings.unused_name(f"{target}_high"), limits[:, k, 1]).fill_nan(None))
        if limits is not None:
            columns.append(pl.Series(settings.unused_name("outside"), outside))
        yield pl.DataFrame(columns)
    hint = " --interval marks such rows." if confidence is None else ""
    for where, (count, first) in found.items():
        if count:
            logger.warning(
                "%s, such as ID %r, %s %s%s", counted(count, "row"), first, "lie" + "s" * (count == 1), where, hint
            )
