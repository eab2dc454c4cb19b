"""Recomputes the weights of a campaign's batches, which stores only which rows were chosen and how.

Rows may have been added or barred between batches, so each batch has its own sampling frame.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Mask, Positions
from frugalfit.geometry import PoolProfile
from frugalfit.sampling.auto import Auto
from frugalfit.sampling.batches import balanced
from frugalfit.sampling.candidate_set import CandidateSet
from frugalfit.sampling.design import NON_ADAPTIVE, Batch, Choice, Design
from frugalfit.sampling.profiles import anchored
from frugalfit.sampling.sampler import Draw
from frugalfit.sampling.selection import AnySelection, Selection
from frugalfit.threads import serial_blas


@dataclass(frozen=True)
class Frame:
    """The sampling frame of a batch: the pool's first `size` rows, less the barred ones."""

    size: int
    barred: Positions

    def holds(self, rows: Positions) -> Mask:
        return (rows < self.size) & ~np.isin(rows, self.barred)


@serial_blas
def resumed(
    sample: AnySelection,
    profile: PoolProfile,
    batches: Sequence[Batch],
    frames: Sequence[Frame],
    added: Sequence[range] = (),
) -> AnySelection:
    """Return the sample with the weights that its batches give it, when each was drawn from its own frame.

    Each range in `added` is a stretch of the pool that came later and is unlike the rest, and so forms a stratum.
    """
    # Up to the first drawn batch, the balanced ones are one design.
    first = next((k for k, batch in enumerate(batches) if batch.choice == Choice.DRAWN), len(batches))
    early, size = _non_adaptive_frames(batches[:first], frames[:first]), len(profile.pool)
    closed = sample.excluded if first == len(batches) else _outside(early, size)
    design = _one_design(sample, profile, tuple(batches[:first]), closed, _strata(early, added))
    if first < len(batches):
        design = _pooled(sample, profile, design, batches, frames)
        # Those weights cover every row that was ever a candidate, but a sample's must cover the rows not excluded now.
        ever, current = (
            size - int(np.sum(~design.non_adaptive)) - len(np.setdiff1d(rows, sample.indices))
            for rows in (_outside(_non_adaptive_frames(batches, frames), size), sample.excluded)
        )
        factors = np.where(design.non_adaptive, current / max(ever, 1), 1)
        design = Design(design.batches, factors * design.weights, factors**2 * design.variances)
    return anchored(replace(sample, design=design), profile)


def _one_design(
    sample: Selection, profile: PoolProfile, batches: tuple[Batch, ...], closed: Positions, strata: list[Positions]
) -> Design:
    """Weight the sample's first batches, whose balanced rows together form one design. `closed` rows were never
    candidates.
    """
    count = sum(batch.size for batch in batches)
    design, rows = replace(Design.given(count), batches=batches), sample.indices[:count]
    if not design.non_adaptive.any():
        return design
    taken, rows = np.union1d(rows, closed), rows[design.non_adaptive]
    draw = _nominally_weighted(sample, profile, rows, taken)
    if strata:
        draw = Draw.by_inclusion(rows, 1 / _post_stratified(rows, draw.weights, strata, taken))
    return balanced(batches, design.non_adaptive, draw)


def _pooled(
    sample: Selection, profile: PoolProfile, design: Design, batches: Sequence[Batch], frames: Sequence[Frame]
) -> Design:
    """Extend `design`, which covers the first of the batches, by the rest of them.

    A row's weight is shared among the batches whose frames held it, as in a multiple-frame survey (Hartley, 1962).
    """
    budgets, size = np.zeros(len(sample)), len(profile.pool)
    for k, (batch, frame) in enumerate(zip(batches, frames, strict=True)):
        own = batch.budget * frame.holds(sample.indices)
        budgets += own
        if k < len(design.batches):
            continue
        if batch.choice not in NON_ADAPTIVE:
            design = design.with_certain(batch)
            continue
        end = len(design.weights) + batch.size
        rows = sample.indices[end - batch.size : end]
        if batch.chances is not None:
            draw = Draw.by_inclusion(rows, batch.chances)
        elif len(taken := np.union1d(sample.indices[:end], _outside([frame], size))) < size:
            draw = _nominally_weighted(sample, profile, rows, taken)
        else:
            # The batch took its whole frame. The non-adaptive rows stand equally for any that only earlier frames held.
            design = replace(Design.given(end), batches=(*design.batches, batch))
            never = _outside(_non_adaptive_frames(batches[: k + 1], frames[: k + 1]), size)
            unsampled = size - len(np.union1d(sample.indices[:end], never))
            others = design.non_adaptive * unsampled / design.non_adaptive.sum()
            design = Design(design.batches, 1 + others, others * (1 + others))
            continue
        design = design.pooled(batch, draw.weights, draw.variances, (own / np.maximum(budgets, 1))[:end])
    return design


def _nominally_weighted(sample: Selection, profile: PoolProfile, rows: Positions, taken: Positions) -> Draw:
    """Give `rows` the default method's nominal weights, so that they stand for themselves and for all that are not
    `taken`.
    """
    return Auto().weigh(CandidateSet(profile, sample.options.p, taken, rows, prices=sample.prices))


def _non_adaptive_frames(batches: Sequence[Batch], frames: Sequence[Frame]) -> list[Frame]:
    """Return the distinct frames of the non-adaptive batches."""
    pairs = zip(batches, frames, strict=True)
    return list({(frame.size, frame.barred.tobytes()): frame for batch, frame in pairs if batch.budget}.values())


def _outside(frames: list[Frame], size: int) -> Positions:
    """Return the positions that none of the frames holds, in a pool of `size` rows."""
    if not frames:
        return NO_ROWS
    rows = np.union1d(frames[-1].barred, np.arange(frames[-1].size, size))
    return rows[~np.any([frame.holds(rows) for frame in frames], axis=0)]


def _strata(frames: list[Frame], added: Sequence[range]) -> list[Positions]:
    """Split the barred and the added rows into strata. Two rows share one if the same batches barred them and they were
    added together.
    """
    sets = [*(frame.barred for frame in frames if len(frames) > 1), *(np.array(rows) for rows in added)]
    if not sum(map(len, sets)):
        return []
    rows = np.unique(np.concatenate(sets))
    kinds = np.unique([np.isin(rows, each) for each in sets], axis=1, return_inverse=True)[1].ravel()
    return [rows[kinds == kind] for kind in range(kinds.max() + 1)]


def _post_stratified(rows: Positions, weights: Floats, strata: list[Positions], taken: Positions) -> Floats:
    """Rescale the weights so that each row stands for itself, and for a share of the rows of its stratum that are not
    `taken`.

    The rows outside all strata, and the strata with no sampled row, form one more stratum.
    """
    others, rest = weights - 1, np.ones(len(rows), bool)
    remaining = others.sum()
    for stratum in strata:
        if (inside := np.isin(rows, stratum)).any():
            untaken = np.sum(~np.isin(stratum, taken))
            others[inside] *= untaken / max(others[inside].sum(), 1e-300)
            rest, remaining = rest & ~inside, remaining - untaken
    others[rest] *= max(remaining, 0) / max(others[rest].sum(), 1e-300)
    return 1 + others
