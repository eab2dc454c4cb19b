"""Labels that are only known to lie beyond a limit (the Tobit likelihood), by expectation propagation (Minka, 2001).

Each becomes a pseudo-label with a further variance, which moves the process just as knowing its side would.
"""

import numpy as np
from scipy.special import log_ndtr

from frugalfit.arrays import Floats
from frugalfit.gp.posterior import Posterior

# The iteration stops once no label moves by the tolerance, in standard deviations. All labels are updated at once, which
# can oscillate, so each takes only the damped share of its step.
_MOST_STEPS, _TOLERANCE, _DAMPING = 20, 0.01, 0.6
# A label that the others put this many deviations beyond its limit says all but nothing.
_FARTHEST = 4.0


def beyond_limit(mean: Floats, variance: Floats, limits: Floats, censoring: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the variance of a normal label, given that it lies below (-1) or above (1) its limit."""
    deviation = np.sqrt(variance)
    z = np.clip(censoring * (mean - limits) / deviation, -1e3, _FARTHEST)
    hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    expected = censoring * np.maximum(censoring * mean + deviation * hazard, censoring * limits)
    return expected, variance * np.maximum(1 - hazard * (hazard + z), 1e-6)


def condition_censored(
    kernel: Floats, noise: Floats | float, labels: Floats, censoring: Floats
) -> tuple[Posterior, Floats]:
    """Return the posterior on the pseudo-labels, and the variance that each has beside its noise.

    Where `censoring` is not 0, `labels` holds the limit.
    """
    cut = np.flatnonzero(censoring)
    pseudo, further = labels.copy(), np.zeros(len(labels))
    further[cut] = labels.var() or 1.0
    for _ in range(_MOST_STEPS):
        posterior = Posterior(kernel, noise + further, pseudo.copy())
        # The cavity: what the other labels say of this one.
        mean = (pseudo - posterior.held_out_errors)[cut]
        variance = np.maximum(posterior.held_out_variances - further, 1e-9 * posterior.held_out_variances)[cut]
        expected, left = beyond_limit(mean, variance, labels[cut], censoring[cut])
        now = mean + (pseudo[cut] - mean) * variance / (variance + further[cut])
        if np.max(np.abs(expected - now) / np.sqrt(variance), initial=0) < _TOLERANCE:
            break
        precision = _DAMPING * (1 / left - 1 / variance) + (1 - _DAMPING) / further[cut]
        shift = _DAMPING * (expected / left - mean / variance) + (1 - _DAMPING) * pseudo[cut] / further[cut]
        pseudo[cut], further[cut] = shift / precision, 1 / precision
    return posterior, np.where(censoring, posterior.noise - noise, 0)
