"""Buying labels until a goal is met."""

from frugalfit.loop.learn import learn

__all__ = ["learn"]
