"""From a sample and labels to a `Model`: the penalty, the surrogate and the bounds. `learn` does every step."""

from frugalfit.fitting.fit import fit
from frugalfit.fitting.learn import learn
from frugalfit.fitting.model import Model

__all__ = ["Model", "fit", "learn"]
