"""Covariances among a shortlist of rows, and how they shrink as rows are chosen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.arrays import Floats, Positions
from frugalfit.gp.posterior import remaining_variance

# A product with this many rows costs far less than as many products, and most of the runners-up are taken soon after.
_LOOK_AHEAD = 16
# A value that is taken as exact keeps this share of its label's variance as noise, so that rounding is not magnified.
_JITTER = 1e-4


@dataclass(frozen=True)
class PosteriorCovariance:
    """The covariance among some rows' expected labels, and each label's noise."""

    columns: Callable[[Positions], Floats]
    """Given the places of a few rows, it returns the covariance of every row with each of those."""
    variances: Floats
    noise: Floats

    @property
    def doubt_share(self) -> Floats:
        """The share of each label's variance that is not noise."""
        return self.variances / np.maximum(self.variances + self.noise, 1e-300)

    @classmethod
    def mixture(cls, weights: Floats, parts: list["PosteriorCovariance"]) -> "PosteriorCovariance":
        """Return the covariance of a draw from one of the parts, which is picked with chances in proportion to `weights`."""
        shares = weights / weights.sum()

        def columns(places: Positions) -> Floats:
            total = shares[0] * parts[0].columns(places)
            for share, part in zip(shares[1:], parts[1:], strict=True):
                total += share * part.columns(places)
            return total

        return cls(columns, shares @ [part.variances for part in parts], shares @ [part.noise for part in parts])

    @classmethod
    def of(
        cls, prior: Callable[[Positions], Floats], diagonal: Floats, whitened: Floats, noise: Floats, sizes: Floats
    ) -> "PosteriorCovariance":
        """Build k - k*' C^-1 k* from the `whitened` rows L^-1 k*. Each row's part is then multiplied by its size."""

        def columns(places: Positions) -> Floats:
            return (prior(places) - whitened @ whitened[places].T) * np.outer(sizes, sizes[places])

        # A floor at the rounding of that difference keeps the labels' covariance positive definite.
        return cls(columns, remaining_variance(diagonal, whitened) * sizes**2, (noise + 1e-9 * diagonal) * sizes**2)


class PivotedCholesky:
    """A `PosteriorCovariance` that is conditioned on more and more of its rows. It needs no labels for that."""

    def __init__(self, posterior_covariance: PosteriorCovariance, most: int, *, exact: bool = False) -> None:
        """At `most` so many rows will be taken. With `exact`, taking a row reveals its value, with next to no noise."""
        self._noise = posterior_covariance.noise
        if exact:
            self._noise = np.minimum(self._noise, _JITTER * (posterior_covariance.variances + self._noise))
        self.posterior_covariance, self.variances = posterior_covariance, posterior_covariance.variances.copy()
        self.taken: list[int] = []
        self._factor = np.empty((min(most, len(posterior_covariance.noise)), len(posterior_covariance.noise)))
        self._ready: dict[int, tuple[int, Floats]] = {}

    @property
    def has_room(self) -> bool:
        return len(self.taken) < len(self._factor)

    @property
    def label_variances(self) -> Floats:
        return self.variances + self.posterior_covariance.noise

    def take(self, row: int, acquisition: Floats | None = None) -> Floats:
        """Condition on one more row, and return the column f for which f f' comes off the covariance.

        The columns of the rows with the highest `acquisition` are worked out in the same product, for later calls.
        """
        step, factor = len(self.taken), self._factor
        if row not in self._ready:
            rows: Positions = np.array([row])
            if acquisition is not None:
                others = np.delete(np.arange(len(acquisition)), [row, *self.taken, *self._ready])
                rows = np.r_[rows, others[np.argsort(-acquisition[others])[: _LOOK_AHEAD - 1]]]
            columns = self.posterior_covariance.columns(rows).T - factor[:step, rows].T @ factor[:step]
            self._ready |= {int(each): (step, column.copy()) for each, column in zip(rows, columns, strict=True)}
        since, column = self._ready.pop(row)
        column -= factor[since:step, row] @ factor[since:step]
        factor[step] = column / np.sqrt(self.variances[row] + self._noise[row])
        self.taken.append(row)
        self.variances = np.maximum(self.variances - factor[step] ** 2, 0)
        return factor[step]
