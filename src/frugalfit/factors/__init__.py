"""Spaces of settings, and the pools that are made from them. Start with `Space`."""

from frugalfit.factors.making import candidates
from frugalfit.factors.reading import read_factors
from frugalfit.factors.space import Space

__all__ = ["Space", "candidates", "read_factors"]
