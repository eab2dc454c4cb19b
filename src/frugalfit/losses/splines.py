"""A link that was learned from the labels."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.losses.links import Link


def integrated_hats(knots: Floats, t: Floats) -> Floats:
    """Shape (len(t), knots): `Link.spline` less its start is this times its slopes."""
    widths = np.diff(knots)
    passed = np.clip((t[:, None] - knots[:-1]) / widths, 0, 1)
    later = widths * passed**2 / 2
    hats = np.c_[widths * passed - later, np.maximum(t - knots[-1], 0)]
    hats[:, 1:] += later
    hats[:, 0] += np.minimum(t - knots[0], 0)
    return hats


class LearnedLink(Link):
    """A spline that also knows the ways in which other labels might have bent it. Limits allow for those."""

    freedom: float
    _knots: Floats
    _mixing: Floats

    @classmethod
    def of(cls, spline: Link, index: Floats, shares: Floats, freedom: float) -> "LearnedLink":
        """`freedom` counts its parameters beyond a line's. The `index` of some rows has these `shares` of the pool."""
        link = cls.spline(*spline.arguments)
        assert isinstance(link, LearnedLink)
        link.freedom, link._knots, count = freedom, np.array(spline.arguments[0]), round(freedom)
        # Smooth changes of the link, less the two that shifting and scaling the index make already.
        link._mixing = np.eye(count + 4)
        shapes = link.tangents(index) * np.sqrt(shares)[:, None]
        apart = np.vstack([-np.linalg.lstsq(shapes[:, :2], shapes[:, 2:])[0], np.eye(count + 2)])
        _, singular, directions = np.linalg.svd(shapes @ apart, full_matrices=False)
        size = np.linalg.norm(shapes[:, 0])
        link._mixing = apart @ directions[:count].T * size / np.maximum(singular[:count], 1e-6)
        return link

    def tangents(self, t: Floats) -> Floats:
        ranks, slopes = np.interp(t, self._knots, np.linspace(-1, 1, len(self._knots))), self.derivative(t)
        return np.c_[slopes, t * slopes, np.polynomial.legendre.legvander(ranks, len(self._mixing) - 3)] @ self._mixing
