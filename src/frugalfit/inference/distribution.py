"""One target's predictive distribution: all that a fitted model believes about rows, measured or not.

A row's *label* is its true *value* plus noise. The model's doubt about values is shared: if it is too low on one row, it
is likely too low on similar rows, and more labels would remove that doubt. The noise is each row's own, and stays.

    distribution = fit.target(0).distribution
    distribution.labels(rows).interval(0.9)                    # where a new measurement would fall
    distribution.labels(rows).chance(low, high)                # that it would meet a spec
    distribution.values(rows).log_expected_improvement(best)   # the same questions, without the noise
    believer = distribution.believer(rows, most=8)             # how the doubt shrinks as rows are ordered
    draws = distribution.draws(rows, 200, rng)                 # 200 functions that could each be the truth
    draws.values(any_rows)                                     # shape (rows, 200)

Rows are always encoded as the pool encodes them. Three parts make the distribution, whatever the kind of predictor:

1. The predictor gives each row a mean and a spread.
2. The held-out errors say how many spreads from its mean a label falls (`conformal.py`). That fixes each row's own
   distribution (`marginals.py`), so that intervals cover even where the model's assumptions are wrong.
3. The predictor's posterior covariance says which share of a row's variance is doubt, and how rows' doubts go together.
   Joint draws take their correlations from it, and each row's own distribution from 2: a Gaussian copula.

A linear model, or the user's own regressor, doubts only a plane through the columns. Whatever else it misses is noise.

To count the rare rows that pass a limit, take quantiles of the count over draws. A sum of chances is too high, since the
heavy tails of a million rows add up. A draw costs many times what a chance does, so draw only for the rows in doubt.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from frugalfit.arrays import Block, Floats, WithGaps, stack
from frugalfit.gp.posterior_covariance import PivotedCholesky
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.measured import with_uncertain_noise
from frugalfit.models.predictor import Prediction, Predictor
from frugalfit.models.validation import HeldOut

# Covariances are worked out for so many rows at a time, which bounds the memory.
_TILE_ROWS = 2048
# Draws cost each row in proportion to the number of anchors, so no more than this many are used.
_MOST_ANCHORS = 512
# Eigenvalues of the anchors' correlations that are smaller than this share of the largest may be rounding.
_LEAST_EIGENVALUE = 1e-7


@dataclass(frozen=True, eq=False)
class PredictiveDistribution:
    """A predictor, calibrated on its held-out errors. Time and memory are linear in the rows that it is asked about."""

    predictor: Predictor
    calibration: Calibration

    @cached_property
    def without_departures(self) -> "PredictiveDistribution":
        """The same, but an exact model's rule is taken to hold. Its allowance for exceptions would swamp a small share."""
        return replace(self, calibration=replace(self.calibration, departure=0.0))

    def labels(self, rows: Block) -> Marginals:
        """Return the distribution of a new measurement of each row, noise included."""
        return self.calibration.labels(self.predictor.predict(rows))

    def values(self, rows: Block) -> Marginals:
        """Return the distribution of each row's true value. For yes or no, that is the row's chance of a yes."""
        return self.calibration.values(*self.predict_with_doubt(rows))

    def doubt_share(self, rows: Block) -> Floats:
        """Return the share of each label's variance that is doubt, and not noise. It is near 1 for a simulator."""
        return self.predict_with_doubt(rows)[1]

    def predict_with_doubt(self, rows: Block) -> tuple[Prediction, Floats]:
        """Return the predictor's own prediction of each row, and its `doubt_share`."""
        found = np.empty((3, rows.shape[0]))
        for tile in _tiles(rows):
            prediction, covariance = self.predictor.predict_with_covariance(rows[tile])
            found[:, tile] = prediction.mean, prediction.spread, covariance.doubt_share
        return Prediction(*found[:2]), found[2]

    def measured(self, rows: Block, labels: WithGaps, held_out: HeldOut) -> Marginals:
        """Return the true values of rows that the model was fitted on, each given its own label too.

        A value lies between its held-out prediction and its label, nearer the label the less noise there is. A yes or no
        is taken as it was seen. A row whose label is NaN gets the mean and the spread that `values` gives it.
        """
        prediction, share = self.predict_with_doubt(rows)
        is_known, calibration = np.isfinite(labels), replace(self.calibration, stands_for_pool=True)
        if self.calibration.binary:
            seen = Prediction(np.where(is_known, labels, prediction.mean), prediction.spread * ~is_known)
            return calibration.labels(seen)
        # For one Gaussian process, these two are equal: the weight of a label in its own row's posterior mean.
        # A warp can make the first too small, and rounding the second where there is no noise.
        noise = prediction.spread**2 * (1 - share)
        with np.errstate(divide="ignore", invalid="ignore"):
            gain = np.fmax(1 - noise / held_out.spread**2, share / (1 - share)).clip(0, 1)
        mean = held_out.mean + gain * (labels - held_out.mean)
        values = calibration.values(replace(prediction, mean=np.where(np.isnan(mean), prediction.mean, mean)), share)
        return with_uncertain_noise(values, labels, held_out, noise)

    def believer(self, rows: Block, most: int, *, exact: bool = False) -> "KrigingBeliever":
        """Return a belief about a shortlist of rows, of which at `most` so many can be taken as if measured.

        With `exact`, they are taken as if measured without noise.
        """
        return KrigingBeliever(self, rows, most, exact)

    def draws(self, anchors: Block, count: int, rng: np.random.Generator) -> "Draws":
        """Return `count` functions, each of which could be the truth.

        `anchors` are rows like those that the draws will be asked about: the candidates, the rows near a limit, or a
        sample of the pool. If there are more than 512, so many are taken at random.
        """
        anchors = anchors[np.sort(rng.permutation(anchors.shape[0])[:_MOST_ANCHORS])]
        covariance = self.predictor.posterior_covariance(anchors).columns(np.arange(anchors.shape[0]))
        scales = 1 / np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
        eigenvalues, vectors = np.linalg.eigh(covariance * scales[:, None] * scales)
        kept = eigenvalues > _LEAST_EIGENVALUE * eigenvalues.max(initial=0)
        whitening = scales[:, None] * vectors[:, kept] / np.sqrt(eigenvalues[kept])
        return Draws(self, anchors, whitening, rng.standard_normal((int(kept.sum()), count)))


