"""Ways in which a fitted model can pick rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import NO_ROWS, Floats, Positions, stack
from frugalfit.models.predictor import Predictor
from frugalfit.sampling import Offer
from frugalfit.sampling.auto import shortlist
from frugalfit.sampling.quadrature import GreedyDesign

_PREDICTED_ROWS, _NEIGHBOURS = 600, 4


@dataclass(frozen=True)
class _Belief:
    coupling: Floats
    variances: Floats
    column: Callable[[int], Floats]

    def covariances(self, row: int) -> Floats:
        column = self.column(row)
        column[row] = self.variances[row]
        return column


def least_variance_rows(
    predictor: Predictor, offer: Offer, awaited: Positions, size: int, rng: np.random.Generator
) -> Positions:
    """The rows that most lower the mean posterior variance over the pool (Cohn, 1996), given the `awaited` ones too."""
    positions = np.r_[awaited, shortlist(offer, size, rng)]
    _, targets, counts = offer.profile.reference(_PREDICTED_ROWS, NO_ROWS, rng)
    rows, count = offer.profile.rows(positions), len(positions)
    joint = predictor.joint(stack([rows, targets]))
    variances, unit = (joint.variances + joint.noise)[:count], float(np.median(joint.noise))
    coupling = joint.columns(count + np.arange(len(counts)))[:count] * np.sqrt(counts / counts.mean()) / unit
    belief = _Belief(coupling, variances / unit, lambda row: joint.columns(np.array([row]))[:count, 0] / unit)
    design = GreedyDesign(belief, len(awaited), len(awaited) + size, rng)
    return positions[[design.take_best() for _ in range(size)]]


def rows_around(positions: Positions, offer: Offer) -> Positions:
    """Those of each row's few nearest neighbours that are still open. They show whether its label stands alone."""
    if not len(positions):
        return NO_ROWS
    profile = offer.profile
    coreset, whitening = profile.coreset(len(offer.barred)), profile.whitening
    points, near = whitening.space.points(coreset.rows), []
    for point in whitening.space.points(profile.rows(positions)):
        distances = np.square(points - point, dtype=float).sum(axis=1).round(6)
        near += coreset.positions[np.argsort(distances, kind="stable")[: _NEIGHBOURS + 1]].tolist()
    rows = np.array(list(dict.fromkeys(near)), np.intp)
    return rows[~np.isin(rows, offer.closed)]
