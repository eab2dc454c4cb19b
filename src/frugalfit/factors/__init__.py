"""Pools made from the ranges of factors."""

from frugalfit.factors.making import candidates, is_fair
from frugalfit.factors.reading import read_factors

__all__ = ["candidates", "is_fair", "read_factors"]
