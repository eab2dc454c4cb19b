"""Whether the labels level off where a link says that they should, as at the two ends of a dose-response curve."""

import numpy as np
from scipy.special import stdtrit

from frugalfit.arrays import WithGaps
from frugalfit.losses.links import Link, open_ended
from frugalfit.models.labels import SIGNIFICANCE

# A row is on a plateau if its fitted value is within this share of the link's span from an end, as EC10 and EC90 are.
_PLATEAU = 0.1
# A smaller difference than this share of the span is not worth a warning, however sure it is.
_LEAST_SHARE = 0.01


def misplaced_plateaus(link: Link, index: WithGaps, labels: WithGaps) -> list[tuple[float, float]]:
    """Return each end of the link's range that the labels plainly miss, with the level at which they lie there.

    The labels on a plateau must miss the fitted curve by more than their own scatter, and fail Student's test.
    """
    low, high = open_ended(link.range)
    if np.isinf(high - low) or link.name == "spline":  # A learned link has taken its levels from the labels.
        return []
    is_known = np.isfinite(index + labels)
    fitted, labels, found = link(index[is_known]), labels[is_known], []
    for end in (low, high):
        is_near = np.abs(fitted - end) < _PLATEAU * (high - low)
        if (count := int(is_near.sum())) < 2:
            continue
        residuals = (labels - fitted)[is_near]
        by_chance = residuals.std(ddof=1) * max(stdtrit(count - 1, 1 - SIGNIFICANCE / 2) / np.sqrt(count), 1)
        if abs(residuals.mean()) > max(by_chance, _LEAST_SHARE * (high - low)):
            found.append((end, float(np.median(labels[is_near]))))
    return found
