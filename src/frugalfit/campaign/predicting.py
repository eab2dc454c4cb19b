"""Predictions as a table, a piece at a time."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from frugalfit.campaign.storage.settings import Settings
from frugalfit.fitting import Model
from frugalfit.pool import as_pool
from frugalfit.wording import counted

logger = logging.getLogger("frugalfit")


def predictions(
    model: Model, settings: Settings, parts: Iterable[pl.DataFrame], *, are_new: bool, confidence: float | None
) -> Iterator[pl.DataFrame]:
    """Each part has the ID column first. With a `confidence`, each target gains its interval, and each row `outside`."""
    count, first = 0, None
    for part in parts:
        ids, rows = part.to_series(), as_pool(part[list(settings.kinds)], model.encoding)
        outside = model.outside(rows) if are_new else np.zeros(len(ids), bool)
        if outside.any():
            count, first = count + int(outside.sum()), first or ids[int(outside.argmax())]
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
    if count:
        logger.warning(
            "%s, such as ID %r, %s well outside the pool. There, a prediction is an extrapolation and may be far off.%s",
            counted(count, "row"),
            first,
            "lies" if count == 1 else "lie",
            " --interval marks such rows." if confidence is None else "",
        )
