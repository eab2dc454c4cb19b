"""Gaussian processes: the kernels, and the posterior."""
