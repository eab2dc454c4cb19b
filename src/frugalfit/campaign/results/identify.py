"""Matching IDs as they come back from a spreadsheet to the pool's own."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal

import polars as pl

from frugalfit.campaign.storage.ledger import Ledger
from frugalfit.campaign.storage.source import Source
from frugalfit.errors import InputError
from frugalfit.fronts import option

_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d{1,3})?", re.ASCII)


def _as_number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _is_as_a_spreadsheet_writes(text: str) -> bool:
    """Whether a spreadsheet could have made this text from a number. It never adds a leading zero."""
    return _as_number(text) is not None and not re.match(r"[+-]?0\d", text)


def positions_of(
    ids: Sequence[str], ledger: Ledger, source: Callable[[], Source], describe: Callable[[int], str]
) -> list[int]:
    """Return each ID's position in the pool. `7` means `0007` if nothing else fits.

    `source` opens the pool, which is needed only for an ID that was never ordered. `describe(k)` begins a message about
    the k-th ID.
    """
    known = {row.id: row.position for row in ledger.rows.values()}
    asked_twins = _by_number(known)
    if unfamiliar := [id_ for id_ in ids if id_ not in known]:
        known |= _lookalikes(unfamiliar, source())
    twins = _by_number(known)
    # One ID that has kept its leading zeros shows that the file holds them as text.
    kept_as_text = any(_as_number(id_) is not None and not _is_as_a_spreadsheet_writes(id_) for id_ in ids)

    positions = []
    for k, id_ in enumerate(ids):
        number = _as_number(id_) if _is_as_a_spreadsheet_writes(id_) else None
        if id_ in known:
            rivals = asked_twins if known[id_] in ledger.rows else twins
            fits = [id_] if number is None or kept_as_text else rivals[number]
        else:
            fits = [] if number is None else twins[number]
        if not fits:
            raise InputError(f"{describe(k)}: the pool has no ID {id_!r}. Check it for a typo.")
        if len(fits) > 1:
            raise InputError(
                f"{describe(k)}: ID {id_!r} could be {' or '.join(map(repr, sorted(fits)))}, since spreadsheets drop "
                "leading zeros. Format the ID column as text and restore them, "
                f"or order with {option('out', 'order.xlsx')}."
            )
        positions.append(known[fits[0]])
    return positions


def _by_number(ids: dict[str, int]) -> dict[Decimal | None, list[str]]:
    groups = defaultdict(list)
    for id_ in ids:
        groups[_as_number(id_)].append(id_)
    return groups


def _lookalikes(ids: list[str], source: Source) -> dict[str, int]:
    """Return the positions, by ID, of the pool's IDs that equal one of these as text or as a number."""
    numbers = [float(number) for number in map(_as_number, ids) if number is not None]
    found: dict[str, int] = {}
    start = 0
    for part in source.parts(ids_only=True):
        own = part.to_series()
        near = (own.is_in(ids) | own.cast(pl.Float64, strict=False).is_in(numbers).fill_null(False)).arg_true()
        found |= dict(zip(own.gather(near), (start + k for k in near), strict=True))
        start += len(part)
    return found
