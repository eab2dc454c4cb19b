"""Kernels that need only the rows' inner products, and so serve any number of columns.

Each takes the products <a, b>, which it may overwrite, and the squared norms of a and b, shaped to broadcast with them.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.geometry.metric import Points
from frugalfit.gp.kernels import squared_exponential

ProductKernel: TypeAlias = Callable[[Floats, Floats, Floats], Floats]


def linear(products: Floats, left: Floats, right: Floats) -> Floats:
    return products


def gaussian(products: Floats, left: Floats, right: Floats, squared_length: float) -> Floats:
    """Return the Gaussian kernel, scaled so that at a great length it is the linear one plus what a constant absorbs."""
    products *= -2
    products += left
    products += right
    products /= squared_length
    values = squared_exponential(products)[0]
    values *= squared_length
    return values


def tanimoto(products: Floats, left: Floats, right: Floats) -> Floats:
    """Return <a, b> / (|a|^2 + |b|^2 - <a, b>). For bits, it is the share of those in either row that are in both."""
    return (products + 1e-12) / (left + right - products + 1e-12)


def angular(products: Floats, left: Floats, right: Floats) -> Floats:
    """Return exp(cos - 1), which is the Gaussian kernel between the rows' directions."""
    products /= np.sqrt(left + 1e-12)
    products /= np.sqrt(right + 1e-12)
    products -= 1
    return np.exp(products, out=products)


KERNELS: dict[str, ProductKernel] = {
    "linear": linear,
    "tanimoto": tanimoto,
    "angular": angular,
    **{f"gaussian {length:g}": partial(gaussian, squared_length=length) for length in (0.25, 1, 4, 32)},
}


def kernel_between(name: str, a: Points, b: Points, products: Floats | None = None) -> Floats:
    """Return the named kernel between two sets of rows. Pass `a.inner(b)` as `products` to share it among kernels."""
    return KERNELS[name](a.inner(b) if products is None else products.copy(), a.squared_norms[:, None], b.squared_norms)


def kernel_diagonal(name: str, points: Points) -> Floats:
    return KERNELS[name](np.array(points.squared_norms), points.squared_norms, points.squared_norms)
