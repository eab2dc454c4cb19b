"""Naming all of a table's column problems in one message, so that they can be mended in one go."""

from collections.abc import Iterator
from contextlib import contextmanager

from frugalfit.errors import InputError

_MOST_LISTED = 20


class Problems:
    def __init__(self) -> None:
        self._errors: dict[str, InputError] = {}

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Catch an InputError from the block, and keep it for `refuse`."""
        try:
            yield
        except InputError as error:
            self._errors.setdefault(str(error), error)

    def refuse(self) -> None:
        """Raise one InputError that lists all the problems noted, if there are any."""
        messages = list(self._errors)
        if len(messages) > 1:
            more = f" The first {_MOST_LISTED}:" * (len(messages) > _MOST_LISTED)
            lines = [f"The table has {len(messages):,} problems.{more}", *messages[:_MOST_LISTED]]
            raise InputError("\n- ".join(lines), quoting=list(self._errors.values()))
        if messages:
            raise self._errors[messages[0]]