class KrigingBeliever(PivotedCholesky):
    """A shortlist's distribution while a batch is chosen from it (Ginsbourger, Le Riche and Carraro, 2010).

    `take(place)` supposes that the row at that place is measured and comes out as predicted. Means then stay as they are,
    and the doubt shrinks on that row and on rows like it. Take pending rows first, and then each row as it is chosen.
    """

    def __init__(self, distribution: PredictiveDistribution, rows: Block, most: int, exact: bool) -> None:
        self._before, covariance = distribution.predictor.predict_with_covariance(rows)
        super().__init__(covariance, most, exact=exact)
        self._distribution, self._variances_before = distribution, self.label_variances

    @property
    def labels(self) -> Marginals:
        """The distribution of each row's label, given the rows taken so far."""
        return self._distribution.calibration.labels(self._prediction)

    @property
    def values(self) -> Marginals:
        """The distribution of each row's true value, given the rows taken so far."""
        return self._distribution.calibration.values(self._prediction, self.variances / self.label_variances)

    @property
    def _prediction(self) -> Prediction:
        left = self.label_variances / self._variances_before
        return Prediction(self._before.mean, self._before.spread * np.sqrt(left))


@dataclass(frozen=True, eq=False)
class Draws:
    """Functions drawn from the posterior. A row gets the same values whenever it is asked about, and among whichever rows.

    The doubt is drawn exactly on the anchors, and carried to any other row by its posterior covariance with them
    (Nyström's method). It is then scaled up to that row's full variance. So each row's own distribution is exact, and
    where the anchors are too sparse, rows move together more than they should, which errs towards wide limits on sums.
    Unlike random Fourier features, this serves every kernel, and stays accurate when the posterior is far narrower than
    the prior.
    """

    distribution: PredictiveDistribution
    anchors: Block
    whitening: Floats
    """Shape (anchors, features). It turns a row's covariances with the anchors into features of its doubt."""
    coefficients: Floats
    """Shape (features, draws), and standard normal."""

    def values(self, rows: Block) -> Floats:
        """Return each draw's true value for each row, with shape (rows, draws)."""
        deviates, prediction, shares = self._deviates(rows)
        return self.distribution.calibration.values(prediction, shares).from_normal(deviates)

    def labels(self, rows: Block, rng: np.random.Generator) -> Floats:
        """Return a measurement of each row under each draw, with shape (rows, draws). The noise is fresh in each call."""
        deviates, prediction, shares = self._deviates(rows)
        deviates *= np.sqrt(shares)[:, None]
        deviates += np.sqrt(1 - shares)[:, None] * rng.standard_normal(deviates.shape)
        return self.distribution.without_departures.calibration.labels(prediction).from_normal(deviates)

    def _deviates(self, rows: Block) -> tuple[Floats, Prediction, Floats]:
        """Return the doubt as standard normal draws that are correlated among rows, and then `predict_with_doubt`."""
        count, predictor = self.anchors.shape[0], self.distribution.predictor
        deviates, found = np.empty((rows.shape[0], self.coefficients.shape[1])), np.empty((3, rows.shape[0]))
        for tile in _tiles(rows):
            prediction, covariance = predictor.predict_with_covariance(stack([self.anchors, rows[tile]]))
            features = covariance.columns(np.arange(count))[count:] @ self.whitening
            features /= np.maximum(np.linalg.norm(features, axis=1), 1e-300)[:, None]
            deviates[tile] = features @ self.coefficients
            found[:, tile] = prediction.mean[count:], prediction.spread[count:], covariance.doubt_share[count:]
        return deviates, Prediction(*found[:2]), found[2]


def _tiles(rows: Block) -> list[slice]:
    return [slice(start, start + _TILE_ROWS) for start in range(0, rows.shape[0], _TILE_ROWS)]
