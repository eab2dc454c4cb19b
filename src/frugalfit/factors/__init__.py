"""Spaces of settings, and the pools that are made from them. Start with `Space`.

A space needs polars, which is slow to import, so these names load on first use.
"""

import sys
from typing import TYPE_CHECKING, TypeGuard

from frugalfit.lazy import lazy_names

if TYPE_CHECKING:
    from frugalfit.factors.reading import read_factors
    from frugalfit.factors.space import Space, candidates

__all__ = ["Space", "candidates", "is_space", "read_factors"]
__getattr__ = lazy_names(__name__, {"Space": "space", "candidates": "space", "read_factors": "reading"})


def is_space(value: object) -> "TypeGuard[Space]":
    """Say whether a value is a `Space`. Nothing can be one until its module has been imported."""
    return isinstance(value, getattr(sys.modules.get(f"{__name__}.space"), "Space", ()))
