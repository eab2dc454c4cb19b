"""Recognising the lines of a sheet by their settings, however those were written, so that they need no IDs."""

from collections.abc import Mapping

import polars as pl

from frugalfit.campaign.as_run import typed_cells
from frugalfit.campaign.molecules import MoleculeFeaturizer, with_one_spelling
from frugalfit.campaign.new_rows import in_known_spelling, table_kinds
from frugalfit.campaign.storage.settings import Settings
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.factors.formulas import defined_name
from frugalfit.pool.column import MISSING_LEVEL, level_key
from frugalfit.pool.series import as_text
from frugalfit.tables import ColumnKind
from frugalfit.tables.dataset import Dataset, read_rows
from frugalfit.tables.roles import Roles
from frugalfit.tables.table import Table

# A spreadsheet keeps 15 significant digits, and arithmetic may have spoilt the last few of those.
_DIGITS = 13


def setting_kinds(settings: Settings) -> dict[str, ColumnKind]:
    """Return the kinds of the columns that say what a row is: those from which its features are read or made."""
    made_from: dict[str, ColumnKind] = dict.fromkeys([*settings.text, *settings.smiles], "category")
    return made_from | table_kinds(settings)


def keys_of(frame: pl.DataFrame, kinds: Mapping[str, ColumnKind], stored: pl.Schema) -> pl.Series:
    """Give each row a number that is the same for the same settings. `stored` has the types of the pool's columns."""
    return pl.DataFrame([comparable(frame[name], kind, stored[name]) for name, kind in kinds.items()]).hash_rows()


def read_settings(table: Table, settings: Settings, source: Source) -> Dataset:
    """Read the table's features as the pool's were read. Text is not yet embedded, and shown columns may be absent."""
    usual, encoding = source.usual_rows(), source.encoding
    for name, kind in setting_kinds(settings).items():
        try:
            column = table.require(name)
        except InputError as error:
            raise InputError(f"{error} These results are known by their settings, so all are needed.") from None
        if kind != "category":
            table.refuse_cell(column, table.values(column).is_null(), "is empty, but the row has a result. Fill it in.")
    numbers = {settings.cost, *map(defined_name, settings.formulas)}
    shown = [name for name in settings.carried if name not in numbers]
    roles = Roles((), text=settings.text, smiles=settings.smiles, show=shown)
    data = read_rows(in_known_spelling(table, encoding), roles, table_kinds(settings), usual)
    return MoleculeFeaturizer(usual, encoding, settings.pinned_descriptors).transform(data)


def frame_of(data: Dataset, source: Source) -> pl.DataFrame:
    """Return the features and the carried columns, with each molecule of a library spelt as the pool spells it."""
    carried = [
        with_one_spelling(data.table, values, source.column(values.name).to_list())
        if values.name in data.roles.smiles
        else values
        for values in data.carried
    ]
    return pl.DataFrame([*data.features, *carried])


def comparable(values: pl.Series, kind: ColumnKind, stored: pl.DataType) -> pl.Series:
    """Put a column into a form in which the same settings are equal. `stored` is the column's type in the pool."""
    if kind == "category":
        text = as_text(values).fill_null(MISSING_LEVEL)
        return text.replace({level: level_key(level) for level in text.unique()})
    if kind == "vector":
        return values.cast(pl.List(pl.Float32))
    if kind == "number":
        if stored == pl.Float32:
            values = values.cast(pl.Float32)
        return values.cast(pl.Float64).round_sig_figs(_DIGITS) + 0.0  # Adding 0 turns -0.0 into 0.0.
    return typed_cells(values.name, kind, values).cast(pl.Datetime("us") if kind == "date" else pl.Duration("us"))
