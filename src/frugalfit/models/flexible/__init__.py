"""The flexible predictor: a weighted mean of a few Gaussian processes and the trend."""

from frugalfit.models.flexible.ensemble import fit_flexible
from frugalfit.models.flexible.predictor import FlexiblePredictor

__all__ = ["FlexiblePredictor", "fit_flexible"]
