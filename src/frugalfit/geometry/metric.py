"""Inner products between wide rows, shaped by the pool's leading principal components. No d x d matrix is formed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense, squared_norms, stack
from frugalfit.geometry.blocks import ColumnBlock, tied_shares
from frugalfit.geometry.directions import leading_directions
from frugalfit.geometry.spectra import Correction
from frugalfit.pool.tiles import tiles

# So many principal components of each kind of block can be reweighted. The counts were chosen on the sets that
# docs/benchmarks/wide.md names.
_COMPONENTS = {"vector": 48, "table": 48, "spectrum": 24, "category": 0}
# A component whose variance is below this share of the largest one's holds only rounding.
_LEAST_VARIANCE = 1e-11
# The randomised search for components follows this many more directions, which is the usual oversampling.
_SPARE_DIRECTIONS = 10


@dataclass(frozen=True, eq=False)
class Points:
    """Rows that are ready for a metric's inner product, which is values values' + (scores * gains) scores'."""

    values: Block
    scores: Floats
    gains: Floats

    def inner(self, other: "Points") -> Floats:
        products = self.values @ other.values.T
        products = products.toarray() if sparse.issparse(products) else products
        if self.gains.size:
            products += (self.scores * self.gains) @ other.scores.T
        return products

    def __getitem__(self, rows: slice | Positions) -> "Points":
        return Points(self.values[rows], self.scores[rows], self.gains)

    def densified(self) -> "Points":
        return Points(self.values.toarray(), self.scores, self.gains) if sparse.issparse(self.values) else self

    @cached_property
    def squared_norms(self) -> Floats:
        own = self.values.power(2).sum(axis=1) if sparse.issparse(self.values) else squared_norms(self.values)
        return own + self.scores**2 @ self.gains


@dataclass(frozen=True, eq=False)
class Metric:
    """An inner product between rows.

    It is <a, b> = u' M v, where u = correction(a) - centre, v is the same for b, and M = diag(scale^2) + axes
    diag(gains) axes'.
    """

    correction: Correction
    centre: Floats
    scale: Floats
    axes: Floats
    gains: Floats

    def points(self, rows: Block, dtype: type = np.float64) -> Points:
        """Prepare rows for the inner product. Sparse rows stay sparse, unless a spectrum is corrected."""
        values, scores = [], []
        for tile in tiles(self.correction(rows), None, self.centre):
            scores.append(tile @ self.axes)
            scaled = tile @ sparse.diags_array(self.scale) if sparse.issparse(tile) else tile * self.scale
            values.append(scaled.astype(dtype, copy=False))
        return Points(stack(values), np.concatenate(scores, dtype=dtype), self.gains.astype(dtype))

    def coefficients(self, rows: Block, dual: Floats) -> tuple[Floats, float]:
        """Return the (coef, intercept) for which a @ coef + intercept = sum dual_i <a, rows_i>, for any row a."""
        combined = self.correction(rows).T @ dual - dual.sum() * self.centre
        coef = self.scale**2 * combined + self.axes @ (self.gains * (combined @ self.axes))
        return self.correction.raw_coefficients(coef), -float(self.centre @ coef)


