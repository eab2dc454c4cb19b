"""Sorts the columns of a wide pool into blocks, each of which gets one variance in the model.

Columns keep their relative sizes only if they plainly share a unit: a spectrum, a declared column of vectors, or an
embedding whose rows all have one length. Every other column is scaled on its own, so its unit cannot move a prediction.
"""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, TypeAlias

import numpy as np

from frugalfit.arrays import Block, Floats, Mask, Positions, dense
from frugalfit.geometry.spectra import LEAST_BLOCK, SIMILAR_SIZE, find_spectra, is_spectrum
from frugalfit.pool.encoding import Encoding

BlockKind: TypeAlias = Literal["spectrum", "vector", "table", "category"]
Scaling: TypeAlias = Literal["own", "common", "falling"]

# Up to this many loose numbers, and as many categories, get a block each. More share one, because each block adds a
# variance to learn and a matrix to hold. The value is a limit on cost.
SEPARATE_COLUMNS = 16
# A block with this many columns may be an embedding or an image. It is below the 61 pixels that vary in scikit-learn's
# digits, on which the model for narrow pools had over twice the squared error.
_LEAST_EMBEDDING = 48
# A column is a count or a bit if at least this share of the rows repeat its least or its greatest value. The value only
# has to tell such columns from continuous ones, whose share is 0.
_LEAST_TIES = 0.05
# The least rank correlation between size and place at which columns are taken for principal components. For 32 columns
# in a random order it lies 4.5 standard deviations above the mean.
_FALLING = 0.8
# Indicators are taken as exclusive if independent ones would have been 1 together this often. Seeing no such row then
# has a probability of about exp(-10).
_EXPECTED_COLLISIONS = 10


@dataclass(frozen=True, eq=False)
class ColumnBlock:
    """Columns that the model treats alike."""

    kind: BlockKind
    """A vector's columns look like the parts of one object, and a table's do not. The model treats the two alike."""
    columns: Positions
    scaling: Scaling = "own"
    """Under "common" the columns keep their relative sizes. Otherwise each is scaled on its own, and under "falling"
    the k-th is then given the variance 1 / k, about as principal components have."""


def find_blocks(values: Floats, encoding: Encoding | None) -> list[ColumnBlock]:
    """Sort the columns, given some dense rows of the pool.

    A constant column is left out, unless it lies in a spectrum, a declared vector or a category.
    """
    varies = values.max(axis=0) > values.min(axis=0)
    free, blocks = np.ones(len(varies), bool), []

    def take(groups: list[Positions]) -> list[Positions]:
        for columns in groups:
            free[columns] = False
        return groups

    spans = zip(encoding.columns, encoding.spans, strict=True) if encoding else ()
    categories = take([np.r_[span] for column, span in spans if column.kind == "category"])
    for columns in take([np.r_[span] for span in encoding.vector_blocks] if encoding else []):
        blocks.append(ColumnBlock("spectrum" if is_spectrum(values, columns) else "vector", columns, "common"))
    categories += take(_indicator_groups(values, free))
    for stretch in _stretches(free, encoding):
        blocks += [ColumnBlock("spectrum", c, "common") for c in take(find_spectra(values, stretch[varies[stretch]]))]

    free &= varies
    long_groups = take(_stretches(free, encoding)[1::2])
    if len(counts := np.flatnonzero(free & (tied_shares(values) >= _LEAST_TIES))) >= LEAST_BLOCK:
        long_groups += take([counts])
    numbers = long_groups + _separate_or_pooled(list(np.flatnonzero(free)[:, None]))
    blocks += [_block_of_numbers(values, columns) for columns in numbers]
    blocks += [ColumnBlock("category", c) for c in _separate_or_pooled(categories)]
    return [block for block in blocks if varies[block.columns].any()]


def tied_shares(values: Floats) -> Floats:
    """For each column, the share of the rows that repeat its least value, or its greatest if that is more common."""
    ties = (np.count_nonzero(values == end, axis=0) for end in (values.min(axis=0), values.max(axis=0)))
    return (np.maximum(*ties) - 1) / len(values)


def is_short_embedding(block: ColumnBlock, rows: Block) -> bool:
    """Whether a block is an embedding, or an image or fingerprint, in which some columns are blank far more than others."""
    if block.kind == "category" or len(block.columns) < _LEAST_EMBEDDING:
        return False
    ties = tied_shares(dense(rows[:, block.columns]))
    rare, common = np.quantile(1 - ties, [0.1, 0.9])
    return bool(common > 2 * rare) if np.median(ties) >= _LEAST_TIES else block.scaling != "own"


def _block_of_numbers(values: Floats, columns: Positions) -> ColumnBlock:
    """Decide how to scale some columns that are no spectrum and were not declared a vector."""
    if len(columns) < LEAST_BLOCK:
        return ColumnBlock("table", columns)
    own = values[:: max(1, len(values) // 500)].take(columns, axis=1).astype(float)
    lengths, sizes = np.linalg.norm(own, axis=1), own.std(axis=0)
    if np.median(tied_shares(own)) < _LEAST_TIES:
        # One large column that hardly varies, such as a date, would give the rows one length too.
        if np.ptp(lengths) < 0.01 * lengths.max() and np.linalg.norm(sizes) > lengths.max() / 5:
            return ColumnBlock("vector", columns, "common")
        # Principal components stand in falling order of size. The rank correlation lets a few of them be in any unit.
        is_centred = np.mean(np.abs(own.mean(axis=0)) < sizes / 2) > 0.5
        if is_centred and np.corrcoef(np.argsort(np.argsort(-sizes)), np.arange(len(sizes)))[0, 1] > _FALLING:
            return ColumnBlock("vector", columns, "falling")
    low, high = np.quantile(sizes, [0.25, 0.75])
    return ColumnBlock("vector" if high < SIMILAR_SIZE * low else "table", columns)


def _separate_or_pooled(groups: list[Positions]) -> list[Positions]:
    return groups if len(groups) <= SEPARATE_COLUMNS else [np.concatenate(groups)]


def _indicator_groups(values: Floats, free: Mask) -> list[Positions]:
    """Find the categories that the user has encoded: runs of columns of which a row has at most one that is not 0."""
    peaks = values.max(axis=0)
    free = free & ((values[:8] == 0) | (values[:8] == peaks)).all(axis=0)
    ones = (values[:, free] != 0).T
    binary = (~ones | (values[:, free] == peaks[free]).T).all(axis=1)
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
    # A few of a fingerprint's bits may exclude each other too, so the groups must hold most of the binary columns.
    return groups if 2 * sum(map(len, groups)) > len(columns) else []


def _stretches(free: Mask, encoding: Encoding | None) -> list[Positions]:
    """Cut the free columns around each long run of names that differ only in their numbers, such as e0 to e383.

    Every second piece is such a run, starting with the second.
    """
    columns, cuts, start = np.flatnonzero(free), [], 0
    stems = [re.sub(r"[\d.]+", "", encoding.names[j]) for j in columns] if encoding else []
    for length in (len(list(run)) for _, run in groupby(stems)):
        cuts += [start, start + length] if length >= LEAST_BLOCK else []
        start += length
    return np.split(columns, cuts)
