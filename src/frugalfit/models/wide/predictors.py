"""A wide pool's fitted functions. Both keep labelled rows, from which they tell how sure they are of a new one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats
from frugalfit.gp.inner_product import kernel_between, kernel_diagonal
from frugalfit.gp.posterior import Posterior
from frugalfit.losses import NAMED_LOSSES, Deviance, Link
from frugalfit.models.predictor import Prediction, Predictor
from frugalfit.models.wide.search import Member
from frugalfit.pool.tiles import tiles
from frugalfit.records import Record, finite, nullable
from frugalfit.scores.metric import Metric, Points

_MEAN_VARIANCE = 100.0
_TILE_ROWS = 1024


@dataclass(frozen=True, eq=False)
class Spread:
    """A label's standard deviation: `unit` times that of one process, conditioned on `rows`."""

    metric: Metric
    kernel: str
    rows: Block
    noise: float
    unit: float
    loss: str
    """The loss's name. A chance or a count also varies with its mean."""

    def __call__(self, rows: Block, means: Floats) -> Floats:
        variances = []
        for tile in _row_tiles(rows):
            points = self.metric.points(tile)
            cross = kernel_between(self.kernel, points, self._points) + _MEAN_VARIANCE
            variances.append(self._posterior.variance(cross, kernel_diagonal(self.kernel, points) + _MEAN_VARIANCE))
        return self._scaled(np.concatenate(variances) + self.noise, means)

    def held_out(self, rows: Block, means: Floats) -> Floats:
        """For labelled rows that begin with its own, each as if that one had no label."""
        own = self.rows.shape[0]
        spreads = self._scaled(self._posterior.held_out_variances, means[:own])
        return spreads if own == len(means) else np.r_[spreads, self(rows[own:], means[own:])]

    def learning_curve(self) -> tuple[float, float]:
        """The share of the variance that is not noise, and the power of the number of labels by which it falls."""
        half = self._points[: -(-self.rows.shape[0] // 2)]
        now, before = (
            max(float(np.mean(posterior.held_out_variances)) - self.noise, 1e-300)
            for posterior in (self._posterior, self._conditioned(half))
        )
        return now / (now + self.noise), float(np.clip(np.log2(before / now), 0.15, 2))

    def _scaled(self, variances: Floats, means: Floats) -> Floats:
        if isinstance(loss := NAMED_LOSSES.get(self.loss), Deviance):
            variances = variances * np.maximum(loss.variance(means), 1e-3)
        return self.unit * np.sqrt(variances)

    @cached_property
    def _points(self) -> Points:
        return self.metric.points(self.rows).densified()

    @cached_property
    def _posterior(self) -> Posterior:
        return self._conditioned(self._points)

    def _conditioned(self, points: Points) -> Posterior:
        kernel = kernel_between(self.kernel, points, points) + _MEAN_VARIANCE
        return Posterior(kernel, self.noise, np.zeros(len(kernel)))

    def to_record(self) -> Record:
        """Without the metric and the rows, which its predictor stores."""
        count = self.rows.shape[0]
        return {"kernel": self.kernel, "count": count, "noise": self.noise, "unit": self.unit, "loss": self.loss}

    @classmethod
    def from_record(cls, record: Record, metric: Metric, rows: Block) -> "Spread":
        return cls(metric, record["kernel"], rows[: record["count"]], record["noise"], record["unit"], record["loss"])


@dataclass(frozen=True, eq=False)
class RidgePredictor(Predictor):
    """link(rows @ coef + intercept)"""

    kind = "ridge"
    coef: Floats
    intercept: float
    link: Link
    spread: Spread

    def mean(self, rows: Block) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.link(np.concatenate([tile @ self.coef for tile in tiles(rows)]) + self.intercept)

    def predict(self, rows: Block) -> Prediction:
        means = self.mean(rows)
        return Prediction(means, self.spread(rows, means))

    def to_record(self) -> Record:
        return {
            "coef": self.coef.tolist(),
            "intercept": self.intercept,
            "metric": self.spread.metric.to_record(),
            "rows": _rows_to_record(self.spread.rows),
            "spread": self.spread.to_record(),
        }

    @classmethod
    def from_record(cls, record: Record, link: Link) -> "RidgePredictor":
        metric, rows = Metric.from_record(record["metric"]), _rows_from_record(record["rows"])
        spread = Spread.from_record(record["spread"], metric, rows)
        return cls(finite(record["coef"]), float(record["intercept"]), link, spread)


@dataclass(frozen=True, eq=False)
class KernelPredictor(Predictor):
    """offset + the sum of the members on `rows`, taken through `link` if there is one, and kept within `limits`."""

    kind = "wide kernels"
    rows: Block
    members: list[Member]
    offset: float
    link: Link | None
    limits: tuple[float, float]
    spread: Spread

    def mean(self, rows: Block) -> Floats:
        index = self.offset + np.concatenate([self._sum(tile) for tile in _row_tiles(rows)])
        return np.clip(self.link(index) if self.link else index, *self.limits)

    def predict(self, rows: Block) -> Prediction:
        means = self.mean(rows)
        return Prediction(means, self.spread(rows, means))

    def _sum(self, rows: Block) -> Floats:
        total = np.zeros(rows.shape[0])
        for metric, labelled in self._labelled.items():
            points = metric.points(rows)
            products = points.inner(labelled)
            for member in self.members:
                if member.metric is metric:
                    total += kernel_between(member.kernel, points, labelled, products) @ member.dual
        return total

    @cached_property
    def _labelled(self) -> dict[Metric, Points]:
        return {metric: metric.points(self.rows).densified() for metric in self._metrics}

    @property
    def _metrics(self) -> list[Metric]:
        return list(dict.fromkeys(member.metric for member in self.members))

    def to_record(self) -> Record:
        metrics = self._metrics
        return {
            "rows": _rows_to_record(self.rows),
            "metrics": [metric.to_record() for metric in metrics],
            "members": [
                {"metric": metrics.index(member.metric), "kernel": member.kernel, "dual": member.dual.tolist()}
                for member in self.members
            ],
            "offset": self.offset,
            "through_link": self.link is not None,
            "limits": nullable(self.limits),
            "spread": self.spread.to_record(),
        }

    @classmethod
    def from_record(cls, record: Record, link: Link) -> "KernelPredictor":
        rows, metrics = _rows_from_record(record["rows"]), [Metric.from_record(item) for item in record["metrics"]]
        members = [Member(metrics[m["metric"]], m["kernel"], finite(m["dual"])) for m in record["members"]]
        low, high = record["limits"]
        limits = -np.inf if low is None else low, np.inf if high is None else high
        spread = Spread.from_record(record["spread"], metrics[0], rows)
        return cls(rows, members, float(record["offset"]), link if record["through_link"] else None, limits, spread)


def _row_tiles(rows: Block) -> list[Block]:
    return [rows[start : start + _TILE_ROWS] for start in range(0, rows.shape[0], _TILE_ROWS)]


def _rows_to_record(rows: Block) -> Record:
    """A fingerprint is mostly zeros, so such rows give the places of their other values."""
    flat = sparse.coo_array(rows.astype(float).reshape(1, -1))
    if 2 * flat.nnz > flat.shape[1]:
        return {"shape": rows.shape, "places": None, "values": flat.toarray()[0].tolist()}
    return {"shape": rows.shape, "places": flat.col.tolist(), "values": flat.data.tolist()}


def _rows_from_record(record: Record) -> Block:
    values, shape = finite(record["values"]), tuple(record["shape"])
    if record["places"] is None:
        return values.reshape(shape)
    return sparse.csr_array((values, np.divmod(np.array(record["places"], np.intp), shape[1])), shape)
