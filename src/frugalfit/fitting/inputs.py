"""The pool's columns as the user knows them, and rows that show how they vary."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from frugalfit.arrays import Block, Floats, Positions, dense
from frugalfit.errors import InputError
from frugalfit.factors.space_pool import SpacePool
from frugalfit.fitting.feasible import FeasibleSet
from frugalfit.fitting.fit import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.pool import as_pool

Derived: TypeAlias = Mapping[str, Sequence[str]]
"""For each column of molecules or of text, the names of the columns that were made from it."""

# So many rows fix a share of the variance to about 0.005. A wide pool gives fewer, to keep within the cells.
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 2**15, 512, 4_000_000
# A fair draw from a space is evenly spread, so fewer rows do as well.
_DRAWN_ROWS = 2**13


@dataclass(frozen=True, eq=False)
class Input:
    """A column as the user knows it, or a run of columns that make one spectrum or vector."""

    name: str
    kind: Literal["number", "date", "category", "spectrum", "vector"]
    features: Positions
    """Its places in the pool's encoded rows."""
    levels: tuple[str, ...] = ()
    """A category's levels, which are its first features. Any others follow from the level, as a molecule's do."""

    @property
    def is_block(self) -> bool:
        return self.kind in ("spectrum", "vector")

    def read(self, rows: Block) -> Floats:
        """Return the input's value in each encoded row. For a category, that is the place of the level."""
        own = dense(rows[:, self.features[: len(self.levels) or 1]])
        return own.argmax(axis=1).astype(float) if self.kind == "category" else own[:, 0].astype(float)

    def encode(self, values: Floats) -> Floats:
        """Undo `read`. Features that follow from a level are left at 0."""
        return values[:, None] == np.arange(len(self.features)) if self.kind == "category" else values[:, None]


def inputs_of(model: Fit, profile: PoolProfile, derived: Derived | None = None) -> list[Input]:
    """List the inputs in the pool's order. A column and those that were `derived` from it are one input."""
    width, encoding = profile.pool.shape[1], model.encoding
    if encoding:
        pairs = zip(encoding.columns, encoding.spans, strict=True)
        inputs = [Input(column.name, column.kind, np.r_[span], column.levels) for column, span in pairs]
    else:
        inputs = [Input(f"x{j}", "number", np.array([j])) for j in range(width)]
    for name, made in (derived or {}).items():
        own = sorted((part for part in inputs if part.name in (name, *made)), key=lambda part: part.name != name)
        features, levels = np.concatenate([part.features for part in own]), own[0].levels
        inputs = [part for part in inputs if part not in own]
        inputs.append(Input(name, "category" if levels else "vector", features, levels))
    for block in profile.wide.blocks if profile.has_wide_columns else ():
        if block.kind == "spectrum" or block.kind == "vector":
            members = set(block.columns.tolist())
            if not (inside := [part for part in inputs if members.issuperset(part.features.tolist())]):
                continue
            name = inside[0].name if len(inside) == 1 else f"{inside[0].name} to {inside[-1].name}"
            inputs = [part for part in inputs if part not in inside]
            inputs.append(Input(name, block.kind, block.columns))
    return sorted(inputs, key=lambda part: part.features[0])


class Population:
    """The rows over which effects are averaged: a sample of a pool, or an even draw from a space.

    Attributes:
        rows: Those rows, encoded and in random order.
        feasible: The settings that can be made.
        within_specs: Those of them that also meet the specs on known columns, such as a price.
    """

    def __init__(
        self, model: Fit, profile: PoolProfile, space: SpacePool | None = None, derived: Derived | None = None
    ) -> None:
        self.model, self.profile, self.inputs = model, profile, inputs_of(model, profile, derived)
        self.feasible = FeasibleSet.of(model, space.ranges if space else None)
        self.within_specs = FeasibleSet.of(model, space.space) if space else self.feasible
        self.rows: Floats = dense(self._drawn(space, np.random.default_rng(0))).astype(float)

    def _drawn(self, space: SpacePool | None, rng: np.random.Generator) -> Block:
        if space and not space.is_fair:
            # The space's own pool favours its corners. It serves only where the rules allow no even draw.
            with suppress(InputError):
                drawn = as_pool(space.ranges.draw(_DRAWN_ROWS, rng, even=True), self.model.encoding)
                return drawn.take(rng.permutation(len(drawn)))
        size = len(space.cover if space else self.profile.pool)
        most = np.clip(_MOST_CELLS // self.profile.pool.shape[1], _LEAST_ROWS, _MOST_ROWS)
        places = rng.choice(size, min(size, most), replace=False)
        return self.profile.rows(space.cover[places] if space else places)
