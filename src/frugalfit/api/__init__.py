"""The public Python interface: choosing rows, buying their labels, and the model that they give."""

from frugalfit.api.fit import fit
from frugalfit.api.learn import learn
from frugalfit.api.model import Model
from frugalfit.api.sample import Sample
from frugalfit.api.selection import select

__all__ = ["Model", "Sample", "fit", "learn", "select"]
