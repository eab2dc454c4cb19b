"""Drawing hyperparameters from their posterior, where the labels are too few for its mode to be trusted."""

from collections.abc import Callable, Iterator

import numpy as np

from frugalfit.arrays import Floats


def elliptical_slice_chain(
    log_likelihood: Callable[[Floats], float], size: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield a Markov chain on `size` parameters that have a standard normal prior (Murray, Adams and MacKay, 2010).

    Each step draws a point from the prior, and moves along the ellipse through that point and the present one. The arc
    shrinks towards the present point until the likelihood is high enough, so there is no step size to tune.
    """
    state = np.zeros(size)
    height = log_likelihood(state)
    while True:
        other, least = rng.standard_normal(size), height - rng.standard_exponential()
        angle = rng.uniform(0, 2 * np.pi)
        low, high = angle - 2 * np.pi, angle
        while (height := log_likelihood(proposal := state * np.cos(angle) + other * np.sin(angle))) < least:
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = rng.uniform(low, high)
        yield (state := proposal)
