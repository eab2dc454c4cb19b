"""Which of the user's columns a model's predictions depend on, and how."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, dense
from frugalfit.fitting.fit import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.inference.spec import Spec
from frugalfit.threads import serial_blas

_ROWS, _CURVE_ROWS, _GRID, _MOST_LEVELS = 400, 48, 25, 10
_MOST_INPUTS = 40


@dataclass(frozen=True, eq=False)
class Input:
    """A column as the user knows it, or a run of columns that make one spectrum or vector."""

    name: str
    kind: Literal["number", "date", "category", "spectrum", "vector"]
    features: Positions
    """Its places in the pool's encoded rows."""
    levels: tuple[str, ...] = ()

    @property
    def is_block(self) -> bool:
        return self.kind in ("spectrum", "vector")

    def read(self, rows: Block) -> Floats:
        """Its value in each encoded row. For a category, that is the place of the level."""
        own = dense(rows[:, self.features])
        return own.argmax(axis=1).astype(float) if self.kind == "category" else own[:, 0].astype(float)

    def encode(self, values: Floats) -> Floats:
        return values[:, None] == np.arange(len(self.features)) if self.kind == "category" else values[:, None]


@dataclass(frozen=True, eq=False)
class Curve:
    """Partial dependence (Friedman, 2001): the mean prediction when every row is given each value of one input."""

    input: Input
    values: Floats
    """For a category, the places of its commonest levels."""
    mean: Floats
    band: Floats
    """Shape (values, 2): the mean limits of the prediction interval, or for chances the quantiles over the rows."""
    labelled: Floats
    """The values of the rows that have a label."""
    is_chance: bool


@dataclass(frozen=True, eq=False)
class Slice:
    """Predictions as two inputs vary, while the others stay as they are in one row."""

    inputs: list[Input]
    values: list[Floats]
    mean: Floats
    """Shape (values of the second, values of the first)."""
    chance: Floats | None
    """Of meeting the specs, if there are any."""
    labelled: list[Floats]
    centre: list[float]


def inputs_of(model: Fit, profile: PoolProfile) -> list[Input]:
    width, encoding = profile.pool.shape[1], model.encoding
    if encoding:
        pairs = zip(encoding.columns, encoding.spans, strict=True)
        inputs = [Input(column.name, column.kind, np.r_[span], column.levels) for column, span in pairs]
    else:
        inputs = [Input(f"x{j}", "number", np.array([j])) for j in range(width)]
    for block in profile.wide.blocks if profile.has_wide_columns else ():
        if block.kind == "spectrum" or block.kind == "vector":
            members = set(block.columns.tolist())
            inside = [part for part in inputs if part.features[0] in members]
            name = inside[0].name if len(inside) == 1 else f"{inside[0].name} to {inside[-1].name}"
            inputs = [part for part in inputs if part.features[0] not in members]
            inputs.append(Input(name, block.kind, block.columns))
    return sorted(inputs, key=lambda part: part.features[0])


