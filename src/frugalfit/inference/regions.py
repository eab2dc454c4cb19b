"""Whether some rows lie apart from the others: a two-sample test by a classifier, which then also says where they lie."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

from frugalfit.arrays import NO_ROWS, Block, Floats, Mask, Positions
from frugalfit.geometry import PoolProfile
from frugalfit.gp.regression import Labelled
from frugalfit.losses.deviance import LogisticLoss
from frugalfit.models.flexible.members import single_member
from frugalfit.models.flexible.predictor import FlexiblePredictor
from frugalfit.models.predictor import Predictor
from frugalfit.models.training import TrainingSet
from frugalfit.models.wide import fit_wide_flexible
from frugalfit.sampling.selection import Selection

# The classifier costs the cube of its rows, so it sees at most this many.
_TESTED_ROWS = 400
# These are the levels of two tests: how often scattered rows may be taken for a region, and how often random labels
# may be taken for hand-picked ones.
_FALSE_REGION, _FALSE_PICK = 1e-3, 0.02
# The usable rows must keep this share of the pool's variance in every direction. In trials, random failures kept 0.6
# or more, and the loss of a whole region kept 0.02.
_LEAST_COVER = 0.1


@dataclass(frozen=True, eq=False)
class FailureRegion:
    """The part of the pool where a row is more likely than not to give no label."""

    chance: Predictor
    """It predicts the probability that a row gives no label."""

    def contains(self, rows: Block) -> Mask:
        return self.chance.mean(rows) > 0.5


def in_any(regions: tuple[FailureRegion, ...], rows: Block) -> Mask:
    """Return whether each row lies in at least one of the regions."""
    return np.any([np.zeros(rows.shape[0], bool), *(region.contains(rows) for region in regions)], axis=0)


def region_among(profile: PoolProfile, positions: Positions, marked: Mask) -> FailureRegion | None:
    """Return the region that the `marked` rows take up among those at `positions`, or None if they are scattered."""
    tested = np.random.default_rng([profile.seed, 4]).permutation(len(positions))[:_TESTED_ROWS]
    found = _classifier(profile, positions[tested], marked[tested], _FALSE_REGION)
    return FailureRegion(found[0]) if found and np.sum(found[1][marked[tested]] > 0.5) > 1 else None


def failure_chance(profile: PoolProfile, positions: Positions, failed: Mask) -> Predictor | None:
    """Return a predictor of failure, or None if it does no better on these rows than a constant probability.

    That is a weaker test than the one for a region, so it may guide an order but proves nothing.
    """
    found = _classifier(profile, positions[-_TESTED_ROWS:], failed[-_TESTED_ROWS:], 1.0)
    return found[0] if found else None


def region_of(profile: PoolProfile, positions: Positions) -> FailureRegion | None:
    """Return the region that these rows take up in the pool, or None if they are scattered."""
    if not len(positions):
        return None
    reference = profile.reference(_TESTED_ROWS, NO_ROWS, np.random.default_rng([profile.seed, 4]))[0]
    return region_among(profile, reference, np.isin(reference, positions))


def resembles_pool(training: TrainingSet) -> bool:
    """Return whether a classifier fails to tell the labelled rows from random rows of the pool."""
    rng = training.rng()
    own = rng.permutation(training.positions)[: _TESTED_ROWS // 2]
    size = len(training.profile.pool)
    others = np.setdiff1d(rng.choice(size, min(size, _TESTED_ROWS), replace=False), training.positions)
    positions = np.r_[own, rng.permutation(others)[: _TESTED_ROWS - len(own)]]
    return not _classifier(training.profile, positions, np.arange(len(positions)) < len(own), _FALSE_PICK)


def loses_a_direction(profile: PoolProfile, missing: Positions) -> bool:
    """Return whether some direction hardly varies without the `missing` rows, as when a rare category has none left.

    In the pool's orthonormal coordinates z, the least eigenvalue of the mean z z' is about 1 for a random subset.
    """
    if (coreset := profile.kept) is None or not len(missing):
        return False
    usable = np.flatnonzero(~np.isin(coreset.positions, missing))
    counts, gram, start = coreset.counts[usable], np.zeros((coreset.basis.rank,) * 2), 0
    for z in coreset.basis.tiles(coreset.rows[usable]):
        z *= np.sqrt(counts[start : start + len(z)])[:, None]
        gram += z.T @ z
        start += len(z)
    return not start or bool(np.linalg.eigvalsh(gram / counts.sum())[0] < _LEAST_COVER)


def unlike_additions(profile: PoolProfile, sizes: set[int]) -> list[range]:
    """Return the stretches of rows that were added to the pool and are unlike the rest of it.

    `sizes` holds the number of rows that the pool had at each time when rows were drawn.
    """
    additions = (range(*ends) for ends in pairwise(sorted(sizes | {len(profile.pool)})))
    return [
        rows for rows in additions if region_of(profile, np.array(rows)) or loses_a_direction(profile, np.array(rows))
    ]


def are_represented(strata: list[range], labelled: Positions, size: int) -> bool:
    """Return whether each stratum has half of its proportional share of the labels, or at least ten."""
    return all(
        np.sum((rows.start <= labelled) & (labelled < rows.stop)) >= min(len(rows) / size * len(labelled) / 2, 10)
        for rows in strata
    )


def _classifier(
    profile: PoolProfile, positions: Positions, marked: Mask, level: float
) -> tuple[Predictor, Floats] | None:
    """Fit a classifier of the `marked` rows, and return it with its held-out probabilities if it is significant.

    It is significant if their likelihood is over 1 / level times that of a constant probability. By Markov's
    inequality, scattered marks achieve that with a probability of at most about `level`.
    """
    if min(marked.sum(), (~marked).sum()) < 3:
        return None
    labels, loss = marked.astype(float), LogisticLoss()
    if profile.has_wide_columns:
        fit = fit_wide_flexible(TrainingSet.of(Selection.given(positions), profile, labels, loss, loss.link))
        predictor, chances = fit.predictor, fit.held_out.mean
    else:
        input_map = profile.input_map()
        points = input_map.points(profile.rows(positions))
        own = single_member(
            "outcomes", input_map, Labelled(input_map.views(points), labels, np.ones(len(labels))), loss
        ).fit
        predictor, chances = FlexiblePredictor(input_map, points, (own.process,), np.ones(1), None, 0, (0, 1)), own.mean

    def log_likelihood(chance: Floats) -> float:
        return float(np.sum(xlogy(labels, chance) + xlogy(1 - labels, 1 - chance)))

    return (predictor, chances) if log_likelihood(chances) - log_likelihood(labels.mean()) > -np.log(level) else None
