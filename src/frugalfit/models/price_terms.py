"""The surrogate's terms for what X may not show: a trend that changes with the price, and an effect of each group."""

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.gp.covariance import LINEAR, Inputs
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.models.levels import far_apart
from frugalfit.sampling.prices import Prices


def price_inputs(prices: Prices | None, positions: Positions, z: Floats) -> Inputs:
    inputs = {}
    if prices and (features := prices.features(positions, z)).shape[1]:
        inputs["price"] = features
    if prices and prices.groups is not None:
        inputs["group"] = far_apart(prices.groups[positions], len(prices.group_sizes))
    return inputs


def add_price_terms(prior: Hyperprior, inputs: Inputs) -> None:
    for view, kernel in (("price", LINEAR), ("group", "squared_exponential")):
        if view in inputs:
            prior.add_term(
                kernel, view, Affine.constant(np.zeros(inputs[view].shape[1])), prior.normal(np.log(0.01), 2)
            )
