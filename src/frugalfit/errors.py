"""The package's own error and warning types."""

from collections.abc import Sequence

from frugalfit.fronts import Cell, cells_in, options_in, worded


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
