"""A campaign's results from related studies, in the form in which a model takes them."""

from collections.abc import Mapping

import polars as pl

from frugalfit.campaign.as_run import typed_cells
from frugalfit.campaign.storage.journal import RelatedJournal
from frugalfit.campaign.storage.rows import Row
from frugalfit.tables.kinds import ColumnKind


def frame_of_related(related: RelatedJournal, rows: list[Row], kinds: Mapping[str, ColumnKind]) -> pl.DataFrame:
    """Return these columns of some rows of the related studies."""
    values = list(map(related.values_of, rows))

    def column(name: str, kind: ColumnKind) -> pl.Series:
        cells = [each[name] for each in values]
        return pl.Series(name, cells, pl.List(pl.Float64)) if kind == "vector" else typed_cells(name, kind, cells)

    return pl.DataFrame([column(name, kind) for name, kind in kinds.items()])