class Effects:
    """Of one target, over a random sample of the pool's rows."""

    def __init__(self, model: Fit, profile: PoolProfile, target: int = 0) -> None:
        self.model, self.profile, self.fit = model, profile, model.targets[target]
        self.inputs, size = inputs_of(model, profile), len(profile.pool)
        positions = np.random.default_rng(0).choice(size, min(size, _ROWS), replace=False)
        self.rows: Floats = dense(profile.rows(positions)).astype(float)

    @cached_property
    def importances(self) -> list[tuple[Input, float]]:
        """How far predictions move with each input, the largest first. Of very many inputs, the weaker are pooled.

        It is the root of the total effect, E (f(x) - f(x with the input from another row))^2 / 2 (Jansen, 1999).
        """
        return sorted(zip(self._judged, self._total_effects(), strict=True), key=lambda pair: -pair[1])

    @serial_blas
    def _total_effects(self) -> list[float]:
        before, effects = self.fit.predictor.mean(self.rows), []
        for part in self._judged:
            rows = self.rows.copy()
            rows[:, part.features] = np.roll(rows[:, part.features], 1, axis=0)
            effects.append(float(np.sqrt(np.mean((self.fit.predictor.mean(rows) - before) ** 2) / 2)))
        return effects

    @cached_property
    def _judged(self) -> list[Input]:
        if len(self.inputs) <= _MOST_INPUTS or self.profile.features:
            return self.inputs
        ranked = sorted(self.inputs, key=lambda part: -self.swing(part))
        rest = np.concatenate([part.features for part in ranked[_MOST_INPUTS - 1 :]])
        others = Input(f"the other {len(ranked) - _MOST_INPUTS + 1:,} columns", "vector", rest)
        return [*ranked[: _MOST_INPUTS - 1], others]

    def swing(self, part: Input) -> float:
        """The standard deviation of the input's term in the trend's index."""
        return float(np.std(self.rows[:, part.features] @ self.fit.coef[part.features]))

    def round_steps(self) -> Floats:
        """For each feature, the power of ten just below its spread. Whole numbers and categories step by at least 1."""
        spreads = self.rows.std(axis=0)
        steps = 10 ** np.floor(np.log10(np.where(spreads > 0, spreads, 1)))
        return np.where((self.rows == self.rows.round()).all(axis=0), np.maximum(steps, 1), steps)

    @serial_blas
    def curve(self, part: Input, confidence: float) -> Curve:
        """For a number, a date or a category."""
        values = self._grid(part)
        mean, band = np.empty(len(values)), np.empty((len(values), 2))
        is_chance = self.model.options.loss.is_binary
        for k, setting in enumerate(part.encode(values)):
            rows = self.rows[:_CURVE_ROWS].copy()
            rows[:, part.features] = setting
            prediction = self.fit.predictor.predict(rows)
            mean[k] = prediction.mean.mean()
            if self.fit.error is None or is_chance:
                band[k] = np.quantile(prediction.mean, [(1 - confidence) / 2, (1 + confidence) / 2])
            else:
                band[k] = self.fit.distribution.calibration.labels(prediction).interval(confidence).mean(axis=0)
        return Curve(part, values, mean, band, part.read(self._labelled), is_chance)

    @serial_blas
    def slice_through(self, position: int, specs: tuple[Spec, ...]) -> Slice | None:
        """Along the two inputs that matter most. None if fewer than two matter."""
        parts = [part for part, size in self.importances if size > 0 and not part.is_block][:2]
        if len(parts) < 2:
            return None
        row = dense(self.profile.rows(np.array([position]))).astype(float)
        values = [np.union1d(self._grid(part), part.read(row)) for part in parts]
        mesh = np.meshgrid(*values)
        rows, shape = row.repeat(mesh[0].size, axis=0), mesh[0].shape
        for part, settings in zip(parts, mesh, strict=True):
            rows[:, part.features] = part.encode(settings.ravel())
        chance = self.model.pass_chance(specs, rows).reshape(shape) if specs else None
        labelled, centre = [part.read(self._labelled) for part in parts], [part.read(row)[0] for part in parts]
        return Slice(parts, values, self.fit.predictor.mean(rows).reshape(shape), chance, labelled, centre)

    @cached_property
    def _labelled(self) -> Block:
        return self.profile.rows(self.model.sample.indices[np.isfinite(self.fit.weights)])

    def _grid(self, part: Input) -> Floats:
        if part.kind == "category":
            return np.arange(min(len(part.levels), _MOST_LEVELS), dtype=float)
        seen = np.union1d(part.read(self._labelled), part.read(self.rows))
        # The labels include the pool's extremes, which on a skewed column would squeeze the rest into a corner.
        low, high = np.quantile(part.read(self.rows), [0.005, 0.995])
        values = seen if len(seen) <= _MOST_LEVELS or low == high else np.linspace(low, high, _GRID)
        return values[np.unique(np.linspace(0, len(values) - 1, _GRID).round().astype(int))]
