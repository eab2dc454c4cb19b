"""`Fit`: where each target's predictor and its inference are put together."""

from frugalfit.fitting.fit import Fit

__all__ = ["Fit"]
