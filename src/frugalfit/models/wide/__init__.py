"""The linear and the flexible model of a wide pool. Both are blends of Gaussian processes.

A metric is an inner product between rows, and a kernel is a function of such products. `metrics` proposes a few
metrics, `ensemble` fits a process for each metric and kernel, and `regression` hands their matrices to `frugalfit.gp`.
`fit` puts these together, and `predictors` holds the result.
"""

from frugalfit.models.wide.fit import fit_wide_flexible, fit_wide_trend

__all__ = ["fit_wide_flexible", "fit_wide_trend"]
