"""The usual corrections of spectra, for baselines that drift and for light that is scattered."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from frugalfit.arrays import Block, Floats, Positions, dense


@dataclass(frozen=True, eq=False)
class Correction:
    """A Savitzky-Golay derivative of each spectrum, and then its standard normal variate. Other columns pass through."""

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
        """The b for which rows @ b = self(rows) @ coef. It exists only without `normalise`."""
        raw = coef.copy()
        for columns in self.spectra:
            matrix = self._filter(len(columns))
            raw[columns] = matrix @ coef[columns[: matrix.shape[1]]]
        return raw

    def _filter(self, channels: int) -> sparse.csr_array:
        if not self.derivative:
            return sparse.eye_array(channels, format="csr")
        half = int(np.clip(channels // 30, 2, 12))
        # A coefficient of the least-squares parabola through each window.
        taps = np.linalg.pinv(np.vander(np.arange(-half, half + 1), 3, increasing=True))[self.derivative]
        return sparse.diags_array(
            taps, offsets=-np.arange(len(taps)), shape=(channels, channels - 2 * half), format="csr"
        )
