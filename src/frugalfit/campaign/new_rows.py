"""A later table, read as the campaign's pool was: to add to it, or to predict."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from frugalfit.campaign.embeddings import Embedder, embedding_name
from frugalfit.campaign.frames import read_with_index
from frugalfit.campaign.molecules import MoleculeFeaturizer, with_campaign_names
from frugalfit.campaign.results.units import refuse_another_unit
from frugalfit.campaign.storage.settings import Settings
from frugalfit.errors import InputError
from frugalfit.fronts import option
from frugalfit.pool.column import Column
from frugalfit.pool.encoding import Encoding
from frugalfit.tables import ColumnKind
from frugalfit.tables.columns import row_names_are_ids, with_campaign_ids, with_row_numbers
from frugalfit.tables.dataset import Dataset, Roles, read_rows
from frugalfit.tables.habits import Habits, Missing, with_codes
from frugalfit.tables.reading import is_parquet, parquet_tables
from frugalfit.tables.readings import readings_in
from frugalfit.tables.table import Table


def table_kinds(settings: Settings) -> dict[str, ColumnKind]:
    """Return the kinds of the features that a table must bring. The others are made from its text and molecules."""
    made = {*map(embedding_name, settings.text), *settings.derived}
    return {name: kind for name, kind in settings.kinds.items() if name not in made}


def with_embeddings(data: Dataset, embedder: Embedder) -> Dataset:
    """Add a feature of vectors for each column of text."""
    made = embedder.columns([values for values in data.carried if values.name in data.roles.text])
    if taken := [values.name for values in made if values.name in (*data.kinds, *data.roles.names)]:
        raise InputError(
            f"{data.table.source} has a column {taken[0]!r}, the name that {option('text')} needs. Rename it."
        )
    kinds: dict[str, ColumnKind] = {values.name: "vector" for values in made}
    return replace(data, kinds=data.kinds | kinds, features=pl.DataFrame([*data.features, *made]))


def in_known_spelling(table: Table, encoding: Encoding) -> Table:
    """Respell a table's categories as the pool spells them, where another library wrote 1.0 for 1, or True for true."""
    respelt = []
    for column in encoding.columns:
        if column.kind == "category":
            text = table.text(table.require(column.name))
            codes = {level: column.code_of(level) for level in text.drop_nulls().unique()}
            respelt.append(text.replace({old: column.levels[k] for old, k in codes.items() if k is not None}))
    return replace(table, cells=table.cells.with_columns(respelt))


def rows_to_predict(
    data: Any,
    settings: Settings,
    pool: pl.DataFrame | None,
    encoding: Encoding,
    habits: Habits | None,
    missing: Missing,
    *,
    full: bool,
) -> Iterator[pl.DataFrame]:
    """Read a user's table as IDs and features, and yield it a piece at a time. Its rows are numbered if it has no IDs.

    `full` adds the other columns that the campaign keeps, and any targets that the table has.
    """
    from frugalfit.pool.parquet_files import ParquetFiles

    kinds, embedder = table_kinds(settings), Embedder(settings.encoder or "", pool, settings.encoder_revision)
    molecules = MoleculeFeaturizer(pool, encoding, settings.pinned_descriptors)
    roles = Roles((), missing=missing, text=settings.text, smiles=settings.smiles)
    if full:
        roles = replace(roles, targets=settings.targets, show=settings.carried, loss=settings.loss, takes_limits=True)
    # A level that the pool lacks is refused below, whatever its letter case.
    habits = with_codes(habits, category=[name for name in kinds if kinds[name] == "category"])
    if isinstance(data, str | Path) and is_parquet(Path(data)):
        tables = parquet_tables(ParquetFiles(data), habits=habits)
    else:
        tables = iter([read_with_index(data, [settings.id_column, *kinds, *settings.text, *settings.smiles], habits)])
    count = 0
    for table in filter(len, tables):
        table = with_campaign_names(table, settings)
        has_ids = table.find(settings.id_column) or row_names_are_ids(table, settings.id_column, settings.numbered)
        table = with_campaign_ids(table, settings.id_column, False) if has_ids else with_row_numbers(table, count + 1)
        count += len(table)
        rows = molecules.transform(read_rows(in_known_spelling(table, encoding), roles, kinds, pool))
        for column in encoding.columns:
            _refuse_unseen(rows, column)
        assert rows.table.ids is not None
        for target, values in rows.labels.items():
            refuse_another_unit(settings, rows.table, target, readings_in(values))
        labels = [values.alias(target) for target, values in rows.labels.items()]
        features = with_embeddings(rows, embedder).features
        yield pl.DataFrame([rows.table.ids.alias(settings.id_column), *features, *rows.carried, *labels])
    if not count:
        raise InputError("The table has a header but no rows. Add the rows to predict.")


def _refuse_unseen(rows: Dataset, column: Column) -> None:
    """Refuse a level of a category that the pool does not have."""
    if column.kind == "category":
        unseen = ~rows.features[column.name].is_in(list(column.levels))
        rows.table.refuse_cell(rows.table.require(column.name), unseen, column.unseen_category)
