"""The metrics that a wide pool's labels suggest: how much each block of columns counts, and which columns stand out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from frugalfit.arrays import Block, Floats
from frugalfit.geometry.blocks import SEPARATE_COLUMNS
from frugalfit.geometry.metric import Components, Metric, metric_of
from frugalfit.geometry.spectra import Correction
from frugalfit.geometry.wide import WideProfile
from frugalfit.gp.likelihood import Gaussian
from frugalfit.gp.regression import Labelled, ProcessFit
from frugalfit.gp.warp import Warp
from frugalfit.models.wide.regression import kernel_regression, root_of

# The constants here were chosen on the sets that docs/benchmarks/wide.md names.
# Each principal component is weighted by its variance to one of these powers. What a spectrum measures is often a minor
# component, so its strong components are never favoured.
_POWERS, _SPECTRA_POWERS = (1.0, 0.0, -0.5), (0.0, -0.5)
# The test for a column that stands out has this chance of a false alarm, over all the columns together.
_FALSE_ALARM = 0.1
# A column may stand out only if it departs from its median on this share of the labelled rows. A rare bit would take
# all the credit for the few that have it, which raised the squared error on made-up fingerprints by up to a quarter.
_LEAST_VARYING = 0.25


class MetricSearch:
    """Finds the metrics for some labels, and keeps them, so that the trend and the flexible model share the work."""

    def __init__(self, wide: WideProfile, rows: Block, labels: Floats) -> None:
        self.wide, self.rows, self.labels = wide, rows, labels
        self._standouts = standout_columns(wide, rows, labels)
        self._found: dict[Correction, list[Metric]] = {}

    @property
    def effective_dof(self) -> float:
        """How many parameters each metric has tuned. A column that stands out was also picked from many, and costs more."""
        return (len(self.wide.blocks) - 1 + 5 * len(self._standouts)) / 2

    def metrics(self, *, linear: bool) -> Iterator[Metric]:
        """Yield a metric for each correction of spectra and each power. With `linear`, only for linear corrections."""
        for correction in self.wide.corrections:
            if not (linear and correction.normalise):
                if correction not in self._found:
                    self._found[correction] = list(self._under(correction))
                yield from self._found[correction]

    def _under(self, correction: Correction) -> Iterator[Metric]:
        wide = self.wide
        blocks, corrected = wide.components(correction) + self._standouts, correction(self.rows)
        for power in _SPECTRA_POWERS if wide.has_spectra else _POWERS:
            variances = np.ones(1)
            if len(blocks) > 1:
                fit = _fit_blocks(wide, [_block_root(block, corrected, power) for block in blocks], self.labels)
                variances = np.array([term.variance for term in fit.process.covariance.terms])
            yield metric_of(blocks, variances / variances.sum(), power, correction, wide.width)


def standout_columns(wide: WideProfile, rows: Block, labels: Floats) -> list[Components]:
    """Find the columns of a long block that explain far more than their share, such as a cheap score in a plain array.

    They are found one at a time by the score test (x' alpha)^2 / x' C^-1 x, which is chi-squared under the model. Each
    is returned as a block of its own.
    """
    blocks = wide.components()
    searched = [
        own
        for own, block in zip(blocks, wide.blocks, strict=True)
        if block.kind in ("vector", "table") and len(block.columns) > 1
    ]
    if not searched:
        return []
    places = [(block, place) for block in searched for place in range(len(block.columns))]
    values = np.hstack([block.standardised(rows) for block in searched])
    roots = [_block_root(block, rows, 0) for block in blocks]
    found: list[Components] = []
    is_open = np.mean(values != np.median(values, axis=0), axis=0) >= _LEAST_VARYING
    while len(found) < min(SEPARATE_COLUMNS, len(labels) // 8):
        posterior = _fit_blocks(wide, roots, labels).posterior
        information = np.sum(posterior.whiten(values.T) ** 2, axis=1)
        scores = is_open * (posterior.dual @ values) ** 2 / np.maximum(information, 1e-300)
        if scores[best := int(scores.argmax())] < chdtri(1, _FALSE_ALARM / len(places)):
            break
        is_open[best] = False
        block, place = places[best]
        column = block.column(place)
        found.append(replace(column, scale=column.scale / values[:, best].std()))
        roots.append(_block_root(found[-1], rows, 0))
    return found


def _block_root(block: Components, rows: Block, power: float) -> Floats:
    """Return a root of the block's inner products between these rows, whose spectra are already corrected."""
    values = block.standardised(rows)
    base, extra = block.weighting(power)
    scores = values @ block.directions
    return root_of(base * (values @ values.T) + (scores * extra) @ scores.T)


def _fit_blocks(wide: WideProfile, roots: list[Floats], labels: Floats) -> ProcessFit:
    """Fit a linear process with a variance for each of the pool's blocks, and then for each column that stands out.

    Half of the labels' variance is expected to be signal, and a fifth of that to come from any such column.
    """
    shares = np.r_[wide.shares, np.full(len(roots) - len(wide.shares), 0.2)] / 2
    likelihood = Gaussian(Warp("identity").standardising(labels))
    regression, data = kernel_regression(roots, shares, Labelled({}, labels, np.ones(len(labels))), likelihood)
    return regression.tuned(data).fit(data)
