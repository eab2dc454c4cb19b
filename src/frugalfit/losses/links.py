"""Links: the f of a single-index model f(Ax)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.limits import MAX_LABEL
from frugalfit.records import Record, nullable

Curve: TypeAlias = Callable[[Floats], Floats]

# A link is evaluated on this grid to find its range, its inverse and its steepest slope. The grid is finest near 0.
_HALF_GRID = np.r_[np.sinh(np.linspace(0, np.arcsinh(1e15), 3001)[1:]), np.logspace(20, 200, 10)]
_GRID = np.r_[-_HALF_GRID[::-1], 0, _HALF_GRID]
# A user's own link is tried at these arbitrary points, to check it and to know it again when a model is loaded.
_PROBES = np.array([-1000, -30, -7.3, -2.1, -0.6, 0, 0.3, 0.9, 2.7, 8.1, 30, 1000.0])


def open_ended(limits: tuple[float, float]) -> tuple[float, float]:
    """Replace by infinity each end of a range that lies beyond any label that is accepted."""
    low, high = limits
    return low if low >= -MAX_LABEL else -np.inf, high if high <= MAX_LABEL else np.inf


class Link:
    """A Lipschitz function, applied to each entry of Ax.

    Args:
        f: Maps an array to an array of the same shape.
        derivative: Its derivative. Central differences if omitted.
        lipschitz: The steepest slope L, which scales the penalty. Measured on a grid if omitted.
    """

    def __init__(self, f: Curve, *, derivative: Curve | None = None, lipschitz: float | None = None) -> None:
        self._f, self._derivative = f, derivative
        self._recipe: tuple[str, list[Any]] | None = None
        try:
            with np.errstate(all="ignore"):
                shapes = {self(_PROBES).shape, self.derivative(_PROBES).shape}
        except (TypeError, ValueError) as error:
            raise InputError(f"The link fails on an array ({error}). Write it with NumPy functions.") from error
        if shapes != {_PROBES.shape}:
            raise InputError("The link and its derivative must return one value for each entry of an array.")
        self.lipschitz = self._steepest_slope() if lipschitz is None else float(lipschitz)
        if not 0 < self.lipschitz < np.inf:
            raise InputError(
                f"lipschitz must be positive and finite, not {self.lipschitz}. It is the link's steepest slope."
            )

    def __call__(self, t: Floats) -> Floats:
        return np.asarray(self._f(t), dtype=float)

    def derivative(self, t: Floats) -> Floats:
        if self._derivative is not None:
            return np.asarray(self._derivative(t), dtype=float)
        step = 1e-6 * (1 + np.abs(t))
        return (self(t + step) - self(t - step)) / (2 * step)

    @classmethod
    def identity(cls) -> "Link":
        return cls._built("identity", [], lambda t: t, np.ones_like, 1)

    @classmethod
    def relu(cls) -> "Link":
        """Return the link max(t, 0), which is flat below 0."""
        return cls._built("relu", [], lambda t: np.maximum(t, 0), lambda t: (t >= 0) * 1.0, 1)

    @classmethod
    def leaky_relu(cls, slope: float = 0.01) -> "Link":
        """Return the link that is the identity above 0, and a line with this `slope` below it."""

        def gradient(t: Floats) -> Floats:
            return np.where(t >= 0, 1.0, slope)

        return cls._built("leaky_relu", [float(slope)], lambda t: t * gradient(t), gradient, max(1, abs(slope)))

    @classmethod
    def softplus(cls) -> "Link":
        """Return the link log(1 + exp(t)), which is a smooth form of `relu`."""
        return cls._built("softplus", [], lambda t: np.logaddexp(0, t), expit, 1)

    @classmethod
    def sigmoid(cls, low: float = 0, high: float = 1) -> "Link":
        """Return the logistic curve that rises from `low` to `high`."""
        span = _span(low, high)

        def gradient(t: Floats) -> Floats:
            value = expit(t)
            return span * value * (1 - value)

        return cls._built("sigmoid", [float(low), float(high)], lambda t: low + span * expit(t), gradient, span / 4)

    @classmethod
    def tanh(cls) -> "Link":
        return cls._built("tanh", [], np.tanh, lambda t: 1 - np.tanh(t) ** 2, 1)

    @classmethod
    def exponential(cls) -> "Link":
        """Return the Poisson loss's own link. It is not Lipschitz, so no other loss takes it, and L is its slope at 0."""

        def f(t: Floats) -> Floats:
            return np.exp(np.minimum(t, 300))

        return cls._built("exponential", [], f, f, 1)

    @classmethod
    def clip(cls, low: float = 0, high: float = 1) -> "Link":
        """Return the link that is the identity between `low` and `high`, and flat outside."""
        _span(low, high)
        bounds = [float(low), float(high)]
        return cls._built("clip", bounds, lambda t: np.clip(t, low, high), lambda t: (low <= t) * 1.0 * (t <= high), 1)

    @classmethod
    def piecewise_linear(cls, knots: ArrayLike, values: ArrayLike) -> "Link":
        """Join the points (knot, value) by straight lines. The first and last lines go on for ever."""
        x, y = _at_knots(knots, values, "values")
        slopes = np.diff(y) / np.diff(x)

        def piece(t: Floats) -> Any:
            return np.searchsorted(x[1:-1], t, side="right")

        def f(t: Floats) -> Floats:
            k = piece(t)
            return y[k] + slopes[k] * (t - x[k])

        arguments = [x.tolist(), y.tolist()]
        return cls._built("piecewise_linear", arguments, f, lambda t: slopes[piece(t)], np.abs(slopes).max())

    @classmethod
    def spline(cls, knots: ArrayLike, slopes: ArrayLike, start: float) -> "Link":
        """Return the quadratic spline with the given `slopes` at the `knots`, and the value `start` at the first knot.

        Its slope changes linearly between knots, and is constant beyond the first and the last.
        """
        x, s = _at_knots(knots, slopes, "slopes")
        values = start + np.r_[0, np.cumsum(np.diff(x) * (s[1:] + s[:-1]) / 2)]

        def f(t: Floats) -> Floats:
            k = np.searchsorted(x[1:], t, side="right")
            return values[k] + (t - x[k]) * (s[k] + np.interp(t, x, s)) / 2

        return cls._built(
            "spline", [x.tolist(), s.tolist(), float(start)], f, lambda t: np.interp(t, x, s), np.abs(s).max()
        )

    @classmethod
    def auto(cls) -> "Link":
        """Ask for an increasing link to be learned with the index. The model's own `link` is then a `spline`."""
        return cls._built("auto", [], lambda t: t, np.ones_like, 1)

    @classmethod
    def _built(cls, name: str, arguments: list[Any], f: Curve, derivative: Curve, lipschitz: float) -> "Link":
        """Make a built-in link that remembers its constructor's name and arguments, which are all that is saved."""
        link = cls(f, derivative=derivative, lipschitz=lipschitz)
        link._recipe = (name, arguments)
        return link

    @property
    def name(self) -> str:
        return self._recipe[0] if self._recipe else "custom"

    @property
    def arguments(self) -> list[Any]:
        return self._recipe[1] if self._recipe else []

    def tangents(self, t: Floats) -> Floats:
        """Return the derivatives of f(t) in the link's own fitted parameters, with shape (len(t), parameters).

        Only a learned link has any.
        """
        return np.empty((len(t), 0))

    @property
    def is_identity(self) -> bool:
        return self.name == "identity"

    @cached_property
    def _graph(self) -> tuple[Floats, Floats]:
        """The points (t, f(t)) of the grid at which the link is finite."""
        with np.errstate(all="ignore"):
            values = self(_GRID)
        return _GRID[np.isfinite(values)], values[np.isfinite(values)]

    @cached_property
    def range(self) -> tuple[float, float]:
        """The link's least and greatest values. A side with no limit gives a huge finite number."""
        values = self._graph[1]

        def end(value: float, inner: float) -> float:
            # A link that is far out and still growing at the grid's edge has no limit, however slowly it grows.
            return float(np.sign(value) * _GRID[-1] if 1e12 <= abs(value) <= MAX_LABEL and value != inner else value)

        return end(values.min(), values[1:-1].min()), end(values.max(), values[1:-1].max())

    def rough_inverse(self, labels: Floats, margin: float = 0.02) -> Floats:
        """For each label, return the t nearest to 0 at which f(t) is close to the label.

        Labels are first moved inside the link's range by `margin` times their spread, since a flat tail has no inverse.
        """
        low, high = self.range
        margin *= min(high - low, float(np.ptp(labels) or np.abs(labels).max() or 1))
        return np.interp(np.clip(labels, low + margin, high - margin), *self._inverse_graph)

    @cached_property
    def _inverse_graph(self) -> tuple[Floats, Floats]:
        """The points (f(t), t) of an inverse that exists even if the link is not monotone.

        They are found by walking away from t = 0, and keeping each point that sets a new high or a new low.
        """
        t, values = self._graph
        outwards = np.argsort(np.abs(t), kind="stable")
        t, values = t[outwards], values[outwards]
        records = (values == np.maximum.accumulate(values)) | (values == np.minimum.accumulate(values))
        levels, first = np.unique(values[records], return_index=True)
        return levels, t[records][first]

    def _steepest_slope(self) -> float:
        t, values = self._graph
        return float(np.abs(np.diff(values) / np.diff(t)).max())

    def to_record(self) -> Record:
        """A built-in link is stored as its name and arguments, and a user's own as its values at a few probes."""
        if self._recipe:
            return {"name": self.name, "arguments": self.arguments}
        with np.errstate(all="ignore"):
            return {"name": "custom", "probes": _PROBES.tolist(), "values": nullable(self(_PROBES))}

    @classmethod
    def from_record(cls, record: Record, supplied: Record) -> "Link":
        if record["name"] in (*NAMED_LINKS, "piecewise_linear", "spline", "exponential"):
            return getattr(cls, record["name"])(*record["arguments"])
        if record["name"] != "custom":
            raise ValueError(f"unknown link {record['name']!r}")
        if (own := supplied.get("link")) is None:
            raise InputError("The model uses your own link, which JSON cannot hold. Pass it again as link=.")
        with np.errstate(all="ignore"):
            found = np.array(nullable(own(np.array(record["probes"]))), dtype=float)
        if not np.allclose(found, np.array(record["values"], dtype=float), rtol=1e-9, atol=1e-12, equal_nan=True):
            raise InputError("link gives other values than the one the model was fitted with. Pass that same link.")
        return own

    def __reduce_ex__(self, protocol: Any) -> Any:
        # The built-in links are closures, which pickle cannot store.
        return (Link.from_record, (self.to_record(), {})) if self._recipe else super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        if self._recipe is None:
            return f"Link({getattr(self._f, '__name__', 'f')})"
        return f"Link.{self.name}({', '.join(map(repr, self._recipe[1]))})"


