"""Whether the labels bear a link out: whether it can reach them, and whether they level off where it does."""

import numpy as np
from scipy.special import ndtri, stdtrit

from frugalfit.arrays import Floats, WithGaps
from frugalfit.errors import InputError
from frugalfit.limits import MAX_LABEL
from frugalfit.losses.links import Link, open_ended

# A row is on a plateau if its fitted value is within this share of the link's span from an end, as EC10 and EC90 are.
_PLATEAU = 0.1
# A smaller difference than this share of the span is not worth a warning, however sure it is.
_LEAST_SHARE = 0.01


# A link is called wrong only on evidence that chance gives this seldom, since the test is repeated in every round.
_SIGNIFICANCE = 0.001


def check_in_range(labels: Floats, link: Link) -> None:
    """Refuse a link that cannot reach most of the labels. Noise may still carry many a little way outside."""
    if link.is_identity or not (known := labels[~np.isnan(labels)]).size:
        return
    low, high = link.range
    # A label on the limit, such as 0, fits any scale, so it says little either way.
    informative = np.sum((known != low) & (known != high))
    overshoot = np.maximum(low - known, known - high)
    outside = np.sum(overshoot > 0)
    # Noise alone puts at most half outside, give or take chance, and few of those far.
    beyond_chance = outside > informative / 2 + ndtri(1 - _SIGNIFICANCE / 2) * np.sqrt(informative) / 2
    far = np.sum(overshoot > min(high - low, 2 * known.std())) > informative / 2
    # Beside many labels on the limit, a few strays are noise, so more than 15% of all the labels must lie outside.
    if (beyond_chance or far) and outside > max(0.15 * len(known), 2):
        span = f"up to {high:g}" if low < -MAX_LABEL else f"{low:g} to {high:g}"
        span = f"{low:g} and up" if high > MAX_LABEL else span
        raise InputError(
            f"link {link.name!r} spans {span}, but {outside} of the {len(known)} labels lie outside that "
            f"(they run from {known.min():g} to {known.max():g}). Set its range, as in Link.sigmoid(0, 100) "
            "or 'sigmoid:0:100', or use another link."
        )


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
        by_chance = residuals.std(ddof=1) * max(stdtrit(count - 1, 1 - _SIGNIFICANCE / 2) / np.sqrt(count), 1)
        if abs(residuals.mean()) > max(by_chance, _LEAST_SHARE * (high - low)):
            found.append((end, float(np.median(labels[is_near]))))
    return found
