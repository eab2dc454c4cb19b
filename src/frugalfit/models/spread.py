"""How a prediction's error grows away from the labels, as it does for least squares."""

from dataclasses import dataclass, replace

import numpy as np

from frugalfit.arrays import Block, Floats, squared_norms
from frugalfit.geometry.projection import Whitening, extremity
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.gp.priors import PRIORS
from frugalfit.models.predictor import Spread
from frugalfit.models.training import TrainingSet
from frugalfit.pool.tiles import tiles

# The powers that are tried run from errors of one size (0) to errors that grow as the square of a row's distance (2).
_GROWTHS = np.linspace(0, 2, 21)
# This floor on V keeps the spread positive where a chance or a rate is all but 0.
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class LeverageSpread(Spread):
    """A label's variance is scale^2 V(mean) extremity^growth (1 + leverage among the labelled rows).

    The last factor is that of least squares. The power allows for misfit and noise, which grow on extreme rows.
    """

    kind = "leverage"
    whitening: Whitening
    """It is rotated so that the labelled rows, too, are uncorrelated."""
    centre: Floats
    precisions: Floats
    """The labelled rows' mean, and one over their sum of squares along each coordinate."""
    growth: float
    scale: float
    variance_function: tuple[float, ...]
    """The coefficients of the polynomial V, from the constant up."""
    intercept_variance: float = 0.0
    """The intercept's part of the 1 in the last factor, which is doubt and not noise: 1 / (m + 1) for m labels."""

    @classmethod
    def of(cls, training: TrainingSet, held_out: Floats) -> "LeverageSpread":
        """Fit the growth and the scale to the errors of the `held_out` predictions, which are NaN for untested labels."""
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
        # The normal likelihood counts half, since errors have heavier tails. The prior is the one for a process's noise.
        usual, deviation = PRIORS["rough"].growth
        costs = (len(ratios) * np.log(variances) + np.log(factors).sum(axis=1)) / 4
        best = np.argmin(costs + ((_GROWTHS - usual) / deviation) ** 2 / 2)
        return replace(flat, growth=float(_GROWTHS[best]), scale=float(np.sqrt(variances[best])))

    def at(self, rows: Block, means: Floats) -> Floats:
        extremities, leverages = np.hstack([np.empty((2, 0)), *map(self._measure, tiles(rows))])
        return self._spread(extremities, leverages, means)

    def held_out(self, labelled: Block, means: Floats) -> Floats:
        """Return each labelled row's spread as if the row were new. Its leverage h then becomes h / (1 - h)."""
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
