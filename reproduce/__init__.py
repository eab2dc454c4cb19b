"""Experiments that test each claim of the two papers."""
