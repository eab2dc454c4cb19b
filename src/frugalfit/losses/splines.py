"""A link that was learned from the labels."""

import numpy as np

from frugalfit.arrays import Floats
from frugalfit.losses.links import Link


def integrated_hats(knots: Floats, t: Floats) -> Floats:
    """Evaluate the basis of `Link.spline` at t: the integrals of the hat functions on the knots.

    The result has shape (len(t), len(knots)), and the spline's values are start + result @ slopes.
    """
    widths = np.diff(knots)
    passed = np.clip((t[:, None] - knots[:-1]) / widths, 0, 1)
    later = widths * passed**2 / 2
    hats = np.c_[widths * passed - later, np.maximum(t - knots[-1], 0)]
    hats[:, 1:] += later
    hats[:, 0] += np.minimum(t - knots[0], 0)
    return hats


class LearnedLink(Link):
    """A spline link that was fitted to labels, and so is itself uncertain.

    Its `tangents` are the directions in which other labels might have bent it. Confidence limits treat them as further
    coefficients of the model.
    """

    freedom: float
    _knots: Floats
    _mixing: Floats

    @classmethod
    def of(cls, spline: Link, index: Floats, shares: Floats, freedom: float) -> "LearnedLink":
        """Give a fitted spline its tangents.

        `freedom` is its effective degrees of freedom beyond those of a straight line. The tangents are made orthogonal
        over some rows, which have this `index` and stand for these `shares` of the pool.
        """
        link = cls.spline(*spline.arguments)
        assert isinstance(link, LearnedLink)
        link.freedom, link._knots, count = freedom, np.array(spline.arguments[0]), round(freedom)
        # The tangents are Legendre polynomials in the index's rank. Shifting or scaling the index already changes the
        # link by f'(t) and t f'(t), so those two directions are projected out.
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
