"""Finding and reading a table's columns of results."""

import difflib
import re
from collections.abc import Sequence

import polars as pl

from frugalfit.errors import InputError
from frugalfit.fronts import command, option
from frugalfit.tables.beyond import is_limit, with_bare_limits
from frugalfit.tables.cells import CURRENCY, is_unit
from frugalfit.tables.numbers import ACCOUNTING, Readings, is_blank, looks_numeric, read_numbers, units_in
from frugalfit.tables.readings import on_side, split_sign
from frugalfit.tables.table import Table, header_key

_VERDICTS = {"pass": 1.0, "fail": 0.0}
_WORDS = {"yes": 1.0, "no": 0.0, "true": 1.0, "false": 0.0} | _VERDICTS
_UNDETECTED = r"^(n\.?\s?d\.?|not detected|bdl|bql|[<>]?\s*(lod|[lu]?loq|m?dl))$"


def label_of_word(text: str) -> float | None:
    """Return 1 for yes, true or pass, 0 for their opposites, and None for any other text."""
    return _WORDS.get(text.strip().lower())


def label_with_unit(text: str) -> tuple[float, str] | None:
    """Read a percentage or a sum of money that a program gave, such as "45%", "<5%" or "$1,200".

    Returns the label and its unit, or None for any other text. A program's decimal mark is a point. A percentage with a
    comma is not read, since 1,250% more likely means 1.25% than 1250%.
    """
    side, number = split_sign(text)
    cell = pl.Series([number])
    if (unit := units_in(cell)[0]) is None or (unit == "%" and "," in number):
        return None
    value = Readings.of(cell).point[0]
    return None if value is None else (on_side(value, side), unit)


def read_labels(table: Table, column: str, *, yes_no: bool = False, limits: bool = False) -> pl.Series:
    """Read a column of results as numbers, with NaN for a cell that says "failed" and null for a blank one.

    With `yes_no`, only 0 and 1 and words for them are taken. With `limits`, a cell may be "<0.5" or ">200". If any cell
    is, the whole column comes back as text, which `readings_in` turns into labels.
    """
    text = table.text(column).str.to_lowercase()
    failed = (text == "failed").fill_null(False)
    answers = text.replace_strict(_WORDS, default=None, return_dtype=pl.Float64)
    if not yes_no and table.cells[column].dtype != pl.Boolean:
        problem = (
            "is not a number. If the results are yes or no, "
            f"give the campaign {option('loss', 'logistic')} ({command('create')} or {command('configure')}). "
            "For a row that gave no result, write 'failed'."
        )
        table.refuse_cell(column, answers.is_not_null(), problem)
    if text.is_in(list(_VERDICTS)).any():
        problem = (
            "is ambiguous beside pass and fail. If the row did not pass, write 'fail'. "
            f"If it gave no result, leave the cell empty, and mark the row with the command {command('fail')}."
        )
        table.refuse_cell(column, failed, problem)
    remedy = f"Write {'yes or no, 1 or 0' if yes_no else 'a plain number'}, or 'failed', or leave the cell empty."
    if not table.text(column).str.contains(CURRENCY).any():
        # Among sums of money (5) is -5, but in a lab's sheet the brackets may mark a doubtful reading.
        table.refuse_cell(column, text.str.contains(ACCOUNTING), f"is not a number. Write -5 for minus five. {remedy}")
    is_beyond = is_limit(table.values(column))
    if yes_no or not limits:
        table.refuse_cell(column, is_beyond, f"gives only a limit, where the value itself is needed. {remedy}")
    else:
        problem = (
            "does not say what the limit of detection was. Write the limit, as in <0.5 or >200. "
            "For a row that gave no result, write 'failed'."
        )
        table.refuse_cell(column, table.values(column).is_not_null() & text.str.contains(_UNDETECTED), problem)
    bare = with_bare_limits(table, column)
    or_code = f"If it means that there is no result yet, name it in {option('na')}."
    values = read_numbers(bare, column, f"{remedy} {or_code}", skip=failed | answers.is_not_null())
    values = values.cast(pl.Float64).fill_null(answers)
    if yes_no:
        table.refuse_cell(column, ~values.is_in([0.0, 1.0]), f"is neither yes nor no. {remedy}")
    values = values.set(failed, float("nan"))
    if not is_beyond.any():
        return values
    return (text.str.head(1) + values.cast(pl.String)).zip_with(is_beyond, values.cast(pl.String))


def has_result(labels: pl.DataFrame) -> pl.Series:
    """Mark the rows that have a label or a failure for any target."""
    return labels.select(pl.any_horizontal(pl.all().is_not_null())).to_series()


def target_columns(table: Table, targets: Sequence[str], known: Sequence[str | None] = ()) -> dict[str, str]:
    """Return the header of each target that a sheet of results has. `known` names the campaign's other columns.

    A sheet may hold only some of the targets, but not beside a column that could be another of them under a new name.
    """
    columns = {target: column for target in targets if (column := table.find(target))}
    familiar = {column for name in (*filter(None, known), *targets) for column in table.matching(name)}
    strange = [column for column in table.cells.columns if column not in familiar]
    for target in targets:
        if target in columns:
            continue
        suspects = [column for column in strange if resembles(column, target)]
        suspects += [column for column in strange if columns and _holds_numbers(table, column)]
        if suspects := [column for column in suspects if not table.is_among(column, table.habits.number)]:
            otherwise = (
                f" If it does not, add an empty column {target!r}, or name {suspects[0]!r} in {option('number')}."
            )
            raise InputError(
                f"{table.source} has no column {target!r}, but it has {suspects[0]!r}. If that holds the results, "
                f"in the campaign's units, rename it.{otherwise if columns else ''}"
            )
    if not columns:
        table.require(targets[0])
    return columns


def _holds_numbers(table: Table, column: str) -> bool:
    """Whether most of a column's filled cells could be results."""
    cells = table.cells[column]
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric() and cells.is_not_null().any()
    cells = cells.filter(~is_blank(cells))
    return 2 * (looks_numeric(cells) | cells.str.to_lowercase().is_in([*_WORDS, "failed"])).sum() > len(cells)


def resembles(column: str, target: str) -> bool:
    """Whether a header may mean the target: with a unit or another word beside it, or misspelt."""
    own, wanted = (re.findall(r"[^\W_]+", header_key(re.sub(r"(?<=.)[(\[].*", "", name))) for name in (column, target))
    own_text, wanted_text = "".join(own), "".join(wanted)
    if own_text == wanted_text:
        return bool(own_text)
    if len(wanted_text) > 3 and f" {' '.join(wanted)} " in f" {' '.join(own)} ":
        return True
    for longer, shorter in ((column, wanted), (target, own)):
        words = re.findall(r"[^\W_]+", longer)
        if [word.casefold() for word in words[:-1]] == shorter and len("".join(shorter)) > 1 and is_unit(words[-1]):
            return True
    # "height" is no slip for "weight", nor "day 7" for "day 28".
    is_slip = own_text[:1] == wanted_text[:1] and re.findall(r"\d+", own_text) == re.findall(r"\d+", wanted_text)
    return is_slip and len(wanted_text) > 3 and difflib.SequenceMatcher(None, own_text, wanted_text).ratio() >= 0.8
