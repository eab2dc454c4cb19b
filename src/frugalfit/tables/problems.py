"""Naming all of a table's column problems in one message, so that they can be mended in one go."""

from collections.abc import Iterator
from contextlib import contextmanager

from frugalfit.errors import InputError

_MOST_LISTED = 20


class Problems:
    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """An InputError ends the block, and is kept for `refuse`."""
        try:
            yield
        except InputError as error:
            self._messages.append(str(error))

    def refuse(self) -> None:
        """Raise if any was noted."""
        messages = list(dict.fromkeys(self._messages))
        if len(messages) > 1:
            more = f" The first {_MOST_LISTED}:" * (len(messages) > _MOST_LISTED)
            raise InputError(
                "\n- ".join([f"The table has {len(messages):,} problems.{more}", *messages[:_MOST_LISTED]])
            )
        if messages:
            raise InputError(messages[0])
