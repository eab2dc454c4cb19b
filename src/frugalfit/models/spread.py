"""How a prediction's error grows away from the labels, as it does for least squares."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats, squared_norms
from frugalfit.geometry.whitening import Whitening, extremity
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.models.predictor import Spread
from frugalfit.models.training import TrainingSet
from frugalfit.pool.tiles import tiles

_GROWTHS = np.linspace(0, 2, 21)
_USUAL_GROWTH, _GROWTH_SPREAD = 0.3, 0.4
# Keeps the spread positive where a chance or a rate is all but 0.
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class LeverageSpread(Spread):
    """variance = scale^2 V(mean) extremity^growth (1 + leverage among the labelled rows).

    The last factor is that of least squares. The power allows for misfit and noise, which grow on extreme rows.
    """

    kind = "leverage"
    whitening: Whitening
    """Rotated so that the labelled rows, too, are uncorrelated."""
    centre: Floats
    precisions: Floats
    """The labelled rows' mean, and one over their sum of squares along each coordinate."""
    growth: float
    scale: float
    variance_function: tuple[float, ...]
    """V, as a polynomial's coefficients from the constant up."""
    intercept_variance: float = 0.0
    """The intercept's part of the 1 in the last factor, which is doubt and not noise: 1 / (m + 1) for m labels."""

    @classmethod
    def of(cls, training: TrainingSet, held_out: Floats) -> "LeverageSpread":
        """Fitted to the errors of each label's prediction made without it, which is NaN where there is none."""
        whitening = training.profile.whitening_for(len(training.labels))
        own = whitening.coordinates(training.rows)
        centre = own.mean(axis=0)
        squares, rotation = np.linalg.eigh((own - centre).T @ (own - centre))
        # The ridge is worth two typical rows, which keeps leverage finite with fewer labels than columns.
        precisions = 1 / (np.maximum(squares, 0) + 2 / own.shape[1])
        rotated = replace(whitening, matrix=whitening.matrix @ rotation)
        flat = cls(
            rotated, centre @ rotation, precisions, 0.0, 1.0, training.loss.variance_function, 1 / (len(own) + 1)
        )

        ratios = ((training.labels - held_out) / flat.held_out(training.rows, held_out)) ** 2
        own, ratios = own[~np.isnan(ratios)], ratios[~np.isnan(ratios)]
        if not ratios.any():
            return replace(flat, scale=float(np.spacing(np.abs(training.labels).max() or 1.0)))
        factors = extremity(own) ** _GROWTHS[:, None]
        variances = np.mean(ratios / factors, axis=1)
        # The normal likelihood, at half weight because errors have heavier tails, and a prior.
        costs = (len(ratios) * np.log(variances) + np.log(factors).sum(axis=1)) / 4
        best = np.argmin(costs + ((_GROWTHS - _USUAL_GROWTH) / _GROWTH_SPREAD) ** 2 / 2)
        return replace(flat, growth=float(_GROWTHS[best]), scale=float(np.sqrt(variances[best])))

    def at(self, rows: Block, means: Floats) -> Floats:
        extremities, leverages = np.hstack([np.empty((2, 0)), *map(self._measure, tiles(rows))])
        return self._spread(extremities, leverages, means)

    def held_out(self, labelled: Block, means: Floats) -> Floats:
        """For the labelled rows, each as if it were new: its leverage h is then h / (1 - h)."""
        extremities, leverages = self._measure(labelled)
        return self._spread(extremities, leverages / np.maximum(1 - leverages, 1e-6), means)

    def posterior_covariance(self, rows: Block, means: Floats) -> PosteriorCovariance:
        coordinates = self.whitening.coordinates(rows)
        sizes = self._spread(extremity(coordinates), np.zeros(len(means)), means)
        slopes = (coordinates - self.centre) * np.sqrt(self.precisions)
        factors = np.c_[slopes, np.full(len(means), np.sqrt(self.intercept_variance))] * sizes[:, None]
        noise = (1 - self.intercept_variance) * sizes**2
        return PosteriorCovariance(lambda places: factors @ factors[places].T, squared_norms(factors), noise)

    def _measure(self, rows: Block) -> Floats:
        coordinates = self.whitening.coordinates(rows)
        return np.array([extremity(coordinates), (coordinates - self.centre) ** 2 @ self.precisions])

    def _spread(self, extremities: Floats, leverages: Floats, means: Floats) -> Floats:
        variances = np.maximum(np.polynomial.polynomial.polyval(means, self.variance_function), _LEAST_VARIANCE)
        return self.scale * np.sqrt(variances * extremities**self.growth * (1 + leverages))
