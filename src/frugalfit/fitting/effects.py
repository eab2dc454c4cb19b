"""How a model's predictions change along one input, or across two."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, dense
from frugalfit.fitting.inputs import Input, Population
from frugalfit.inference.spec import Spec
from frugalfit.threads import serial_blas

# A curve's range is read from the first number of rows, and it is averaged over the second, at so many values.
_ROWS, _CURVE_ROWS, _GRID = 400, 48, 25
# A map has no more levels than this along a side.
_MOST_LEVELS = 30
# A number with no more values than this is drawn only at those.
_FEW_VALUES = 10


@dataclass(frozen=True, eq=False)
class Curve:
    """Partial dependence (Friedman, 2001): the mean prediction when every row is given each value of one input.

    The other parts of a mixture make way, and a row counts only at the values at which it can be made.
    """

    input: Input
    values: Floats
    """The input's values along the curve. For a category, they are the places of its levels."""
    mean: Floats
    band: Floats
    """The mean limits of the prediction interval, with shape (values, 2). For chances, it has quantiles over the rows."""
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
    """The predictions, with a row for each value of the second input. They are NaN where a setting cannot be made."""
    chance: Floats | None
    """Each setting's chance of meeting the specs, or None if there are no specs."""
    labelled: list[Floats]
    centre: list[float]


class Effects:
    """The curves and maps of one target."""

    def __init__(self, population: Population, target: int = 0) -> None:
        self.model, self.profile, self.fit = population.model, population.profile, population.model.targets[target]
        self.population, self.feasible, self.rows = population, population.feasible, population.rows[:_ROWS]

    def swing(self, part: Input) -> float:
        """Return the standard deviation of the input's term in the trend's index."""
        return float(np.std(self.rows[:, part.features] @ self.fit.coef[part.features]))

    def round_steps(self) -> Floats:
        """Return the power of ten just below each feature's spread. Whole numbers and categories step by at least 1."""
        spreads = self.rows.std(axis=0)
        steps = 10 ** np.floor(np.log10(np.where(spreads > 0, spreads, 1)))
        return np.where((self.rows == self.rows.round()).all(axis=0), np.maximum(steps, 1), steps)

    @serial_blas
    def curve(self, part: Input, confidence: float) -> Curve:
        """Trace the predictions along a number, a date or a category."""
        values, base = self._grid(part), self.rows[:_CURVE_ROWS]
        settings = self._encoded(part, values).repeat(len(base), axis=0)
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
    def slice_through(self, position: int, ranked: Sequence[Input], specs: tuple[Spec, ...] = ()) -> Slice | None:
        """Map the first two of the `ranked` inputs that can move apart. Return None if there are no such two."""
        row = dense(self.profile.rows(np.array([position]))).astype(float)
        ranked = [part for part in ranked if not part.is_block]
        maps = (self._slice(row, [ranked[0], second], specs) for second in ranked[1:])
        return next(filter(None, maps), None)

    def _slice(self, row: Floats, parts: list[Input], specs: tuple[Spec, ...]) -> Slice | None:
        values = [np.union1d(self._grid(part)[:_MOST_LEVELS], part.read(row)) for part in parts]
        mesh = np.meshgrid(*values)
        settings = np.hstack([self._encoded(part, each.ravel()) for part, each in zip(parts, mesh, strict=True)])
        columns = np.concatenate([part.features for part in parts]).tolist()
        rows, is_made = self.feasible.moved(row.repeat(len(settings), axis=0), columns, settings)
        is_made = is_made.reshape(mesh[0].shape)
        if not (is_made[1:, 1:] & is_made[:-1, 1:] & is_made[1:, :-1] & is_made[:-1, :-1]).any():
            return None

        def on_grid(found: Floats) -> Floats:
            return np.where(is_made, found.reshape(is_made.shape), np.nan)

        chance = None
        if specs:
            chance = on_grid(self.model.pass_chance(specs, rows) * self.population.within_specs.keeps_rules(rows))
        labelled, centre = [part.read(self._labelled) for part in parts], [part.read(row)[0] for part in parts]
        return Slice(parts, values, on_grid(self.fit.predictor.mean(rows)), chance, labelled, centre)

    @cached_property
    def _labelled(self) -> Block:
        return self.profile.rows(self.model.sample.indices[np.isfinite(self.fit.weights)])

    def _encoded(self, part: Input, values: Floats) -> Floats:
        """Return an input's features at each value. Those that follow from a level are copied from a row that has it."""
        if not 0 < len(part.levels) < len(part.features):
            return part.encode(values)
        rows = np.vstack([self.population.rows[:, part.features], dense(self._labelled[:, part.features])])
        return rows[rows[:, : len(part.levels)].argmax(axis=0)[values.astype(int)]]

    def _grid(self, part: Input) -> Floats:
        if part.kind == "category":
            return np.union1d(part.read(self.population.rows), part.read(self._labelled))
        seen = np.union1d(part.read(self._labelled), part.read(self.rows))
        # The labels include the pool's extremes, which on a skewed column would squeeze the rest into a corner.
        low, high = np.quantile(part.read(self.rows), [0.005, 0.995])
        values = seen if len(seen) <= _FEW_VALUES or low == high else np.linspace(low, high, _GRID)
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
