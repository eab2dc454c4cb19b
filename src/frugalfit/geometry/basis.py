"""Coordinates in which the pool's columns are orthonormal."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy
from scipy import sparse

from frugalfit.arrays import Block, Floats, squared_norms
from frugalfit.features import FeatureMap
from frugalfit.pool.tiles import tiles

# The basis's matrix is multiplied in panels of about this many columns. The value affects only the speed.
_PANEL_WIDTH = 48
# A combination of standardised features counts as constant if its standard deviation is below 1 / this. It is a round
# figure, which decides only which features are reported as dependent.
_DEPENDENT = 100


@dataclass(frozen=True)
class Basis:
    """The affine map z = (features(row) - shift) @ matrix + offset, from a row to its coordinates.

    As `find_basis` returns it, the pool's mean of z z' is the identity, and with an intercept z[0] is 1. A row's
    leverage is then |z|^2 / n.
    """

    features: FeatureMap | None
    shift: Floats
    matrix: Floats
    offset: Floats
    condition: float
    """The factor by which the map may magnify rounding errors."""
    mean: Floats
    spread: Floats
    """`mean` and `spread` are each shifted feature's mean and standard deviation.

    With no intercept, they are 0 and its root mean square.
    """

    @property
    def rank(self) -> int:
        return self.matrix.shape[1]

    def then(self, rotation: Floats) -> "Basis":
        """Return the basis whose coordinates are z @ rotation."""
        return replace(self, matrix=self.matrix @ rotation, offset=self.offset @ rotation)

    def tiles(self, block: Block) -> Iterator[Floats]:
        """Yield the coordinates of a block's rows, a few rows at a time."""
        for tile in tiles(block, self.features, self.shift):
            if sparse.issparse(tile):
                z = tile @ self.matrix
            else:
                # Stored by column, so that the sums along each row are vectorised even when d is small.
                z = np.empty((len(tile), self.rank), order="F")
                for columns, panel in self._panels:
                    np.matmul(panel, tile[:, : panel.shape[1]].T, out=z.T[columns])
            if self._has_offset:
                z += self.offset
            yield z

    def coordinates(self, block: Block) -> Floats:
        """Return z for each row, with shape (rows, rank)."""
        return np.concatenate([np.empty((0, self.rank)), *self.tiles(block)])

    def squared_norms(self, block: Block) -> Floats:
        """Return |z|^2 for each row, without holding all the coordinates at once."""
        return np.concatenate([np.empty(0), *map(squared_norms, self.tiles(block))])

    def to_user_units(self, x: Floats) -> tuple[Floats, float]:
        """Return the (coef, intercept) for which features @ coef + intercept = z @ x."""
        coef = self.matrix @ x
        return coef, float(self.offset @ x - self.shift @ coef)

    def dependent_features(self) -> list[list[int]]:
        """Find the groups of features among which some combination is constant over the pool, or nearly so."""
        used, scaled = np.flatnonzero(self.matrix.any(axis=1)), self.matrix * self.spread[:, None]
        # At full rank, a row's squared norm is its feature's variance inflation factor.
        if len(used) == self.matrix.any(axis=0).sum() and squared_norms(scaled).max(initial=0) < _DEPENDENT**2 / 20:
            return []
        left, singular, _ = np.linalg.svd(scaled[used], full_matrices=False)
        is_direction = np.arange(len(singular)) < self.matrix.any(axis=0).sum()
        determined = left[:, (singular < _DEPENDENT) & is_direction]
        null = np.eye(len(used)) - determined @ determined.T
        # A feature takes part if it weighs more than what the combinations leave unexplained, however small it is.
        unexplained = (1 / singular[(singular >= _DEPENDENT) & is_direction]).max(initial=1e-5)
        involved = np.diag(null) > unexplained**2
        sizes = np.sqrt(np.diag(null)[involved])
        is_linked = np.abs(null[np.ix_(involved, involved)]) > np.outer(sizes, sizes) / _DEPENDENT
        count, groups = scipy.sparse.csgraph.connected_components(is_linked, directed=False)
        found = (used[involved][groups == k].tolist() for k in range(count))
        return [group for group in found if len(group) > 1]

    def ridge_map(self, power: float) -> Floats:
        """Return a matrix R for which (z R)(z R)' is a linear kernel that favours the pool's strong directions.

        The kernel's diagonal has mean 1. At power 1 it is the kernel of ridge regression on the standardised features,
        and at 0 all directions are equal.
        """
        directions, strengths = self._principal_directions
        return directions * (strengths**power / (np.linalg.norm(strengths**power) or 1))

    @cached_property
    def _principal_directions(self) -> tuple[Floats, Floats]:
        _, singular, right = np.linalg.svd(self.matrix * self.spread[:, None], full_matrices=False)
        count = self.matrix.any(axis=0).sum()  # the intercept is no direction of the features
        return right[:count].T, 1 / singular[:count]

    @cached_property
    def _has_offset(self) -> bool:
        return bool(self.offset.any())

    @cached_property
    def _panels(self) -> list[tuple[slice, Floats]]:
        """The matrix, cut into groups of columns without their trailing rows of zeros.

        A product with a triangular matrix then costs half as much.
        """
        count = min(max(self.rank // _PANEL_WIDTH, 1), 8)
        edges = np.linspace(0, self.rank, count + 1).astype(int)
        panels = []
        for columns in map(slice, edges[:-1], edges[1:]):
            used = np.flatnonzero(self.matrix[:, columns].any(axis=1)).max(initial=0) + 1
            panels.append((columns, np.ascontiguousarray(self.matrix[:used, columns].T)))
        return panels
