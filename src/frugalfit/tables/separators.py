"""Splitting text into rows of cells, by whichever separator makes the most regular table of it."""

import csv
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from frugalfit.errors import InputError
from frugalfit.fronts import option, place
from frugalfit.tables.cells import COMMENT, Row, filled, is_number, is_setting, is_value, wanted_in

Splitter: TypeAlias = Callable[[Iterable[str]], Iterator[list[str]]]

SPACES = " "
_MARKS = "\t;|,"
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 2_000_000
_CELLS_JUDGED = 30
_WIDEST_PRINTOUT = 1000
_QUOTED = r'"(?:[^"]|"")*"'
# A unit in brackets belongs to the name before it.
_BETWEEN_SPACES = re.compile(rf"{_QUOTED}|\S+(?: [(\[][^\d\s)\]][^)\]]*[)\]](?!\S))?")
_BETWEEN_GAPS = re.compile(rf"{_QUOTED}|\S+(?: \S+)*")


def split_text(source: str, lines: list[str], wanted: Sequence[str]) -> tuple[dict[int, Row], str]:
    """Return the rows, by the line on which each starts, and the separator that they were split at.

    If the whole first line is one of the `wanted` names, the file may have a single column, and is then split at tabs.
    """
    comments = list(itertools.takewhile(lambda line: COMMENT.match(line) or not line.strip(), lines))
    sample = _sample(lines[len(comments) :]) or _sample(lines)
    with _long_cells():
        splitters: dict[str, Splitter] = {mark: partial(_split_at, mark) for mark in _MARKS}
        splitters[SPACES] = _space_splitter(sample)
        scores = {mark: _regularity(split(sample), mark) for mark, split in splitters.items()}
        mark = max(scores, key=scores.__getitem__)
        if not scores[mark] or (wanted_in([sample[0].strip().strip('"')], wanted) and scores[mark] < 0.4 * len(sample)):
            mark = "\t"
        split = splitters[mark]
        # Each comment is split by itself, so that a stray quote in one cannot swallow the table.
        rows: dict[int, Row] = {k: next(split([line.rstrip("\r\n")]), []) for k, line in enumerate(comments, 1)}
        # The added mark ends up inside the last cell only if a quote there was never closed.
        reader, lines_read = split([*lines[len(comments) :], "\n", "\n", "\0"]), 0
        for row in reader:
            rows[len(comments) + lines_read + 1] = row
            # A quoted cell may span lines, which only the csv module's reader allows and counts.
            lines_read = getattr(reader, "line_num", lines_read + 1)
    line, last = rows.popitem()
    if last != ["\0"]:
        remedy = (
            f"Close or remove it, or name the table's lines in {option('lines')}, with every line of a quoted cell."
        )
        raise InputError(f"{place(source, line, noun='line')}, opens a quote that is never closed. {remedy}")
    return rows, mark


def _sample(lines: list[str]) -> list[str]:
    """Return the first lines that are not empty, by which the separators are judged."""
    head = list(itertools.islice(filter(str.strip, lines), _SAMPLE_LINES))
    sizes = itertools.accumulate(map(len, head))
    return [line for k, (line, size) in enumerate(zip(head, sizes, strict=True)) if k < 5 or size < _SAMPLE_CHARACTERS]


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on the length of a cell, which a text or a vector may pass."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _split_at(mark: str, lines: Iterable[str]) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=mark, skipinitialspace=mark != " ")


def _split_by(cell: re.Pattern[str], lines: Iterable[str]) -> Iterator[list[str]]:
    """Take each match of the pattern as a cell, without any quotes around it."""
    for line in lines:
        yield [text[1:-1].replace('""', '"') if text[0] == text[-1] == '"' else text for text in cell.findall(line)]


def _split_aligned(width: int, lines: Iterable[str]) -> Iterator[list[str]]:
    """Split at gaps of two or more spaces where that gives `width` cells, and otherwise at every space."""
    for line in lines:
        by_gaps, by_spaces = (next(_split_by(cell, [line])) for cell in (_BETWEEN_GAPS, _BETWEEN_SPACES))
        yield by_gaps if len(by_gaps) == width else by_spaces


