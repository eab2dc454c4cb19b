"""The fitted functions of a wide pool, as they are saved.

They keep the labelled rows themselves, sparse if the pool is, and compare a new row with those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Positions
from frugalfit.geometry.metric import Metric, Points
from frugalfit.gp.inner_product import kernel_between, kernel_diagonal
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.losses import Link
from frugalfit.models.predictor import Prediction, Predictor, Spread

# This constant in the kernel leaves the labels' mean free. Saved models depend on its value.
_MEAN_VARIANCE = 100.0
# So many rows are compared with the labelled ones at a time, which bounds the memory.
_TILE_ROWS = 1024


@dataclass(frozen=True, eq=False)
class KernelTerm:
    """One term of a fitted function: kernel(row, labelled rows) @ dual."""

    metric: int
    """The place of the kernel's metric in the predictor's list."""
    kernel: str
    dual: Floats


@dataclass(frozen=True, eq=False)
class KernelSpread(Spread):
    """A label's standard deviation: `unit` times that of a process which has seen the first `count` labelled `rows`."""

    kind = "kernel"
    metric: Metric
    kernel: str
    rows: Block
    count: int
    noise: float
    unit: float
    variance_function: tuple[float, ...]

    def at(self, rows: Block, means: Floats) -> Floats:
        variances = [np.empty(0)]
        for points in map(self.metric.points, _row_tiles(rows)):
            prior = kernel_diagonal(self.kernel, points) + _MEAN_VARIANCE
            variances.append(self.posterior.variance(self._with_labelled(points), prior))
        return self._scaled(np.concatenate(variances) + self.noise, means)

    def posterior_covariance(self, rows: Block, means: Floats) -> PosteriorCovariance:
        points, sizes = self.metric.points(rows).densified(), self._scaled(np.ones(len(means)), means)
        return PosteriorCovariance.of(
            lambda places: kernel_between(self.kernel, points, points[places]) + _MEAN_VARIANCE,
            kernel_diagonal(self.kernel, points) + _MEAN_VARIANCE,
            self.posterior.whiten(self._with_labelled(points)),
            np.full(len(means), self.noise),
            sizes,
        )

    def held_out(self, rows: Block, means: Floats, folds: Positions | None) -> Floats:
        """Return each labelled row's spread as if its fold had no label. `rows` must begin with the spread's own."""
        own = self.count
        variances = self.posterior.held_out(None if folds is None else folds[:own])[1]
        return np.r_[self._scaled(variances, means[:own]), self.at(rows[own:], means[own:])]

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self._with_labelled(self._points), self.noise, np.zeros(self.count))

    def _with_labelled(self, points: Points) -> Floats:
        return kernel_between(self.kernel, points, self._points) + _MEAN_VARIANCE

    def _scaled(self, variances: Floats, means: Floats) -> Floats:
        factors = np.maximum(np.polynomial.polynomial.polyval(means, self.variance_function), 1e-3)
        return self.unit * np.sqrt(variances * factors)

    @cached_property
    def _points(self) -> Points:
        return self.metric.points(self.rows[: self.count]).densified()


@dataclass(frozen=True, eq=False)
class KernelPredictor(Predictor):
    """Predicts link(offset + the sum of the terms), kept within `limits`. The spread holds the labelled rows."""

    kind = "wide kernels"
    metrics: list[Metric]
    terms: list[KernelTerm]
    offset: float
    link: Link
    limits: tuple[float, float]
    spread: KernelSpread

    def mean(self, rows: Block) -> Floats:
        index = self.offset + np.concatenate([np.empty(0), *map(self._sum, _row_tiles(rows))])
        return np.clip(self.link(index), *self.limits)

    def predict(self, rows: Block) -> Prediction:
        means = self.mean(rows)
        return Prediction(means, self.spread.at(rows, means))

    def posterior_covariance(self, rows: Block) -> PosteriorCovariance:
        return self.spread.posterior_covariance(rows, self.mean(rows))

    def _sum(self, rows: Block) -> Floats:
        total = np.zeros(rows.shape[0])
        for k, labelled in enumerate(self._labelled):
            points = self.metrics[k].points(rows)
            products = points.inner(labelled)
            for term in (term for term in self.terms if term.metric == k):
                total += kernel_between(term.kernel, points, labelled, products) @ term.dual
        return total

    @cached_property
    def _labelled(self) -> list[Points]:
        return [metric.points(self.spread.rows).densified() for metric in self.metrics]


def _row_tiles(rows: Block) -> list[Block]:
    return [rows[start : start + _TILE_ROWS] for start in range(0, rows.shape[0], _TILE_ROWS)]
