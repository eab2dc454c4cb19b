"""Whether a pool can be used as it is, which depends on the transformer and the regressor that will read it."""

from typing import Any

import numpy as np

from frugalfit.arrays import Block, dense
from frugalfit.errors import InputError
from frugalfit.features.transformer import Transformed, is_transformer
from frugalfit.limits import is_free_text
from frugalfit.models.regressor import placeholders_for_regressor
from frugalfit.pool import Pool
from frugalfit.pool.missing import FilledPool, Placeholders, filled, placeholders_of
from frugalfit.pool.tiles import refuse_non_finite
from frugalfit.sampling.options import INHERIT, OptionChanges, Options

# The columns' medians are taken from evenly spaced rows with this many cells in all, which is 8 MB of them.
_MEDIAN_CELLS = 2**20


def pool_and_options(
    pool: Pool, options: Options, changes: OptionChanges, model: Any, *, is_new: bool
) -> tuple[Pool, Options]:
    """Apply the user's `changes` to the options, and let the pool have empty cells where they can be taken.

    Args:
        pool: The pool, with any placeholders that an earlier call gave it.
        options: The options so far.
        changes: The options that this call gives.
        model: The user's `model` argument, or INHERIT for a call that has none.
        is_new: Whether no sample has been taken from the pool yet.
    """
    features = options.features if changes.features is INHERIT else changes.features
    regressor = model if hasattr(model, "predict") else None
    earlier = placeholders_of(pool)
    if is_transformer(features) or isinstance(features, Transformed) or regressor is not None:
        pool = filled(pool, _placeholders(filled(pool, None), earlier))
    options = options.changed(pool, changes)
    if is_new and not (isinstance(options.features, Transformed) and options.features.table):
        _refuse_free_text(pool)
    if not isinstance(pool, FilledPool):
        return pool, options

    for_regressor = None
    if regressor is not None:
        for_regressor = placeholders_for_regressor(regressor, pool.placeholders, _spaced_rows(pool))
    for_features = options.features.placeholders if isinstance(options.features, Transformed) else None
    takers = [for_features, for_regressor, earlier if model is INHERIT else None]
    taken = np.any([np.zeros(pool.shape[1], bool), *(each.columns for each in takers if each)], axis=0)
    pool = FilledPool(pool.source, pool.placeholders.only(taken), for_regressor) if taken.any() else pool.source
    if earlier and (earlier.columns & ~taken).any():
        refuse_non_finite(pool)  # the pass that would find the empty cells may have been made while they were filled
    return pool, options


def _placeholders(pool: Pool, earlier: Placeholders | None) -> Placeholders:
    """Find every column's placeholder. One that the column already has is kept, since a transformer may know it."""
    found = Placeholders.of(_spaced_rows(pool), pool.encoding)
    return Placeholders(np.where(earlier.columns, earlier.values, found.values)) if earlier else found


def _spaced_rows(pool: Pool) -> Block:
    return dense(pool.spaced_rows(_MEDIAN_CELLS // pool.shape[1]))


def _refuse_free_text(pool: Pool) -> None:
    for column in pool.encoding.columns if pool.encoding else ():
        if is_free_text(len(column.levels), len(pool)):
            raise InputError(
                f"Column {column.name!r} holds text that differs in nearly every row, such as {column.levels[0][:40]!r}. "
                f"As a category it would add {len(column.levels):,} features that say nothing of any other row. "
                "Drop it, or make it the index, if it names the rows. To learn from its words or its molecules, pass "
                "their embeddings or descriptors in its place."
            )
