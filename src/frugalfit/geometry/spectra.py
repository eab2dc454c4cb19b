"""Finding spectra among a pool's columns, and correcting them for baselines that drift and light that is scattered."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense

# These thresholds are round figures. They are tested on the spectra that docs/benchmarks/wide.md names.
LEAST_BLOCK = 32
"""The fewest columns that count as one object, such as a spectrum. Fewer may be alike by chance."""
SIMILAR_SIZE = 3.0
"""Columns whose sizes lie within this factor of each other may share a unit."""
# A column's size is compared with the median of this many columns around it.
_WINDOW = 15
# In the search for a run of columns of similar sizes, one that does not fit in costs as much as this many that do.
_MISFIT_COST = 4
# Neighbouring channels of a spectrum have at least this correlation, on average.
_CHANNEL_CORRELATION = 0.9


@dataclass(frozen=True, eq=False)
class Correction:
    """Takes a Savitzky-Golay derivative of each spectrum, and then its standard normal variate (SNV), as chemometrics does.

    The derivative removes a baseline. SNV, which is `normalise`, gives each row mean 0 and variance 1, and so removes
    scatter. Columns that lie in no spectrum pass through.
    """

    spectra: tuple[Positions, ...] = ()
    derivative: int = 0
    normalise: bool = False

    def __call__(self, rows: Block) -> Block:
        if not (self.derivative or self.normalise):
            return rows
        rows = np.array(dense(rows))
        for columns in self.spectra:
            values = rows[:, columns] @ self._filter(len(columns))
            if self.normalise:
                values -= values.mean(axis=1, keepdims=True)
                values /= np.maximum(values.std(axis=1, keepdims=True), 1e-300)
            # A derivative is shorter than its spectrum, by the window less one.
            rows[:, columns] = np.pad(values, ((0, 0), (0, len(columns) - values.shape[1])))
        return rows

    def raw_coefficients(self, coef: Floats) -> Floats:
        """Return the b for which rows @ b = self(rows) @ coef. It exists only without `normalise`."""
        raw = coef.copy()
        for columns in self.spectra:
            matrix = self._filter(len(columns))
            raw[columns] = matrix @ coef[columns[: matrix.shape[1]]]
        return raw

    def _filter(self, channels: int) -> sparse.csr_array:
        """The matrix that takes the derivative, over a window of about a fifteenth of the channels."""
        if not self.derivative:
            return sparse.eye_array(channels, format="csr")
        half = int(np.clip(channels // 30, 2, 12))
        # The derivative is proportional to a coefficient of the least-squares parabola through each window.
        taps = np.linalg.pinv(np.vander(np.arange(-half, half + 1), 3, increasing=True))[self.derivative]
        return sparse.diags_array(
            taps, offsets=-np.arange(len(taps)), shape=(channels, channels - 2 * half), format="csr"
        )


def is_spectrum(values: Floats, columns: Positions) -> bool:
    """Whether neighbouring columns are nearly equal once centred, and far more so than distant ones."""
    if len(columns) < LEAST_BLOCK:
        return False
    centred = values[:: max(1, len(values) // 250)].take(columns, axis=1).astype(float)
    centred -= centred.mean(axis=0)
    near, far = (np.mean((centred[:, lag:] - centred[:, :-lag]) ** 2) for lag in (1, len(columns) // 3))
    return bool(near < min(2 * (1 - _CHANNEL_CORRELATION) * np.mean(centred**2), far / 2))


def find_spectra(values: Floats, columns: Positions) -> list[Positions]:
    """Return the spectra among these columns, all of which vary. `values` are dense rows of the pool.

    A spectrum's quiet channels hold only noise, so its ends are found from the sizes of the columns, which change
    gradually along it.
    """
    if len(columns) < LEAST_BLOCK:
        return []
    centred = values.take(columns, axis=1)
    nonzero = np.count_nonzero(centred, axis=0)
    centred -= centred.mean(axis=0, dtype=float).astype(centred.dtype)
    centred /= (peaks := np.abs(centred).max(axis=0))
    norms = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    log_sizes, tolerance = np.log(peaks) + np.log(norms / np.sqrt(nonzero)), np.log(SIMILAR_SIZE)
    correlations = np.einsum("ij,ij->j", centred[:, 1:], centred[:, :-1]) / (norms[1:] * norms[:-1])

    level = np.median(sliding_window_view(np.pad(log_sizes, _WINDOW // 2, "reflect"), _WINDOW), axis=1)
    # A sharp peak stands far above its surroundings, but its channels rise and fall together.
    smooth = (correlations > _CHANNEL_CORRELATION) & (np.abs(np.diff(log_sizes)) < tolerance)
    fits = (np.abs(log_sizes - level) < tolerance) | (np.r_[smooth, True] & np.r_[True, smooth])
    jumps = 1 + np.flatnonzero((np.abs(np.diff(level)) > tolerance) & (correlations < 0.7))
    found = []
    for start, stop in pairwise([0, *jumps, len(columns)]):
        for run in _best_runs(np.where(fits, 1, -_MISFIT_COST), start, stop):
            whole = np.arange(columns[run.start], columns[run.stop - 1] + 1)
            # Constant columns within the run belong to it. Those that vary were left out because another block has them.
            gaps = np.setdiff1d(whole, columns[run])
            found.append(np.setdiff1d(whole, gaps[np.ptp(values[:, gaps], axis=0) > 0]))
    return [run for run in found if is_spectrum(values, run)]


def _best_runs(scores: Floats, start: int, stop: int) -> Iterator[slice]:
    """Yield the run with the largest sum of scores, if it is long enough, and then the best on either side of it."""
    sums = np.r_[0, np.cumsum(scores[start:stop])]
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    begin = int(np.argmin(sums[: end + 1]))
    if end - begin >= LEAST_BLOCK:
        yield from _best_runs(scores, start, start + begin)
        yield slice(start + begin, start + end)
        yield from _best_runs(scores, start + end, stop)
