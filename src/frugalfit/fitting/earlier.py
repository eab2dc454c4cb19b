"""The fit as it stood before the latest labels came."""

import numpy as np

from frugalfit.fitting.config import ModelConfig
from frugalfit.fitting.estimation import fit_sample
from frugalfit.fitting.fit import Fit
from frugalfit.geometry import PoolProfile
from frugalfit.models.labels import with_censoring

# One or two labels would hardly test a fit, so rounds that small are left out together, up to the usual least round.
_LEAST_LATEST = 4


def earlier_fit(fit: Fit, profile: PoolProfile, config: ModelConfig) -> Fit | None:
    """Fit again as if the last batch that has labels were still pending. Return None if too few labels would be left."""
    labelled = np.flatnonzero(fit.has_label)
    starts = np.cumsum([0, *(batch.size for batch in fit.sample.design.batches)])
    first = min(starts[starts <= labelled[-1]].max(), labelled[-_LEAST_LATEST:][0])
    if np.sum(labelled < first) < 2:
        return None
    values, awaited = fit.values.copy(), np.zeros(fit.values.shape, bool)
    values[first:], awaited[first:], awaited[fit.awaited] = np.nan, True, True
    sides = None if fit.sides is None else np.where(np.isnan(values), 0, fit.sides)
    return fit_sample(fit.sample, profile, with_censoring(values, sides), config, awaited=awaited & np.isnan(values))
