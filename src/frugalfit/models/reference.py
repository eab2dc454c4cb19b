"""A few rows that stand for the pool, for a predictor's scales and for carrying its errors over to unlabelled rows."""

import numpy as np

from frugalfit.arrays import Block, Floats, stack
from frugalfit.models.training import TrainingSet
from frugalfit.scores.inclusion import inclusion_probabilities

_REFERENCE_ROWS = 1000


def unlabelled_reference(training: TrainingSet) -> tuple[Block, Floats]:
    """Unlabelled rows, and how many each stands for. Extreme rows are favoured if the survey has found them."""
    pool, candidates, rng = training.survey.pool, training.survey.kept, training.rng()
    if candidates is None:
        drawn = rng.choice(len(pool), min(len(pool), _REFERENCE_ROWS + len(training.labels)), replace=False)
        positions = np.sort(drawn[~np.isin(drawn, training.positions)][:_REFERENCE_ROWS])
        rows, counts = pool.take(positions) if len(positions) else training.rows[:0], np.ones(len(positions))
    else:
        places = np.flatnonzero(~np.isin(candidates.positions, training.positions))
        counts = candidates.counts[places]
        if len(places) > _REFERENCE_ROWS:
            sizes = counts * (candidates.scores(2)[places] / candidates.basis.rank + 1)
            chances = inclusion_probabilities(sizes, _REFERENCE_ROWS)
            kept = rng.random(len(places)) < chances
            places, counts = places[kept], counts[kept] / chances[kept]
        rows = candidates.rows[places]
    return rows, counts * (len(pool) - len(training.labels)) / max(counts.sum(), 1)


def pool_reference(training: TrainingSet) -> tuple[Block, Floats]:
    """The same with the labelled rows, and each column's least and greatest candidate: a stand-in for the whole pool."""
    (rows, counts), candidates = unlabelled_reference(training), training.survey.kept
    known = training.rows
    if candidates is not None and len(counts) < len(candidates.counts) - len(training.labels):
        ends = np.unique([candidates.rows.argmin(axis=0), candidates.rows.argmax(axis=0)])
        known = stack([known, candidates.rows[ends]])
    return stack([known, rows]), np.r_[np.ones(known.shape[0]), counts]
