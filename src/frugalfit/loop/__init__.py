"""Buying labels until a goal is met."""

from frugalfit.loop.learn import learn
from frugalfit.loop.selection import select

__all__ = ["learn", "select"]
