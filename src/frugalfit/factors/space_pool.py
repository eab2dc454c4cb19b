"""The rows that a space has given so far.

Every `Sample` names this class, so its module imports polars and `Space` only where it uses them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from frugalfit.arrays import Positions
from frugalfit.errors import InputError
from frugalfit.fronts import option

if TYPE_CHECKING:
    import polars as pl

    from frugalfit.factors.space import Space

# A search adds rows of its own, so it starts with few. A fair draw has many, since its mean stands for the space's.
_SEARCH_ROWS, _SPANNING_ROWS, _FAIR_ROWS = 1000, 5000, 20_000


@dataclass(frozen=True, eq=False)
class SpacePool:
    """A space and its pool. Rows are only ever appended, so a position never changes its settings.

    The pool starts with rows that cover the space, and the model takes its scales from those alone. A search then
    appends the rows that it orders, but none of the others that it looked at.
    """

    ranges: Space
    """The space as the user gave it."""
    limits: tuple[str, ...]
    """The specs on its columns, written as rules."""
    frame: pl.DataFrame
    cover: Positions
    """The rows that were drawn to cover the space as it is now."""
    is_fair: bool
    """Whether those rows are a fair draw. Otherwise they are only spread over the space."""

    @classmethod
    def of(
        cls,
        ranges: Space,
        limits: Sequence[str],
        rng: np.random.Generator,
        *,
        fair: bool,
        searched: bool,
        size: int | None = None,
    ) -> SpacePool:
        """Draw the first rows, for a goal that needs a `fair` draw, or by which the space will be `searched`."""
        fair = fair or ranges.has_distributions
        spread_rows = _SEARCH_ROWS if searched else _SPANNING_ROWS
        size = ranges.size or size or (_FAIR_ROWS if fair else spread_rows)
        space = _limited(ranges, limits)
        frame = space.draw(size, rng, even=fair, corners=not searched)
        for factor in () if fair else space.factors:
            # The model knows only the levels that the pool has, and a search may move to any.
            unseen = sorted(set(factor.labels) - set(frame[factor.name])) if factor.labels else []
            more = [space.at({factor.name: label}).draw(1, rng, corners=False) for label in unseen]
            frame = _stacked(frame, *more)
        return cls(ranges, tuple(limits), frame, np.arange(len(frame)), fair)

    @cached_property
    def space(self) -> Space:
        """The settings that may be ordered."""
        return _limited(self.ranges, self.limits)

    @property
    def stands_for_space(self) -> bool:
        """Whether a mean over the pool is a mean over the space."""
        return self.is_fair and len(self.cover) == len(self.frame)

    def require_fair(self) -> None:
        """Refuse to go on unless a mean over the pool is a mean over the space."""
        if not self.stands_for_space:
            raise InputError(
                "This pool is not a random sample of the ranges, so a mean or a share over it would be biased. To "
                f"estimate one, start a new campaign on the ranges with a goal such as {option('goal', 'total')}, and "
                "do not change the ranges afterwards."
            )

    def positions_of(self, rows: pl.DataFrame) -> Positions:
        """Return the first position at which the pool has each row's settings, or -1 if it lacks them."""
        names = self.ranges.names
        both = _stacked(self.frame[names], rows[names])
        # Rows with equal settings get the same rank. A rank that first appears after the pool's rows is new.
        ranks = both.to_struct().rank("dense").to_numpy() - 1
        found = np.unique(ranks, return_index=True)[1][ranks[len(self.frame) :]]
        return np.where(found < len(self.frame), found, -1)

    def lacking(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows whose settings the pool lacks, each once."""
        return rows.filter(self.positions_of(rows) < 0).unique(self.ranges.names, keep="first", maintain_order=True)

    def extended(self, rows: pl.DataFrame) -> SpacePool:
        return replace(self, frame=_stacked(self.frame, rows))

    def changed(self, ranges: Space, limits: Sequence[str], rng: np.random.Generator, *, searched: bool) -> SpacePool:
        """Return the pool with more rows that cover another space. The rows that it has already stay as they are."""
        if (ranges, tuple(limits)) == (self.ranges, self.limits):
            return self
        if (
            self.stands_for_space
            and tuple(limits) == self.limits
            and ranges.changed(size=self.ranges.size) == self.ranges
        ):
            return self._enlarged(ranges, rng)
        for old, new in zip(self.ranges.factors, ranges.factors, strict=False):
            if bool(old.labels) != bool(new.labels):
                raise InputError(f"Factor {old.name!r} cannot change between numbers and text. Keep to one of them.")
        if (ranges.names, ranges.define) != (self.ranges.names, self.ranges.define):
            raise InputError("The ranges and rules may change, but not the factors or the formulas. Keep those.")
        drawn = SpacePool.of(ranges, limits, rng, fair=False, searched=searched)
        grown = self.extended(self.lacking(drawn.frame))
        return replace(drawn, frame=grown.frame, cover=np.unique(grown.positions_of(drawn.frame)), is_fair=False)

    def _enlarged(self, ranges: Space, rng: np.random.Generator) -> SpacePool:
        """Draw more rows, up to the size of `ranges`. Two fair draws together are a fair draw."""
        if (more := (ranges.size or len(self.frame)) - len(self.frame)) < 0:
            raise InputError(
                f"The pool has {len(self.frame):,} rows, and cannot shrink. Give a larger {option('size')}."
            )
        grown = self.extended(self.space.draw(more, rng, even=True)) if more else self
        return replace(grown, ranges=ranges, cover=np.arange(len(grown.frame)))

    def ruled_out(self, measured: Positions) -> Positions:
        """Return the rows that lie outside the space. A `measured` row was made somehow, so it may be off the steps."""
        is_inside = self.space.allows(self.frame)
        is_inside[measured] = self.space.encloses(self.frame[measured])
        return np.flatnonzero(~is_inside)

    def description(self) -> dict[str, Any]:
        """Return all but the rows, in a form that JSON can hold. The cover is written as runs of positions."""
        runs = np.split(self.cover, np.flatnonzero(np.diff(self.cover) > 1) + 1)
        cover = [[int(run[0]), int(run[-1]) + 1] for run in runs]
        return {"ranges": self.ranges.to_record(), "limits": list(self.limits), "cover": cover, "is_fair": self.is_fair}

    @classmethod
    def described(cls, description: Mapping[str, Any], frame: pl.DataFrame) -> SpacePool:
        """Make the pool again from its `description`, and a table that has its rows."""
        from frugalfit.factors.space import Space

        ranges, cover = Space(**description["ranges"]), np.concatenate([np.arange(*r) for r in description["cover"]])
        return cls(ranges, tuple(description["limits"]), frame[ranges.columns], cover, description["is_fair"])

    def to_record(self) -> dict[str, Any]:
        return self.description() | {"rows": self.frame.to_dict(as_series=False)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], supplied: Any) -> SpacePool:
        import polars as pl

        return cls.described(record, pl.DataFrame(record["rows"]))


def _stacked(*frames: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    return pl.concat(frames, how="vertical_relaxed")


def _limited(ranges: Space, limits: Sequence[str]) -> Space:
    """Return the space with the limits added to its rules."""
    return ranges.changed(where=[*ranges.where, *limits]) if limits else ranges
