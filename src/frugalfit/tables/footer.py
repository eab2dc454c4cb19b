"""Finding the rows among or below the data that are not data, such as notes, totals and means."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import place
from frugalfit.tables.cells import Row, filled, is_number, is_value, is_word, number_in, shape_of
from frugalfit.tables.header import Body
from frugalfit.tables.lines import NAME_THE_LINES
from frugalfit.tables.table import Table

# These limits keep the search for notes and summaries short in a long table.
_ROWS_SEARCHED = 200
_MOST_SUMMARIES = 20
# A statistic's name may have a word before it, as "Grand total" has, or a unit or a word after it.
_QUALIFIED = r"(?i)^((grand|overall|column) )?({})( ?[(\[].*[)\]]| all| value)?\s*[:.]?$"
_TOTAL = "(sub-?)?totals?|totale|totaal|sum|summe|suma|somme|gesamt"
_MEAN = "mean|average|avg|mittelwert|moyenne|media|promedio"
_DEVIATION = r"(std|st|standard)\.? ?dev(iation)?|standardabweichung"
_SURE_STATISTIC = re.compile(
    _QUALIFIED.format(rf"{_TOTAL}|{_MEAN}|{_DEVIATION}|median|variance|minimum|maximum|std\.? ?err(or)?")
)
# These labels may also be names, states or elements, so they need the arithmetic to confirm them.
_POSSIBLE_STATISTIC = re.compile(
    _QUALIFIED.format(r"s\.?d|std|s\.?e|sem|%? ?(cv|rsd) ?%?|min|max|n|count|range|var|q[13]|\d\d%")
)
_STATISTICS: dict[str, Callable[[pl.Series], Any]] = {
    "min": pl.Series.min, "max": pl.Series.max, "n": pl.Series.count, "count": pl.Series.count,
    "sd": pl.Series.std, "std": pl.Series.std, "var": pl.Series.var, "sum": pl.Series.sum,
}  # fmt: skip


def end_of_data(
    source: str, rows: Sequence[Row], lines: Sequence[int], gaps: list[int], body: Body, length: int
) -> int:
    """Count the rows that come before any notes or second block at the foot of a sheet.

    `gaps` are the indices of the rows that follow an empty row, and `length` is the number of cells in the header. A
    row is taken for a sample if its first cell has the shape of the first cells near the top.
    """
    lead = next((j for j, cell in enumerate(rows[0]) if cell.strip()), 0) if rows else 0
    typical = [row for row in rows[:1000] if len(row) == length > lead and len(filled(row)) >= body.width]
    # The last quarter is not looked at, since the notes may be there.
    firsts = [row[lead] for row in typical[: max(len(typical) * 3 // 4, 1)]]
    shapes, has_names = set(map(shape_of, firsts)), len(set(firsts)) == len(firsts)
    leads = [row[lead].strip() if lead < len(row) else "" for row in rows] if gaps else []

    def is_sample(row: Row) -> bool:
        fits = lead < len(row) and bool(row[lead].strip()) and shape_of(row[lead]) in shapes
        return fits and (len(row) <= length or not is_word(row[lead]))

    def is_numbered(row: Row) -> bool:
        """Whether the row is a sample whose name has a digit, which a title of the same shape would hardly have."""
        return is_sample(row) and bool(re.search(r"\d", row[lead]))

    def is_bare_name(k: int) -> bool:
        """Whether the row holds one word, which may be a title or a sample's name. The rows after it tell which."""
        row = rows[k]
        is_bare = len(filled(row)) == 1 < body.width and is_sample(row) and not is_numbered(row) and is_word(row[lead])
        return is_bare and (has_names or leads.index(leads[k]) < k)

    def opens_block(gap: int) -> bool:
        """Whether the rows after this gap begin with a title or another header."""
        k = next((k for k in range(gap, len(rows) - 1) if not is_bare_name(k)), None)
        if k is None or is_numbered(rows[k]):
            return False
        row, cells = rows[k], body.numeric_cells(rows[k])
        if len(filled(row)) == 1 < body.width:
            return is_word(filled(row)[0])
        has_corner = not leads[k] and bool(leads[k + 1]) and leads.index("") == k
        return has_corner or (bool(body.numeric) and not any(map(is_value, row)) and bool(cells or not is_sample(row)))

    def may_be_data(row: Row) -> bool:
        """Whether a row of a second block is so like a sample that it must not be left out unasked."""
        has_values = any(map(is_value, row)) or not body.numeric
        return is_sample(row) and len(filled(row)) > 1 and has_values and not _is_statistic(row[lead])

    def is_note(k: int, start: int) -> bool:
        """Whether row k is a remark. Only the gaps from row `start` on can set it apart from the data."""
        row, cells = rows[k], filled(rows[k])
        if is_sample(row) or is_value(cells[0]):
            return False
        if _is_prose(row, body, length):
            return True
        is_short = len(cells) < body.width
        is_apart = any(start <= gap <= k for gap in gaps[-_ROWS_SEARCHED:]) or bool(re.search(r":( |$)", cells[0]))
        if any(map(is_value, body.numeric_cells(row))):
            return is_short and is_apart and not _SURE_STATISTIC.match(cells[0])
        if is_short:
            return is_apart or (len(cells) == 1 and not any(cells[0] in other for other in typical))
        return bool(body.numeric) and bool(gaps) and k >= gaps[-1] >= start

    end = next(filter(opens_block, gaps), len(rows)) if length > 1 else len(rows)
    if end < len(rows):
        shapes = set(map(shape_of, leads[:end][:1000]))
    if any(map(may_be_data, rows[end + 1 :])):
        raise InputError(
            f"{place(source, lines[end])}, starts a second block, {' '.join(filled(rows[end]))[:60]!r}, whose rows may "
            f"or may not be data. {NAME_THE_LINES}"
        )
    start = max(end - _ROWS_SEARCHED, 1)
    while end > start and length > 1 and is_note(end - 1, start):
        end -= 1
    return end


