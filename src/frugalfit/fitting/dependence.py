"""Which inputs vary together in a table, and which rows could lend each other one input's value."""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy.special import chdtri, ndtri

from frugalfit.arrays import Floats, Mask, Positions
from frugalfit.fitting.inputs import Input

# Dependence is judged on this many rows, which show a correlation of about 0.08. A weaker one moves the indices little.
_ROWS = 4096
# A table of independent columns is taken for a dependent one about this rarely.
_FALSE_ALARMS = 1e-3
# A category or a vector is described by at most this many of its principal components.
_COMPONENTS = 16


class Dependence:
    """The dependence among inputs, seen in their scores: a number's normal scores, and any other's principal components.

    Attributes:
        rows: The rows that were looked at. Methods give places among these.
        groups: For each input, the number of its group. Inputs in different groups are independent.
    """

    def __init__(self, rows: Floats, inputs: Sequence[Input], tied: Mask, rng: np.random.Generator) -> None:
        """`tied` marks the pairs of inputs that are known to depend on each other."""
        self.rows, self._rng = rows[:_ROWS], rng
        self._scores = [_scores(self.rows[:, part.features], rng) for part in inputs]
        self._is_number = [len(part.features) == 1 for part in inputs]
        self.groups: Positions = scipy.sparse.csgraph.connected_components(
            tied | self._are_dependent(), directed=False
        )[1]

    def members(self, j: int) -> Positions:
        """Return the inputs in the group of input j, which is among them."""
        return np.flatnonzero(self.groups == self.groups[j])

    def neighbours(self, j: int) -> Positions:
        """For each row, return a few others that have nearly the same value of input j, with shape (rows, few).

        More would average out more of the other inputs, and blur this one. So their number grows as the root of the rows.
        """
        return self._nearest(self._own(j), max(int(np.sqrt(len(self.rows)) / 4), 1))

    def donors(self, j: int) -> Positions:
        """For each row, return another whose value of input j is a draw given this row's other inputs.

        It is the row for which a regression on the others predicts most nearly the same: predictive mean matching
        (Little, 1988). So every value that is lent is a real one.
        """
        others = np.hstack([self._scores[k] for k in self.members(j) if k != j])
        gram = others.T @ others + 1e-9 * np.eye(others.shape[1])
        return self._nearest(others @ np.linalg.solve(gram, others.T @ self._own(j)), 1)[:, 0]

    def _own(self, j: int) -> Floats:
        return self._scores[j][:, :1] if self._is_number[j] else self._scores[j]

    def _nearest(self, points: Floats, count: int) -> Positions:
        """Return each point's nearest other points. A jitter breaks ties at random."""
        jitter = 1e-7 * self._rng.standard_normal((len(points), max(points.shape[1], 1)))
        points = jitter + (points if points.size else 0)
        return scipy.spatial.KDTree(points).query(points, k=count + 1)[1][:, 1:]

    def _are_dependent(self) -> Mask:
        """Test each pair by Pillai's trace. With n rows, n times it is chi-squared if the two are independent."""
        scores, sizes = np.hstack(self._scores), np.array([each.shape[1] for each in self._scores])
        owners = np.repeat(np.eye(len(sizes)), sizes, axis=0)
        traces = owners.T @ (scores.T @ scores) ** 2 @ owners
        pairs = max(len(sizes) * (len(sizes) - 1) // 2, 1)
        return len(scores) * traces > chdtri(np.outer(sizes, sizes).clip(1), _FALSE_ALARMS / pairs)


def _scores(values: Floats, rng: np.random.Generator) -> Floats:
    """Return centred, orthonormal columns that describe one input. A number's second is its square, to show a bend."""
    if values.shape[1] == 1:
        normal = ndtri(scipy.stats.rankdata(values[:, 0]) / (len(values) + 1))
        columns = np.c_[normal, normal**2]
        basis, triangle = np.linalg.qr(columns - columns.mean(axis=0))
        return basis[:, np.abs(np.diag(triangle)) > 1e-6]
    centred = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), 1)
    if centred.shape[1] > 4 * _COMPONENTS:  # A random sketch keeps the leading components, at a fraction of the cost.
        centred = (
            centred @ np.linalg.qr(centred.T @ (centred @ rng.standard_normal((centred.shape[1], 2 * _COMPONENTS)))).Q
        )
    basis, singular, _ = np.linalg.svd(centred, full_matrices=False)
    return basis[:, singular > 1e-6][:, :_COMPONENTS]
