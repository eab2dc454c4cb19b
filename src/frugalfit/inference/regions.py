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
from frugalfit.sampling import Sample

_TESTED_ROWS = 400
# How often scattered rows may be taken for a region, and random labels for hand-picked ones.
_FALSE_REGION, _FALSE_PICK = 1e-3, 0.02
# The rows that are left must keep this share of every direction's weight.
_LEAST_COVER = 0.1


@dataclass(frozen=True, eq=False)
class FailureRegion:
    """Where rows more likely than not give no label."""

    chance: Predictor

    def contains(self, rows: Block) -> Mask:
        return self.chance.mean(rows) > 0.5


def in_any(regions: tuple[FailureRegion, ...], rows: Block) -> Mask:
    return np.any([np.zeros(rows.shape[0], bool), *(region.contains(rows) for region in regions)], axis=0)


def region_among(profile: PoolProfile, positions: Positions, marked: Mask) -> FailureRegion | None:
    """That of the `marked` ones among these rows, if they make up one."""
    tested = np.random.default_rng([profile.seed, 4]).permutation(len(positions))[:_TESTED_ROWS]
    found = _classifier(profile, positions[tested], marked[tested], _FALSE_REGION)
    return FailureRegion(found[0]) if found and np.sum(found[1][marked[tested]] > 0.5) > 1 else None


def failure_chance(profile: PoolProfile, positions: Positions, failed: Mask) -> Predictor | None:
    """If it foretells which of these rows failed better than a constant does. That is no proof of a region."""
    found = _classifier(profile, positions[-_TESTED_ROWS:], failed[-_TESTED_ROWS:], 1.0)
    return found[0] if found else None


def region_of(profile: PoolProfile, positions: Positions) -> FailureRegion | None:
    """That of these rows among the pool's."""
    if not len(positions):
        return None
    reference = profile.reference(_TESTED_ROWS, NO_ROWS, np.random.default_rng([profile.seed, 4]))[0]
    return region_among(profile, reference, np.isin(reference, positions))


def resembles_pool(training: TrainingSet) -> bool:
    """Whether the labelled rows could pass for random ones."""
    rng = training.rng()
    own = rng.permutation(training.positions)[: _TESTED_ROWS // 2]
    size = len(training.profile.pool)
    others = np.setdiff1d(rng.choice(size, min(size, _TESTED_ROWS), replace=False), training.positions)
    positions = np.r_[own, rng.permutation(others)[: _TESTED_ROWS - len(own)]]
    return not _classifier(training.profile, positions, np.arange(len(positions)) < len(own), _FALSE_PICK)


def loses_a_direction(profile: PoolProfile, missing: Positions) -> bool:
    """As when a rare category has no row left. The least eigenvalue of the mean z z' is about 1 for a random part."""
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
    """Of the stretches added to a pool that had these `sizes` when rows were drawn, those that lie apart."""
    additions = (range(*ends) for ends in pairwise(sorted(sizes | {len(profile.pool)})))
    return [
        rows for rows in additions if region_of(profile, np.array(rows)) or loses_a_direction(profile, np.array(rows))
    ]


def are_represented(strata: list[range], labelled: Positions, size: int) -> bool:
    """Whether each stratum has half of its share of the labels, or ten of them."""
    return all(
        np.sum((rows.start <= labelled) & (labelled < rows.stop)) >= min(len(rows) / size * len(labelled) / 2, 10)
        for rows in strata
    )


def _classifier(
    profile: PoolProfile, positions: Positions, marked: Mask, level: float
) -> tuple[Predictor, Floats] | None:
    """With its held-out chances, if their likelihood is over 1 / level times that of a constant chance.

    By Markov's inequality, scattered marks do that with a probability of at most about `level`.
    """
    if min(marked.sum(), (~marked).sum()) < 3:
        return None
    labels, loss = marked.astype(float), LogisticLoss()
    if profile.has_wide_columns:
        fit = fit_wide_flexible(TrainingSet.of(Sample.given(positions), profile, labels, loss, loss.link))
        predictor, chances = fit.predictor, fit.held_out.mean
    else:
        input_map = profile.input_map()
        points = input_map.points(profile.rows(positions))
        own = single_member("outcomes", input_map, Labelled(input_map.views(points), labels, 1 + 0 * labels), loss).fit
        predictor, chances = FlexiblePredictor(input_map, points, (own.process,), np.ones(1), None, 0, (0, 1)), own.mean

    def log_likelihood(chance: Floats) -> float:
        return float(np.sum(xlogy(labels, chance) + xlogy(1 - labels, 1 - chance)))

    return (predictor, chances) if log_likelihood(chances) - log_likelihood(labels.mean()) > -np.log(level) else None