def _is_statistic(label: str) -> bool:
    return bool(_SURE_STATISTIC.match(label) or _POSSIBLE_STATISTIC.match(label))


def _is_prose(row: Row, body: Body, length: int) -> bool:
    """Whether the row is a sentence that the separator has cut into cells."""
    cells = body.numeric_cells(row)
    return len(row) != length and 2 * sum(map(is_word, cells)) >= max(len(cells), 1)


def without_summaries(table: Table) -> Table:
    """Leave out rows of totals, means and the like: by their labels at the foot, and by their arithmetic elsewhere."""
    if len(table) < 3 or not table.cells.width:
        return table
    columns = [*([] if table.row_names is None else [table.row_names]), *table.cells[:, :3]]
    labels = pl.select(pl.coalesce(columns)).to_series().fill_null("")
    foot = _start_of_summaries(table, labels)
    if foot == len(table) > 5 and _is_bare_total(table, foot - 1):
        foot -= 1
    found, start = [], 0
    says_total = labels.head(foot).str.contains(rf"(?i)^({_TOTAL})\b.{{0,30}}$|^.{{0,30}}\b({_TOTAL}):?$")
    for k in says_total.arg_true().head(_ROWS_SEARCHED):
        parts = slice(start, k) if k else slice(1, foot)
        if len(_other_than_numbers(table, k)) == 1 and _sums_up(table, k, parts, "sum"):
            found.append(k)
            start = k + 1
    if not (found := [*found, *range(foot, len(table))]):
        return table
    lines = table.lines.gather(found)
    listed = ", ".join(f"{table.lines[k]} ({labels[k][:20]})" for k in found[:6]) + (", ..." if len(found) > 6 else "")
    note = f"Left out the rows of {table.source} that look like totals or averages of the others: row {listed}."
    return table.filter(~table.lines.is_in(lines.implode())).with_notes(note)


def _other_than_numbers(table: Table, row: int) -> list[str]:
    """Return the row's filled cells that are no numbers, such as its label."""
    cells = [None if table.row_names is None else table.row_names[row], *table.cells.row(row)]
    return [cell for cell in cells if cell and not is_number(cell.removesuffix("%"))]


def _is_bare_total(table: Table, row: int) -> bool:
    """Whether the row has no label and holds the sums of the rows above. In one column alone, that may be chance."""
    cells = table.cells.row(row)
    is_telling = len(cells) > 1 and (table.row_names is None or table.row_names[row] is None)
    return is_telling and not _other_than_numbers(table, row) and _sums_up(table, row, slice(0, row), "sum")


def _start_of_summaries(table: Table, labels: pl.Series) -> int:
    """Return the index at which the statistics at the foot begin, or the table's length if it has none.

    The candidates are the last rows whose labels are unlike the samples'. The first that surely is a statistic, by its
    label or by its arithmetic, is the start.
    """
    shapes = set(map(shape_of, labels.head(min(len(table) // 2, _ROWS_SEARCHED))))
    start, has_pattern = len(table), len(shapes) <= 2
    for k in range(len(table) - 1, max(len(table) - _MOST_SUMMARIES, 1), -1):
        label = labels[k]
        is_odd = _is_statistic(label) or (is_word(label) and has_pattern and shape_of(label) not in shapes)
        if not is_odd or (labels == label).sum() > 1:
            break
        start = k
    sure = (
        k
        for k in range(start, len(table))
        if _SURE_STATISTIC.match(labels[k]) or _sums_up(table, k, slice(0, k), labels[k])
    )
    return next(sure, len(table))


def _sums_up(table: Table, row: int, others: slice, label: str) -> bool:
    """Whether each number in this row is the statistic that `label` names of the other rows, to the digits shown."""
    if (statistic := _STATISTICS.get(re.sub(r"\W", "", label).lower())) is None:
        return False
    matches = 0
    for column in table.cells[:, :20]:
        cells = column.str.strip_suffix("%")
        if (value := number_in(cells[row] or "")) is None:
            continue
        values = cells[others].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).drop_nulls()
        slack = 0.51 * 10.0 ** -len(cells[row].replace(",", ".").partition(".")[2]) + 1e-9 * abs(value)
        if len(values) < 2 or not abs(statistic(values) - value) <= slack:
            return False
        # The centre of a design is the sum of its coded levels, so a total must also exceed its parts.
        matches += label != "sum" or ((values.abs() < abs(value)).all() and (values != 0).sum() > 1)
    return matches > 0
