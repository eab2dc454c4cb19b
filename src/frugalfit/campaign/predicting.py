"""Predictions as a table, a piece at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fitting import Model
from frugalfit.tables.columns import with_ids, with_row_numbers
from frugalfit.tables.dataset import read_features
from frugalfit.tables.habits import Habits, Missing
from frugalfit.tables.reading import is_parquet, parquet_tables, read_table


def predictions(model: Model, settings: Settings, rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` has the ID column, then the features."""
    values = model.predict(rows).reshape(len(rows), -1).T
    targets = (pl.Series(name, column).fill_nan(None) for name, column in zip(settings.targets, values, strict=True))
    return pl.DataFrame([rows.to_series(), *targets])


def new_rows(
    data: Any, model: Model, settings: Settings, habits: Habits | None, missing: Missing, fill: dict[str, Any] | None
) -> Iterator[pl.DataFrame]:
    """A user's table as IDs and features. Rows are numbered if it has no ID column."""
    assert model.encoding is not None
    streamed = isinstance(data, str | Path) and is_parquet(Path(data))
    count = 0
    for table in (
        parquet_tables(Path(data)) if streamed else [read_table(data, [settings.id_column, *settings.kinds], habits)]
    ):
        has_ids = table.find(settings.id_column)
        table = with_ids(table, settings.id_column) if has_ids else with_row_numbers(table, count + 1)
        count += len(table)
        if len(table):
            features, table, _ = read_features(table, settings.kinds, missing, fill)
            for column in model.encoding.columns:
                if column.kind == "category":
                    unseen = ~features[column.name].is_in(list(column.levels))
                    table.refuse_cell(table.require(column.name), unseen, column.unseen_category)
            assert table.ids is not None
            yield pl.DataFrame([table.ids.alias(settings.id_column), *features])
    if not count:
        raise InputError("The table has a header but no rows. Add the rows to predict.")
