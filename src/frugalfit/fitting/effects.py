"""Which of the user's columns a model's predictions depend on, and how."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions, dense
from frugalfit.factors.space_pool import SpacePool
from frugalfit.fitting.feasible import FeasibleSet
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
    """Partial dependence (Friedman, 2001): the mean prediction when every row is given each value of one input.

    The other parts of a mixture make way, and a row counts only at the values at which it can be made.
    """

    input: Input
    values: Floats
    """For a category, the places of its commonest levels."""
    mean: Floats
    band: Floats
    """Shape (values, 2): the mean limits of the prediction interval, or for chances the quantiles over the rows."""
    labelled: Floats
    """The values of the rows that have a label."""
    is_chance: bool
    is_part: bool = False
    """Whether the input is a part of a mixture, whose other parts move with it."""


@dataclass(frozen=True, eq=False)
class Slice:
    """Predictions as two inputs vary, while the others stay as they are in one row, or in their proportions."""

    inputs: list[Input]
    values: list[Floats]
    mean: Floats
    """Shape (values of the second, values of the first). It is NaN where the setting cannot be made."""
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

    def __init__(self, model: Fit, profile: PoolProfile, target: int = 0, space: SpacePool | None = None) -> None:
        self.model, self.profile, self.fit = model, profile, model.targets[target]
        self.feasible = FeasibleSet.of(model, space.ranges if space else None)
        self._within_specs = FeasibleSet.of(model, space.space) if space else self.feasible
        self.inputs, size = inputs_of(model, profile), len(space.cover if space else profile.pool)
        places = np.random.default_rng(0).choice(size, min(size, _ROWS), replace=False)
        self.rows: Floats = dense(profile.rows(space.cover[places] if space else places)).astype(float)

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
            rows, _ = self.feasible.moved(self.rows, part.features.tolist(), np.roll(self.rows[:, part.features], 1, 0))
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
        """Trace the predictions along a number, a date or a category."""
        values, base = self._grid(part), self.rows[:_CURVE_ROWS]
        settings = part.encode(values).repeat(len(base), axis=0)
        rows, is_made = self.feasible.moved(np.tile(base, (len(values), 1)), part.features.tolist(), settings)
        prediction, is_chance = self.fit.predictor.predict(rows), self.model.options.loss.is_binary
        is_made = is_made.reshape(len(values), -1)
        kept = is_made.any(axis=1)
        each, is_made = prediction.mean.reshape(len(values), -1)[kept], is_made[kept]
        mean, plain_mean = _accumulated(each, is_made), each.mean(axis=1, where=is_made)
        if self.fit.error is None or is_chance:
            band = np.nanquantile(np.where(is_made, each, np.nan), [(1 - confidence) / 2, (1 + confidence) / 2], 1).T
        else:
            limits = self.fit.distribution.calibration.labels(prediction).interval(confidence)
            band = limits.reshape(len(values), -1, 2)[kept].mean(axis=1, where=is_made[..., None])
        band = band.reshape(-1, 2) + (mean - plain_mean)[:, None]
        is_part = bool(self.feasible.partners(int(part.features[0])))
        return Curve(part, values[kept], mean, band, part.read(self._labelled), is_chance, is_part)

    @serial_blas
    def slice_through(self, position: int, specs: tuple[Spec, ...]) -> Slice | None:
        """Map the two inputs that matter most, of those that can move apart. Return None if there are no such two."""
        row = dense(self.profile.rows(np.array([position]))).astype(float)
        ranked = [part for part, size in self.importances if size > 0 and not part.is_block]
        maps = (self._slice(row, [ranked[0], second], specs) for second in ranked[1:])
        return next(filter(None, maps), None)

    def _slice(self, row: Floats, parts: list[Input], specs: tuple[Spec, ...]) -> Slice | None:
        values = [np.union1d(self._grid(part), part.read(row)) for part in parts]
        mesh = np.meshgrid(*values)
        settings = np.hstack([part.encode(each.ravel()) for part, each in zip(parts, mesh, strict=True)])
        columns = np.concatenate([part.features for part in parts]).tolist()
        rows, is_made = self.feasible.moved(row.repeat(len(settings), axis=0), columns, settings)
        is_made = is_made.reshape(mesh[0].shape)
        if not (is_made[1:, 1:] & is_made[:-1, 1:] & is_made[1:, :-1] & is_made[:-1, :-1]).any():
            return None

        def on_grid(found: Floats) -> Floats:
            return np.where(is_made, found.reshape(is_made.shape), np.nan)

        chance = on_grid(self.model.pass_chance(specs, rows) * self._within_specs.keeps_rules(rows)) if specs else None
        labelled, centre = [part.read(self._labelled) for part in parts], [part.read(row)[0] for part in parts]
        return Slice(parts, values, on_grid(self.fit.predictor.mean(rows)), chance, labelled, centre)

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


def _accumulated(predictions: Floats, is_made: Mask) -> Floats:
    """Average the rows' predictions at each value. Both arrays have shape (values, rows).

    Where rules leave other rows at each value, a plain mean would show the difference between those rows as an effect.
    So each step is averaged over the rows that can take it, as in accumulated local effects (Apley and Zhu, 2020).
    """
    means, can_step = predictions.mean(axis=1, where=is_made), is_made[1:] & is_made[:-1]
    if is_made.all():
        return means
    steps = np.sum(np.diff(predictions, axis=0) * can_step, axis=1) / np.maximum(can_step.sum(axis=1), 1)
    path, anchor = np.r_[0, np.where(can_step.any(axis=1), steps, np.diff(means)).cumsum()], is_made.sum(1).argmax()
    return (path - path[anchor] + means[anchor]).clip(predictions[is_made].min(), predictions[is_made].max())
