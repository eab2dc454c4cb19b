"""`fit` and `Model`: where predictors and their inference are put together."""

from frugalfit.fitting.fit import fit
from frugalfit.fitting.model import Model

__all__ = ["Model", "fit"]