@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of one block of columns, which (values - mean) * scale gives a total variance of 1."""

    columns: Positions
    mean: Floats
    scale: Floats
    directions: Floats
    """The components as orthonormal vectors, with shape (columns, components)."""
    variances: Floats
    mostly_zero: bool

    @classmethod
    def of(cls, block: ColumnBlock, values: Floats) -> "Components":
        """Find a block's components from dense rows that have all the pool's columns."""
        own = values.take(block.columns, axis=1)
        mean, mostly_zero = own.mean(axis=0, dtype=float), bool(2 * np.count_nonzero(own) <= own.size)
        # Single precision would lose a spectrum's minor components, which are often the ones that matter.
        dtype = np.float64 if block.kind == "spectrum" else np.float32
        centred = own - mean.astype(dtype if own.dtype == dtype else float)
        peaks = np.maximum(centred.max(axis=0), -centred.min(axis=0)).astype(float)
        if block.scaling == "common":
            peaks = np.full(len(peaks), peaks.max() or 1)
        scale = 1 / np.where(peaks, peaks, np.inf)
        centred *= scale.astype(centred.dtype)
        centred = centred.astype(dtype, copy=False)
        variances = np.einsum("ij,ij->j", centred, centred).astype(float) / len(own)
        # A column's own unit is its size where it departs from its usual value. Its standard deviation would serve for a
        # continuous column, but would magnify a rare bit.
        units = np.where(variances > 0, variances / (1 - tied_shares(own)), 1)
        if block.scaling == "common":
            units = np.ones(len(units))
        elif block.scaling == "falling":
            units = units * np.arange(1, len(units) + 1)
        totals = units * (np.sum(variances / units) or 1)
        centred /= np.sqrt(totals).astype(dtype)
        count = min(_COMPONENTS[block.kind], len(own) // 4, len(mean) // 2)
        return cls(block.columns, mean, scale / np.sqrt(totals), *_leading_components(centred, count), mostly_zero)

    @property
    def rank(self) -> int:
        """The number of columns, unless the components show that the block spans fewer directions."""
        live = np.sum(self.variances > _LEAST_VARIANCE * self.variances.max(initial=0))
        return int(live) if live < len(self.variances) else len(self.columns)

    def weighting(self, power: float) -> tuple[float, Floats]:
        """Return the weight that every direction has, and what each component has on top. The total variance stays 1.

        A component's weight goes as its variance to this power, and the last one's holds for all weaker directions.
        At 0 this is ridge regression's prior. Above 0 the strong directions are favoured, and below 0 the weak ones.
        """
        live = self.variances[: self.rank]
        if not power or not live.size:
            return 1.0, np.zeros(len(self.variances))
        extra = np.pad((live / live[-1]) ** power - 1, (0, len(self.variances) - len(live)))
        total = 1 + extra @ self.variances if power > 0 else max(1 - live.sum(), 0) + (1 + extra[: len(live)]) @ live
        return 1 / total, extra / total

    def standardised(self, rows: Block) -> Floats:
        """Return the block's columns of these rows, dense, centred and scaled."""
        values = dense(rows[:, self.columns] if sparse.issparse(rows) else rows.take(self.columns, axis=1))
        values -= self.mean
        values *= self.scale
        return values

    def leading(self, count: int) -> "Components":
        count = min(count, self.rank)
        return replace(self, directions=self.directions[:, :count], variances=self.variances[:count])

    def column(self, place: int) -> "Components":
        """Return one of the columns as a block of its own, on this block's scale."""
        one = slice(place, place + 1)
        return Components(self.columns[one], self.mean[one], self.scale[one], np.empty((1, 0)), np.empty(0), False)


def _leading_components(centred: Floats, count: int) -> tuple[Floats, Floats]:
    if not count:
        return np.empty((centred.shape[1], 0)), np.empty(0)
    directions, singular = leading_directions(centred, count, _SPARE_DIRECTIONS)
    # They are made orthonormal in double precision, or a metric that damps strong directions could turn negative.
    return np.linalg.qr(directions.astype(float)).Q, singular.astype(float) ** 2 / len(centred)


def metric_of(
    blocks: Sequence[Components], variances: Floats, power: float, correction: Correction, width: int
) -> Metric:
    """Add up the blocks' inner products, each with its share of the variance. `width` is the pool's number of columns."""
    centre, squares, axes, gains = np.zeros(width), np.zeros(width), [np.empty((width, 0))], [np.empty(0)]
    for block, variance in zip(blocks, variances, strict=True):
        base, extra = block.weighting(power)
        # Counts are measured from zero. That keeps them sparse, and the Tanimoto kernel needs it.
        centre[block.columns] = 0 if block.mostly_zero else block.mean
        squares[block.columns] += variance * base * block.scale**2
        if (used := extra != 0).any():
            axes.append(np.zeros((width, used.sum())))
            axes[-1][block.columns] = block.directions[:, used] * block.scale[:, None]
            gains.append(variance * extra[used])
    return Metric(correction, centre, np.sqrt(squares), np.concatenate(axes, axis=1), np.concatenate(gains))
