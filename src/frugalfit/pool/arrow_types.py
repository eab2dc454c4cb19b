"""Arrow can hold the same values in several types. Here each is mapped to one plain type, which polars can read."""

from typing import Any
from uuid import UUID

import pyarrow as pa


def plain_type(dtype: Any) -> Any:
    """Return the one type that stands for this and for all other ways of storing the same values."""
    if pa.types.is_dictionary(dtype):
        return plain_type(dtype.value_type)
    if dtype in (pa.string(), pa.string_view(), pa.uuid()):
        return pa.large_string()
    if pa.types.is_list(dtype) or pa.types.is_large_list(dtype) or pa.types.is_fixed_size_list(dtype):
        return pa.large_list(plain_type(dtype.value_type))
    if pa.types.is_timestamp(dtype) and (dtype.tz or "").startswith(("+", "-")) and not dtype.tz.endswith("00"):
        return pa.timestamp(dtype.unit, "UTC")  # polars knows only offsets of whole hours
    if pa.types.is_decimal256(dtype):
        # Whole numbers may be IDs, and must keep every digit.
        return pa.decimal128(38, dtype.scale) if dtype.precision <= 38 or not dtype.scale else pa.float64()
    return dtype


def as_plain(array: Any, dtype: Any) -> Any:
    """Cast an Arrow array to `dtype`, which `plain_type` gave for it. UUIDs become their usual text."""
    if array.type in (pa.uuid(), pa.binary(16)) and dtype == pa.large_string():
        cells = array.cast(pa.binary(16)).to_pylist()
        return pa.array([cell and str(UUID(bytes=cell)) for cell in cells], dtype)
    try:
        return array.cast(dtype)
    except pa.ArrowInvalid as error:
        if pa.types.is_decimal256(array.type):
            raise OverflowError(f"whole numbers of over 38 digits in a column of type {array.type}") from error
        raise
