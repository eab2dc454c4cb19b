"""The linear and the flexible model of a wide pool: Gaussian processes, fitted in the m x m space of the labels.

`search` weighs kernels by their evidence, with each block's variance from `variances`. `refit` takes the best one to
another loss, a link or more labels. `fit` puts these together, and `predictors` holds the result.
"""

from frugalfit.models.wide.fit import RidgeTrend, fit_wide_flexible, fit_wide_trend
from frugalfit.models.wide.predictors import KernelPredictor, RidgePredictor

__all__ = ["KernelPredictor", "RidgePredictor", "RidgeTrend", "fit_wide_flexible", "fit_wide_trend"]
