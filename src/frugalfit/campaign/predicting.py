"""Predictions as a table, a piece at a time."""

import polars as pl

from frugalfit.campaign.storage.settings import Settings
from frugalfit.fitting import Model


def predictions(model: Model, settings: Settings, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` has the ID column, then the features."""
    values = model.predict(rows).reshape(len(rows), -1).T
    targets = (pl.Series(name, column).fill_nan(None) for name, column in zip(settings.targets, values, strict=True))
    return pl.DataFrame([rows.to_series(), *targets])
