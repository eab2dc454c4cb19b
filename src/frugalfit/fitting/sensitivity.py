"""Sobol indices: the share of the predictions' variance that is due to each input, with its limits.

With f the prediction and V its variance over the population, an input's *first-order* index is Var E(f | input) / V,
which is what knowing only that input would explain. Its *total* index is E Var(f | the others) / V, which is what
would stay unexplained if all the others were known. A mixture's part is fixed by the others, so for its total index
they are known only in their proportions.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from scipy.special import stdtrit

from frugalfit.arrays import Floats, Positions
from frugalfit.fitting.inputs import Input, Population
from frugalfit.fitting.pick_freeze import BLOCKS, Measure, PickFreeze
from frugalfit.inference.estimate import Estimate
from frugalfit.threads import serial_blas
from frugalfit.wording import listed, percent

Function: TypeAlias = Callable[[Floats], Floats]

# The model's doubt is read from this many joint draws, which are anchored on so many rows. A draw costs many times what
# a prediction does, so draws and interactions are evaluated on the design's first block alone.
_DRAWS, _ANCHORS = 100, 256
# Of more inputs than this, those that move the trend least are varied together, as one.
_MOST_INPUTS = 100
# Interactions are sought among this many of the strongest inputs. One is named if it has this share of the variance.
_PAIRED, _LEAST_INTERACTION = 5, 0.02


@dataclass(frozen=True)
class Effect:
    """One input's Sobol indices for one target. They are NaN if the predictions do not vary."""

    input: Input
    measure: Measure
    first: Estimate
    total: Estimate

    @property
    def size(self) -> float:
        """The mean of the two indices, by which inputs are ranked. Unlike either, it is 0 only if the input is idle."""
        return float(np.nan_to_num((self.first.value + self.total.value) / 2))


@dataclass(frozen=True)
class Interaction:
    """Two inputs, and the share of the variance that comes from the effect of each depending on the other."""

    names: tuple[str, str]
    share: float

    def partner_of(self, name: str) -> str:
        first, second = self.names
        return second if name == first else first


@dataclass(frozen=True)
class Indices:
    """What matters for one target."""

    effects: Sequence[Effect]
    """These are in the order of the pool's columns."""
    interactions: Sequence[Interaction]
    """The strongest comes first."""

    @property
    def ranked(self) -> list[Effect]:
        return sorted(self.effects, key=lambda effect: -effect.size)

    def interaction_sentence(self, target: str) -> str | None:
        pairs = [f"{' with '.join(each.names)} ({percent(each.share)})" for each in self.interactions[:3]]
        if not pairs:
            return None
        return f"The strongest interaction{'s' * (len(pairs) > 1)} in {target}: {listed(pairs)}."

    @property
    def measure_sentences(self) -> list[str]:
        """Say how inputs were varied, where that was not one at a time."""
        parts, tied = ([e.input.name for e in self.effects if e.measure == each] for each in ("mixture", "conditional"))
        sentences = []
        if parts:
            sentences.append(f"Each of {listed(parts)} is changed with the rest of its mixture kept in proportion.")
        if tied:
            sentences.append(
                f"{listed(tied)} {'vary' if len(tied) > 1 else 'varies'} together with other factors. Such factors can "
                "stand in for each other, so one may explain much and yet add little of its own."
            )
        return sentences


