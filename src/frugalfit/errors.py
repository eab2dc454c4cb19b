"""The package's own error and warning types, and a way to report several errors at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from frugalfit.fronts import Cell, cells_in, options_in, worded

_MOST_LISTED = 20


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy, in the words of the front in use.

    Attributes:
        options: The options that the message names, by their names in Python. A page can ask for them.
        cells: Where the bad cells are, if the cause lies in a table. A page can mark them.
    """

    def __init__(self, message: str = "", *, quoting: Sequence["InputError"] = ()) -> None:
        """Pass as `quoting` any errors whose text the message repeats, so that their options and cells are kept."""
        super().__init__(worded(message))
        earlier = [name for error in quoting for name in error.options]
        self.options: tuple[str, ...] = tuple(dict.fromkeys([*earlier, *options_in(message)]))
        self.cells: tuple[Cell, ...] = (*(cell for error in quoting for cell in error.cells), *cells_in(message))


class ConvergenceWarning(UserWarning):
    """An iterative method stopped before it reached its tolerance."""


class CannotStart(OSError):
    """A job's program could not be started, which says nothing about its row."""


class Problems:
    """Collects all of a table's problems for one message, so that they can be mended in one go."""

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
            more = f" The first {_MOST_LISTED}:" if len(messages) > _MOST_LISTED else ""
            lines = [f"The table has {len(messages):,} problems.{more}", *messages[:_MOST_LISTED]]
            raise InputError("\n- ".join(lines), quoting=list(self._errors.values()))
        if messages:
            raise self._errors[messages[0]]
