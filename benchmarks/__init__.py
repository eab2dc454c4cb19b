"""Benchmarks. `python -m benchmarks DATA` runs them and writes the pages under docs/benchmarks."""
