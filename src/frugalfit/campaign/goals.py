"""The user's goals for a campaign's targets, as the loop takes them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from frugalfit.errors import InputError
from frugalfit.loop.plan import Errors
from frugalfit.wording import counted, listed

ErrorGoal: TypeAlias = Errors | Mapping[str, float | None]


def in_target_order(error: Any, targets: list[str]) -> Errors:
    """A number is for every target. A target that a mapping leaves out has no goal."""
    names = listed([repr(name) for name in targets])
    if hasattr(error, "keys"):  # a mapping, or a pandas Series, whose order must not count
        by_name = dict(error)
        if unknown := [name for name in by_name if name not in targets]:
            raise InputError(f"--error names {unknown[0]!r}, which is no target. The campaign has {names}.")
        return [by_name.get(name) for name in targets]
    if isinstance(error, list | tuple) or getattr(error, "ndim", None):
        if len(error) != len(targets):
            raise InputError(f"error has {counted(len(error), 'value')}. Give one for each target: {names}.")
        return list(error)
    return error
