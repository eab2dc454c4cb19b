"""The linear and the flexible model of a wide pool: Gaussian processes, fitted in the m x m space of the labels.

`search` weighs kernels by their evidence, with each block's variance from `variances`. `refit` takes their blend to
another loss, a link, groups or more labels. `fit` puts these together, and `predictors` holds the result.
"""

from frugalfit.models.wide.fit import fit_wide_flexible, fit_wide_trend

__all__ = ["fit_wide_flexible", "fit_wide_trend"]
