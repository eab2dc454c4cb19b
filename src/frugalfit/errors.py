"""The package's own error and warning types."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """An iterative method stopped before it reached its tolerance."""


class CannotStart(OSError):
    """A job's program could not be started, which says nothing about its row."""
