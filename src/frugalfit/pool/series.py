"""Reading one column of any library's data frame as plain values.

Everything but plain numbers goes through polars, so that a cell means the same whichever library held it.
"""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from frugalfit.arrays import Floats

if TYPE_CHECKING:
    import polars as pl

Series: TypeAlias = nw.Series[Any]

_TICKS_PER_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


def as_polars(series: Series) -> "pl.Series":
    """Return the column as a polars series, with a categorical column as text.

    A pandas column that mixes types, such as [1.5, "failed"], also becomes text.
    """
    import polars as pl

    values = series.to_native() if series.implementation.is_polars() else _through_arrow(series)
    return values.cast(pl.String) if values.dtype in (pl.Categorical, pl.Enum) else values


def _through_arrow(series: Series) -> "pl.Series":
    """Convert a column by way of Arrow, or cell by cell if Arrow cannot hold it."""
    import polars as pl
    import pyarrow as pa

    from frugalfit.pool.arrow_types import as_plain, plain_type

    name = str(series.name)
    with suppress(pa.ArrowException, pl.exceptions.PolarsError, OverflowError, TypeError):
        array = series.to_arrow()
        array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
        # pandas' intervals and periods are extension types, whose storage means nothing by itself.
        if not isinstance(array.type, pa.BaseExtensionType):
            return pl.Series(name, as_plain(array, plain_type(array.type)))
        if isinstance(array.type, pa.FixedShapeTensorType):
            return pl.Series(name, array.storage)
    cells = [None if empty else cell for cell, empty in zip(series.to_list(), series.is_null().to_list(), strict=True)]
    if all(cell is None or _is_vector(cell) for cell in cells):
        return pl.Series(
            name, [None if cell is None else list(map(float, cell)) for cell in cells], pl.List(pl.Float64)
        )
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind in "biuf"


def as_text(values: "pl.Series") -> "pl.Series":
    """Return the cells as text. A whole number that is stored as 7.0 reads "7"."""
    import polars as pl

    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype == pl.Duration:
        return _clock_text(values)
    return values.cast(pl.String)


def _clock_text(durations: "pl.Series") -> "pl.Series":
    """Write durations in hours, minutes and seconds, as spreadsheets do: 30:05:00."""
    import polars as pl

    digits = {"ms": 3, "us": 6, "ns": 9}[getattr(durations.dtype, "time_unit", "us")]
    ticks = durations.to_physical()
    seconds, fraction = ticks.abs() // 10**digits, ticks.abs() % 10**digits
    hours, minutes, seconds, fraction = (
        part.cast(pl.String) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60, fraction)
    )
    decimals = ("." + fraction.str.zfill(digits)).str.replace(r"\.?0*$", "")
    text = hours + ":" + minutes.str.zfill(2) + ":" + seconds.str.zfill(2) + decimals
    return ("-" + text).zip_with(ticks < 0, text).alias(durations.name)


def as_numbers(series: Series) -> Floats:
    """Return the cells as numbers, with NaN for empty ones.

    Dates are days since 1970. Durations and times of day are in days too.
    """
    if series.dtype.is_float() or (series.dtype.is_integer() and series.dtype not in (nw.Int128, nw.UInt128)):
        return series.to_numpy()
    import polars as pl

    values = as_polars(series)
    if values.dtype == pl.Datetime:
        return values.dt.timestamp("us").cast(pl.Float64).to_numpy() / _TICKS_PER_DAY["us"]
    if values.dtype in (pl.Duration, pl.Time):
        ticks = values.to_physical().cast(pl.Float64).to_numpy()
        return ticks / _TICKS_PER_DAY[getattr(values.dtype, "time_unit", "ns")]
    return (values.to_physical() if values.dtype == pl.Date else values).cast(pl.Float64).to_numpy()


def vector_lengths(vectors: "pl.Series") -> "pl.Series":
    import polars as pl

    return vectors.arr.len() if vectors.dtype == pl.Array else vectors.list.len()


def as_matrix(vectors: "pl.Series", size: int) -> Floats:
    """Return vectors as the rows of a matrix. One that is missing, or not of length `size`, becomes a row of NaN."""
    import polars as pl

    whole = (vector_lengths(vectors) == size).fill_null(False)
    inner = pl.Float32 if vectors.dtype.inner == pl.Float32 else pl.Float64  # type: ignore[attr-defined]
    if whole.all():
        return vectors.cast(pl.Array(inner, size)).to_numpy().reshape(len(vectors), size)
    matrix = np.full((len(vectors), size), np.nan)
    if whole.any():
        matrix[whole.to_numpy()] = as_matrix(vectors.filter(whole), size)
    return matrix
