"""Reading JSON Lines, or a JSON list of records."""

import json
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import place
from frugalfit.limits import check_width
from frugalfit.tables.cells import StoredNumber
from frugalfit.tables.layout import table_of_columns
from frugalfit.tables.table import Table

_FORM = 'Write one record for each row, such as {"id": "a", "x": 1.5}, in a list or one to a line.'


def json_table(source: str, text: str) -> Table:
    """Make a table with a row for each record. A key that a record lacks is an empty cell."""
    records = _records(source, text)
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    check_width(len(names), source)
    columns = {name: [record.get(name) for record in records.values()] for name in names}
    nested = {name: _nested(cells) for name, cells in columns.items() if {list, dict} & set(map(type, cells))}
    # A lone object may be a whole table in another shape.
    if not names or (len(records) == 1 and any(values.dtype == pl.Struct for values in nested.values())):
        raise InputError(f"{source} holds no records. {_FORM}")
    rows = [[_text(cell) for cell in row] for row in zip(*columns.values(), strict=True)]
    try:
        table = table_of_columns(source, names, rows, list(records), has_stored=True)
    except UnicodeError as error:
        raise InputError(f"{source} has an incomplete character ({error}). Write the file again.") from error
    kept = (values.alias(name.strip()) for name, values in nested.items() if name.strip() in table.cells)
    return replace(table, cells=table.cells.with_columns(kept))


def _records(source: str, text: str) -> dict[int, dict[str, Any]]:
    """Return the records by their line, or by their place in the list.

    Numbers are kept as their digits, so that a long ID stays whole.
    """
    decode = json.JSONDecoder(
        parse_int=StoredNumber, parse_float=_number, parse_constant=StoredNumber, object_pairs_hook=_record
    ).decode
    records, line = {}, 1
    try:
        if text.lstrip().startswith("["):
            records = dict(enumerate(decode(text), 1))
        else:
            for line, each in enumerate(re.split(r"\r\n?|\n", text), 1):
                if each.strip():
                    records[line] = decode(each)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place(source, line + error.lineno - 1, noun='line')}, is not a JSON record ({error.msg}). {_FORM}"
        ) from error
    except (InputError, RecursionError) as error:
        raise InputError(f"{source} cannot be read as JSON records ({error}). {_FORM}") from error
    if odd := [line for line, record in records.items() if not isinstance(record, dict)]:
        raise InputError(f"{place(source, odd[0])}, is not a record. {_FORM}")
    return records


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise InputError(f"a record has the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
    return record


def _number(digits: str) -> StoredNumber:
    """Keep a decimal as its digits. 7.0 becomes 7, as it does in a workbook."""
    return StoredNumber(digits.removesuffix(".0"))


def _text(cell: Any) -> str:
    if cell is None or (isinstance(cell, StoredNumber) and cell == "NaN"):
        return ""
    return cell if isinstance(cell, str) else json.dumps(cell)


def _nested(cells: list[Any]) -> pl.Series:
    """Read lists of numbers as vectors.

    Any other nested column gets a type that later steps refuse, unless the user drops it.
    """
    given = (cell for cell in cells if cell is not None)
    if all(isinstance(cell, list) and all(isinstance(x, StoredNumber) for x in cell) for cell in given):
        return pl.Series([cell and list(map(float, cell)) for cell in cells], dtype=pl.List(pl.Float64))
    return pl.Series([{"nested": True}] * len(cells))