NAMED_LINKS = ("identity", "relu", "leaky_relu", "softplus", "sigmoid", "tanh", "clip", "auto")


def as_link(link: "str | Link") -> Link:
    """Return the link of this name. Any arguments follow colons, as in "sigmoid:0:100"."""
    if isinstance(link, Link):
        return link
    name, *arguments = str(link).split(":")
    if name not in NAMED_LINKS:
        raise InputError(f"Unknown link {link!r}. Use one of {', '.join(NAMED_LINKS)}, or Link(f) for your own.")
    try:
        return getattr(Link, name)(*map(float, arguments))
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot read link {link!r}. Write sigmoid:LOW:HIGH, clip:LOW:HIGH or leaky_relu:SLOPE."
        ) from error


def _at_knots(knots: ArrayLike, numbers: ArrayLike, name: str) -> tuple[Floats, Floats]:
    """Check some knots and the argument of this `name`, which has a number for each. Return both as arrays."""
    x, y = np.asarray(knots, dtype=float), np.asarray(numbers, dtype=float)
    if x.ndim != 1 or x.shape != y.shape or len(x) < 2 or not np.isfinite(x + y).all() or np.any(np.diff(x) <= 0):
        raise InputError(f"knots must be two or more rising numbers, with one of {name} for each.")
    return x, y


def _span(low: float, high: float) -> float:
    if not -np.inf < low < high < np.inf:
        raise InputError(f"The link's range {low} to {high} is empty or infinite. Give finite limits, the lower first.")
    return high - low
