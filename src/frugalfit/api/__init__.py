"""Buying labels until a goal is met."""

from frugalfit.api.learn import learn
from frugalfit.api.selection import select

__all__ = ["learn", "select"]
