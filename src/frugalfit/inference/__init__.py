"""Bounds, intervals, errors and totals."""