class Sensitivity:
    """Estimates the indices of any of a model's targets, all from one design."""

    @serial_blas
    def __init__(self, population: Population) -> None:
        self._model = population.model
        self._design = PickFreeze(population, _judged(population), np.random.default_rng(1))

    @serial_blas
    def ranked_inputs(self, target: int) -> list[Input]:
        """List the inputs from the strongest to the weakest. This is quicker than `indices`, since it needs no limits."""
        found = self._estimated(*self._evaluated(self._model.target(target).predictor.mean))
        return [self._design.inputs[j] for j in np.argsort(-found.sum(axis=0), kind="stable")]

    @serial_blas
    def indices(self, target: int, confidence: float) -> Indices:
        design, predict = self._design, self._model.target(target).predictor.mean
        values, on_table = self._evaluated(predict)
        found = self._estimated(values, on_table)
        margins = np.hypot(
            self._monte_carlo_margin(values, on_table, confidence),
            self._model_margin(target, values, on_table, confidence),
        )
        limits = np.stack([found, found - margins, found + margins], axis=-1).clip(0, 1).tolist()
        effects = [
            Effect(part, design.measure(j), *(Estimate(*each) for each in own))
            for j, (part, *own) in enumerate(zip(design.inputs, *limits, strict=True))
        ]
        strongest = [] if np.isnan(found).any() else np.argsort(-found.sum(axis=0))[:_PAIRED].tolist()
        return Indices(effects, self._interactions(predict, values, strongest))

    def _evaluated(self, function: Function, count: int | None = None) -> tuple[Floats, Floats]:
        """Evaluate a function on the first rows of A, of B and of each input's redrawn B, in shape (2 + inputs, rows, ...).

        Also return its values on the design's table, if any input needs those.
        """
        design = self._design
        sets = itertools.chain([design.a, design.b], map(design.redrawn, range(len(design.inputs))))
        values = np.array([function(rows[:count]) for rows in sets])
        return values, function(design.table) if design.neighbours else np.empty(0)

    def _estimated(self, values: Floats, on_table: Floats) -> Floats:
        """Turn what `_evaluated` gives into first-order and total indices, with shape (2, inputs, ...)."""
        found = _pick_freeze(values)
        for j, neighbours in self._design.neighbours.items():
            found[0, j] = _neighbour_terms(on_table, neighbours)[0].mean(axis=0)
        return found

    def _monte_carlo_margin(self, values: Floats, on_table: Floats, confidence: float) -> Floats:
        """Return the half-width of Student's interval from the spread among the design's blocks.

        That errs on the wide side, since each block fills the gaps that the others leave. An input that depends on
        others is judged from the table, which all blocks share, so that adds an error.
        """
        by_block = _pick_freeze(values.reshape(len(values), BLOCKS, -1).swapaxes(1, 2))
        variances = np.nan_to_num(by_block.var(axis=-1, ddof=1), nan=1) / BLOCKS
        for j, neighbours in self._design.neighbours.items():
            influence = _neighbour_terms(on_table, neighbours)[1]
            changes = (values[2 + j] - values[1]) ** 2 / 2 / _variance(values[:2].ravel())
            variances[:, j] = influence.var() / len(on_table), variances[1, j] + changes.var() / len(on_table)
        return stdtrit(BLOCKS - 1, (1 + confidence) / 2) * np.sqrt(variances)

    def _model_margin(self, target: int, values: Floats, on_table: Floats, confidence: float) -> Floats:
        """Return how far the indices of the model's joint draws lie from those of its predictions, on the same rows.

        Every draw wiggles a little along every input, so the draws' own quantiles would never let an input be idle.
        The margin is therefore taken on both sides.
        """
        fit, count = self._model.target(target), values.shape[1] // BLOCKS
        if fit.error is None or not np.isfinite(fit.error.value):
            return np.ones((2, len(self._design.inputs)))
        draws = fit.distribution.draws(self._design.a[:_ANCHORS], _DRAWS, np.random.default_rng(2))
        drawn = self._estimated(*self._evaluated(draws.values, count))
        gaps = drawn - self._estimated(values[:, :count], on_table)[..., None]
        return np.quantile(np.nan_to_num(np.abs(gaps), nan=1), confidence, axis=-1)

    def _interactions(self, predict: Function, values: Floats, strongest: list[int]) -> list[Interaction]:
        """Estimate each pair's total interaction index (Liu and Owen, 2006), which is exactly 0 if the two effects add."""
        design, count, found = self._design, values.shape[1] // BLOCKS, []
        _, base, *single = values[:, :count]
        for j, k in itertools.combinations(strongest, 2):
            rows, is_made = (each[:count] for each in design.both_redrawn(j, k))
            if is_made.any():
                contrasts = predict(rows[is_made]) + (base - single[j] - single[k])[is_made]
                share = min(float(np.mean(contrasts**2) / 4 / values[:2].var()), 1)
                found.append(Interaction((design.inputs[j].name, design.inputs[k].name), share))
        return sorted((each for each in found if each.share >= _LEAST_INTERACTION), key=lambda each: -each.share)


def sensitivity_frame(by_target: dict[str, Indices]) -> pl.DataFrame:
    """Lay out the indices with a row for each target and input, which also names the input's strongest interaction."""
    records = []
    for target, indices in by_target.items():
        for effect in indices.effects:
            name = effect.input.name
            record: dict[str, object] = {"feature": name, "target": target}
            for kind, estimate in (("first", effect.first), ("total", effect.total)):
                record |= dict(zip((kind, f"{kind}_low", f"{kind}_high"), estimate, strict=True))
            pair = next((each for each in indices.interactions if name in each.names), None)
            partner = pair and pair.partner_of(name)
            records.append(record | {"measure": effect.measure, "partner": partner, "interaction": pair and pair.share})
    return pl.DataFrame(records, schema_overrides={"partner": pl.String, "interaction": pl.Float64}).fill_nan(None)


def _pick_freeze(values: Floats) -> Floats:
    """Return Saltelli's first-order estimates, which hold for independent inputs, and Jansen's total ones."""
    a, b, changes = values[0], values[1], values[2:] - values[1]
    both = np.concatenate([a, b])
    parts = [np.mean((a - both.mean(axis=0)) * changes, axis=1), np.mean(changes**2, axis=1) / 2]
    return np.array(parts) / _variance(both)


def _neighbour_terms(values: Floats, neighbours: Positions) -> tuple[Floats, Floats]:
    """Return terms whose mean is a first-order index, and each row's influence on that mean.

    The index is the correlation of a row's value with that of rows which share its input (Gamboa and others, 2022).
    """
    scores = (values - values.mean(axis=0)) / np.sqrt(_variance(values))
    nearby = sum(scores[places] for places in neighbours.T) / neighbours.shape[1]
    terms = scores * nearby
    return terms, 2 * terms - nearby**2 - terms.mean(axis=0) * scores**2


def _variance(values: Floats) -> Floats:
    """Return the variance along the first axis, or NaN where the values differ only by rounding."""
    variance = values.var(axis=0)
    return np.where(variance > (1e-12 * values.mean(axis=0)) ** 2, variance, np.nan)


def _judged(population: Population) -> list[Input]:
    """Return the inputs that get indices. If there are too many, those that move the trend least are joined as one."""
    inputs, model, rows = population.inputs, population.model, population.rows
    if len(inputs) <= _MOST_INPUTS or population.profile.features:
        return inputs
    coef = np.nan_to_num([target.coef for target in model.targets]).T
    swings = np.array([(rows[:, part.features] @ coef[part.features]).std(axis=0) for part in inputs])
    order = np.argsort(-(swings / np.maximum(swings.max(axis=0), 1e-300)).max(axis=1), kind="stable")
    kept, rest = np.sort(order[: _MOST_INPUTS - 1]), order[_MOST_INPUTS - 1 :]
    others = Input(f"the other {len(rest):,} columns", "vector", np.concatenate([inputs[j].features for j in rest]))
    return [*(inputs[j] for j in kept), others]
