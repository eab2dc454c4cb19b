"""Whether the rows that failed or are excluded make up a region, which the other rows cannot speak for."""

from itertools import pairwise

import numpy as np
from scipy.special import bdtrc, gammaln

from frugalfit.arrays import Block, Floats, Mask, Positions
from frugalfit.gp.inner_product import kernel_between
from frugalfit.models.training import TrainingSet
from frugalfit.scores import Candidates, Survey
from frugalfit.scores.views import distances
from frugalfit.solvers.least_squares import orthonormalise

# The rows that are left must keep this share of every direction's weight, beyond what their number explains.
_LEAST_COVER = 0.1
# A region counts if it holds this share of the pool's leverage, and chance would make one so large this seldom.
_LEAST_REGION, _FALSE_ALARM = 0.02, 3e-4
_TESTED_ROWS, _NEIGHBOURS = 2000, 5


def has_gap(training: TrainingSet) -> bool:
    sample, survey = training.sample, training.survey
    excluded = np.setdiff1d(sample.excluded, training.positions)
    missing = np.union1d(excluded, sample.indices[~training.known])
    if not missing.size:
        return False
    candidates = survey.candidates(len(sample))
    asked = training.rng().permutation(np.flatnonzero(sample.drawn))[:_TESTED_ROWS]
    return (
        _least_cover(candidates, missing) < _LEAST_COVER
        or _has_run(candidates, survey.rows(sample.indices[asked]), sample.weights[asked], ~training.known[asked])
        or (bool(excluded.size) and is_region(candidates, excluded))
    )


def has_wide_gap(training: TrainingSet) -> bool:
    sample, survey = training.sample, training.survey
    asked, failed = sample.indices[sample.drawn][:_TESTED_ROWS], ~training.known[sample.drawn][:_TESTED_ROWS]
    if failed.any() and _lie_together(survey, survey.rows(asked), failed):
        return True
    return _is_wide_region(survey, np.setdiff1d(sample.excluded, training.positions))


def _is_wide_region(survey: Survey, positions: Positions) -> bool:
    wide, step = survey.wide, len(survey.wide.positions) // _TESTED_ROWS + 1
    return _lie_together(survey, wide.rows[::step], np.isin(wide.positions[::step], positions))


def _lie_together(survey: Survey, rows: Block, marked: Mask) -> bool:
    """Whether the marked rows' nearest neighbours are marked too, far more often than chance would have it."""
    count, share = int(marked.sum()), marked.mean()
    if share < _LEAST_REGION or count < 3 or share == 1:
        return bool(share == 1)
    points = survey.wide.prior_metric(0).points(rows, np.float32).densified()
    alike = kernel_between("gaussian 1", points, points)[marked]
    alike[np.arange(count), np.flatnonzero(marked)] = -np.inf
    hits = int(marked[alike.argmax(axis=1)].sum())
    # Neighbours come in pairs, so there are only half as many independent trials.
    return hits / count > (1 + 2 * share) / 3 and bdtrc(hits // 2 - 1, count // 2, share) < _FALSE_ALARM


def unlike_additions(survey: Survey, sizes: set[int]) -> list[range]:
    """Of the stretches added to a pool that had these `sizes` when rows were drawn, those that form a region."""
    additions = (range(*ends) for ends in pairwise(sorted(sizes | {len(survey.pool)})))
    if survey.has_wide_columns:
        return [rows for rows in additions if _is_wide_region(survey, np.array(rows))]
    return [rows for rows in additions if is_region(survey.candidates(0), np.array(rows))]


def are_represented(strata: list[range], labelled: Positions, size: int) -> bool:
    """Whether each stratum has half of its share of the labels, or ten of them."""
    return all(
        np.sum((rows.start <= labelled) & (labelled < rows.stop)) >= min(len(rows) / size * len(labelled) / 2, 10)
        for rows in strata
    )


def is_region(candidates: Candidates, positions: Positions) -> bool:
    """Whether these rows of the pool lie apart from the others."""
    rng = np.random.default_rng([candidates.seed, 4])
    places, counts = candidates.reference(_TESTED_ROWS, rng)
    order = rng.permutation(len(places))
    places, counts = places[order], counts[order]
    inside = np.isin(candidates.positions[places], positions)
    return _least_cover(candidates, positions) < _LEAST_COVER or _has_run(
        candidates, candidates.rows[places], counts, inside
    )


def _least_cover(candidates: Candidates, missing: Positions) -> float:
    """The least eigenvalue of the usable rows' mean z z'. It is 1 for all rows, and about 1 for a random part."""
    usable = np.flatnonzero(~np.isin(candidates.positions, missing))
    counts, gram, start = candidates.counts[usable], np.zeros((candidates.basis.rank,) * 2), 0
    for z in candidates.basis.tiles(candidates.rows[usable]):
        z *= np.sqrt(counts[start : start + len(z)])[:, None]
        gram += z.T @ z
        start += len(z)
    return float(np.linalg.eigvalsh(gram / counts.sum())[0]) if start else 0.0


def _has_run(candidates: Candidates, rows: Block, counts: Floats, missing: Mask) -> bool:
    """Look for an unbroken run of missing rows when they are sorted by a column, or by a prediction of being missing.

    The rows come in random order, which settles ties.
    """
    total, lost = len(missing), int(missing.sum())
    if lost < 3 or lost == total:
        return lost == total > 0
    extremity, ranks = candidates.extremity(rows), candidates.views(rows).ranks
    apart = distances(ranks, ranks)
    np.fill_diagonal(apart, np.inf)
    nearby = missing[np.argsort(apart, axis=1)[:, : min(_NEIGHBOURS, total - 1)]].mean(axis=1)
    q, _ = orthonormalise(candidates.basis.coordinates(rows))
    centred = missing - missing.mean()
    linear = q @ (q.T @ centred) - np.sum(q * q, axis=1) * centred

    keys = [*ranks.T, extremity, nearby, linear]
    mass = counts * extremity / (counts @ extremity)
    for key in keys:
        order = np.argsort(key, kind="stable")
        edges = np.flatnonzero(np.diff(np.r_[False, missing[order], False]))
        start, end = edges.reshape(-1, 2)[np.argmax(edges[1::2] - edges[::2])]
        run = end - start
        # The chance that a given `run` rows are all missing, were the missing ones scattered at random.
        log_chance = gammaln(lost + 1) - gammaln(lost - run + 1) - gammaln(total + 1) + gammaln(total - run + 1)
        if np.exp(log_chance) * total * len(keys) < _FALSE_ALARM and mass[order[start:end]].sum() >= _LEAST_REGION:
            return True
    return False
