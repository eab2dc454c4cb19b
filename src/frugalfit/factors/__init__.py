"""Pools made from the ranges of factors."""

from frugalfit.factors.filling import candidates

__all__ = ["candidates"]