def _cuts(sample: list[str]) -> list[int]:
    """Return the places at which the columns of an aligned printout start.

    The list is empty unless all lines are aligned and each column but the first has a name.
    """
    lines = [line.rstrip() for line in sample]
    if len(lines) < 4 or any("\t" in line or '"' in line for line in lines) or max(map(len, lines)) > _WIDEST_PRINTOUT:
        return []
    inked = "".join("x" if "".join(chars).strip() else " " for chars in itertools.zip_longest(*lines, fillvalue=" "))
    ends = [found.end() for found in re.finditer("x+", inked)]
    starts = [found.start() for found in re.finditer("x+", inked)]
    # All that lies left of the first name is the rows' names, spaces and all.
    cuts = [0, *(start for start, end in zip(starts[1:], ends[1:], strict=True) if lines[0][:end].strip())]
    names, *rows = _split_at_cuts(cuts, lines)
    # A column that is out of line would run into its neighbour, and a name that is would stand over nothing.
    runs_together = any(re.search(r"  |(^| )[-+]?[\d.,]+ [-+]?[\d.,]+( |$)", cell) for row in rows for cell in row)
    is_table = len(cuts) > 1 and all(names[1:]) and all(map(any, zip(*rows, strict=True)))
    return cuts if is_table and not runs_together else []


def _split_at_cuts(cuts: list[int], lines: Iterable[str]) -> Iterator[list[str]]:
    """Cut each line where the columns start. A line that is not aligned with them is split at its spaces."""
    for line in lines:
        if any(line[cut - 1 : cut].strip() for cut in cuts[1:]) or line == "\0":
            yield line.split()
        else:
            yield [line[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True)]


def _space_splitter(sample: list[str]) -> Splitter:
    """Choose how to split text whose cells are separated by spaces.

    Empty cells can be recognized if there is exactly one space between cells, as R writes, or if all columns are in
    line. Otherwise any run of spaces is one separator.
    """
    padded = sum(bool(re.search(r"^ |  |\t", re.sub(_QUOTED, "x", line))) for line in sample)
    widths = [len(row) for row in _split_at(" ", sample)]
    is_regular = len(set(widths[1:])) == 1 and widths[1] - widths[0] in (0, 1)
    is_regular &= not any(line.startswith(" ") or "\t" in line for line in sample[1:])
    if is_regular and (2 * padded < len(sample) or "".join(sample[:1]).startswith('"')):
        return partial(_split_at, " ")
    counts = [Counter(map(len, _split_by(cell, sample))) for cell in (_BETWEEN_GAPS, _BETWEEN_SPACES)]
    if max(max(found.values(), default=0) for found in counts) < len(sample) and (cuts := _cuts(sample)):
        return partial(_split_at_cuts, cuts)
    usual = [(count, width) for found in counts for width, count in found.items() if width > 1]
    return partial(_split_aligned, max(usual, default=(0, 0))[1])


def _regularity(rows: Iterable[Row], mark: str) -> float:
    """Score a separator by the rows of the best width that it gives.

    A row counts for more if its cells are numbers, and for less if they hold another separator.
    """
    other_marks = re.compile(f"[{_MARKS.replace(mark, '')}]")
    scores: defaultdict[int, float] = defaultdict(float)
    for row in rows:
        if len(row) > 1 and not (mark == SPACES and is_setting(row)) and (cells := filled(row[:_CELLS_JUDGED])):
            numbers = sum(map(is_number, cells))
            clean = sum(not other_marks.search(cell) or is_number(cell) for cell in cells)
            values = numbers if mark == SPACES else sum(is_value(cell) and " " not in cell for cell in cells)
            scores[len(row)] += clean / len(cells) * (0.5 + values / len(cells))
    # Prose has spaces too, so they need clearly the better table.
    return max(scores.values(), default=0) * (0.9 if mark == SPACES else 1)
