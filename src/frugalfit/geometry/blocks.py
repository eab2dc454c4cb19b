"""Which columns of a wide pool share a unit, judged from a sample of its rows.

Standardising the columns of an embedding, a fingerprint or a spectrum magnifies those that hold only noise, so such a
block keeps its common scale. Every other column is standardised, and so is independent of its unit.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from frugalfit.arrays import Block, Floats, Mask, Positions, dense
from frugalfit.pool.encoding import Encoding

BlockKind: TypeAlias = Literal["spectrum", "vector", "table", "category"]

LEAST_BLOCK = 32
"""Fewer columns than this may be of one size by chance."""
# Up to this many numbers, and as many categories, get a block each. More are pooled.
_SEPARATE_COLUMNS = 16
_LEAST_EMBEDDING = 48
_WINDOW = 15
# A column fits in if its size is within this factor of its neighbours' median. A misfit costs as much as four that fit.
_FITS, _MISFIT_COST = np.log(3), 4
# A column this much larger than the block around it would drown the block.
_DROWNS = np.log(8)
_SPECTRUM_ROUGHNESS = 0.1
# Indicators are taken as exclusive if independent ones would have been 1 together this often.
_EXPECTED_COLLISIONS = 10


@dataclass(frozen=True, eq=False)
class ColumnBlock:
    kind: BlockKind
    """A spectrum and a vector share a unit, and a spectrum's columns lie along a curve. A table's units are mixed."""
    columns: Positions


def find_blocks(values: Floats, encoding: Encoding | None) -> list[ColumnBlock]:
    """From dense rows of the pool. A constant column that lies in no vector or category is left out."""
    varies = values.max(axis=0) > values.min(axis=0)
    if encoding:
        spans = zip(encoding.columns, encoding.spans, strict=True)
        categories = [np.r_[span] for column, span in spans if column.kind == "category"]
        vectors = [np.r_[span] for span in encoding.vector_blocks]
    else:
        categories, vectors = [], []
    free = np.ones(len(varies), bool)
    for columns in categories + vectors:
        free[columns] = False
    for columns in _indicator_groups(values, free):
        categories.append(columns)
        free[columns] = False
    for stretch in _stretches(free, encoding):
        for columns in _common_unit_runs(values, stretch[varies[stretch]]):
            vectors.append(columns)
            free[columns] = False

    blocks = [ColumnBlock("spectrum" if _is_spectrum(values, c) else "vector", c) for c in vectors]
    blocks += _separate_or_pooled("table", list(np.flatnonzero(free & varies)[:, None]))
    blocks += _separate_or_pooled("category", categories)
    return [block for block in blocks if varies[block.columns].any()]


def is_short_embedding(block: ColumnBlock, rows: Block) -> bool:
    """Whether a block is unlike a table that was merely standardised: its spreads differ, or its rows have one length."""
    if block.kind != "vector" or len(block.columns) < _LEAST_EMBEDDING:
        return False
    values = dense(rows[:, block.columns])
    low, high = np.quantile(np.abs(values - values.mean(axis=0)).mean(axis=0), [0.1, 0.9])
    lengths = np.linalg.norm(values, axis=1)
    return bool(high > 2 * low or np.ptp(lengths) < 0.01 * lengths.max())


def _separate_or_pooled(kind: BlockKind, groups: list[Positions]) -> list[ColumnBlock]:
    return [ColumnBlock(kind, c) for c in (groups if len(groups) <= _SEPARATE_COLUMNS else [np.concatenate(groups)])]


def _indicator_groups(values: Floats, free: Mask) -> list[Positions]:
    """Categories that the user has encoded: runs of 0/1 columns of which a row has at most one."""
    free = free & np.isin(values[:8], (0, 1)).all(axis=0)
    ones = (values[:, free] == 1).T
    binary = (ones | (values[:, free] == 0).T).all(axis=1)
    columns, ones = np.flatnonzero(free)[binary], ones[binary]
    starts, taken = [0], np.zeros(len(values), bool)
    for j, column in enumerate(ones):
        if (taken & column).any() or (j and columns[j] > columns[j - 1] + 1):
            starts.append(j)
            taken[:] = False
        taken |= column
    counts, groups = ones.sum(axis=1, dtype=float), []
    for run in map(slice, starts, [*starts[1:], None]):
        collisions = (counts[run].sum() ** 2 - counts[run] @ counts[run]) / (2 * len(values))
        if collisions >= _EXPECTED_COLLISIONS:
            groups.append(columns[run])
    # A few of a fingerprint's bits may exclude each other too.
    return groups if 2 * sum(map(len, groups)) > len(columns) else []


def _stretches(free: Mask, encoding: Encoding | None) -> list[Positions]:
    """The free columns, cut around each long run of names that differ only in their numbers."""
    columns, cuts, start = np.flatnonzero(free), [], 0
    stems = [re.sub(r"[\d.]+", "", encoding.names[j]) for j in columns] if encoding else []
    for length in (len(list(run)) for _, run in groupby(stems)):
        cuts += [start, start + length] if length >= LEAST_BLOCK else []
        start += length
    return np.split(columns, cuts)


def _common_unit_runs(values: Floats, columns: Positions) -> Iterator[Positions]:
    """Long runs among these varying columns, along which the size of the values changes only gradually."""
    if len(columns) < LEAST_BLOCK:
        return
    centred = values.take(columns, axis=1)
    nonzero = np.count_nonzero(centred, axis=0)
    centred -= centred.mean(axis=0, dtype=float).astype(centred.dtype)
    centred /= (peaks := np.abs(centred).max(axis=0))
    norms = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    # Taken over the nonzero values, so that a rare bit is as large as a common one.
    sizes = np.log(peaks) + np.log(norms / np.sqrt(nonzero))
    correlations = np.einsum("ij,ij->j", centred[:, 1:], centred[:, :-1]) / (norms[1:] * norms[:-1])

    level = np.median(sliding_window_view(np.pad(sizes, _WINDOW // 2, "reflect"), _WINDOW), axis=1)
    # A spectrum's sharp peak stands far above its surroundings, but its channels rise and fall together.
    smooth = (correlations > 0.9) & (np.abs(np.diff(sizes)) < _FITS)
    fits = (np.abs(sizes - level) < _FITS) | (np.r_[smooth, True] & np.r_[True, smooth])
    jumps = 1 + np.flatnonzero((np.abs(np.diff(level)) > _FITS) & (correlations < 0.7))
    for start, stop in pairwise([0, *jumps, len(columns)]):
        for run in _best_runs(np.where(fits, 1, -_MISFIT_COST), start, stop):
            whole = np.arange(columns[run.start], columns[run.stop - 1] + 1)
            # Columns that are constant in the sample share the unit too, unless another block has claimed any.
            gaps = np.setdiff1d(whole, columns[run])
            whole = np.setdiff1d(whole, gaps[np.ptp(values[:, gaps], axis=0) > 0])
            drowning = columns[run][(sizes - level)[run] > _DROWNS]
            yield whole if drowning.size and _is_spectrum(values, whole) else np.setdiff1d(whole, drowning)


def _best_runs(scores: Floats, start: int, stop: int) -> Iterator[slice]:
    """The run with the largest sum, if that is most of LEAST_BLOCK, and then the best on either side of it."""
    sums = np.r_[0, np.cumsum(scores[start:stop])]
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    begin = int(np.argmin(sums[: end + 1]))
    if end - begin >= LEAST_BLOCK and sums[end] - sums[begin] >= 0.75 * LEAST_BLOCK:
        yield from _best_runs(scores, start, start + begin)
        yield slice(start + begin, start + end)
        yield from _best_runs(scores, start + end, stop)


def _is_spectrum(values: Floats, columns: Positions) -> bool:
    """Whether neighbouring columns are nearly equal once centred, and far more so than distant ones."""
    if len(columns) < LEAST_BLOCK:
        return False
    centred = values[:: max(1, len(values) // 250)].take(columns, axis=1).astype(float)
    centred -= centred.mean(axis=0)
    near, far = (np.mean((centred[:, lag:] - centred[:, :-lag]) ** 2) for lag in (1, len(columns) // 3))
    return bool(near < min(2 * _SPECTRUM_ROUGHNESS * np.mean(centred**2), far / 2))
