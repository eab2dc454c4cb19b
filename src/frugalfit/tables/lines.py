"""The option `lines`, with which the user says where a table lies in its file."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from frugalfit.errors import InputError
from frugalfit.fronts import option, worded
from frugalfit.wording import counted

T = TypeVar("T")

NAME_THE_LINES = f"Name the header and the data by their line or row numbers, as in {option('lines', '1,4-27')}."


def only_lines(
    source: str, items: Sequence[T], lines: str, empty: T, is_filled: Callable[[T], object]
) -> tuple[list[T], str]:
    """Replace each line or row that `lines` does not name by `empty`, so that the rest keep their numbers.

    A note on what was left out is returned too.
    """
    spans = _spans(lines)
    header = spans[0][0]
    if header > len(items) or not is_filled(items[header - 1]):
        raise InputError(
            f"{option('lines', lines)} starts at line {header}, but {source} has nothing there. Name the header first."
        )
    kept = [empty] * len(items)
    for first, last in spans:
        kept[first - 1 : last] = items[first - 1 : last]
    others = sum(bool(is_filled(item)) for item, own in zip(items, kept, strict=True) if own is not item)
    left_out = f"{counted(others, 'line')} not in {option('lines')}"
    return kept, worded(f"Took line {header} of {source} as the header, and left out {left_out}.")


def _spans(lines: str) -> list[tuple[int, int | None]]:
    """Return each range's first and last line. The last is None for a range such as "4-", which runs to the end."""
    spans: list[tuple[int, int | None]] = []
    for part in re.sub(r"\s", "", lines).replace("\u2013", "-").split(","):
        found, before = re.fullmatch(r"(\d{1,12})(-(\d{0,12}))?", part), spans[-1][1] if spans else 0
        if found:
            first, last = int(found[1]), None if found[3] == "" else int(found[3] or found[1])
        if not found or before is None or first <= before or (last is not None and last < first):
            raise InputError(
                f"{option('lines', lines, quoted=True)} cannot be read as line numbers in rising order, counted from "
                "1. Give the header's line, then those of the data: 1,4-27, or 1,4- to read to the end."
            )
        spans.append((first, last))
    return spans
