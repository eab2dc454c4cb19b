"""What every solver returns."""

import warnings
from dataclasses import dataclass

from frugalfit.arrays import Floats
from frugalfit.errors import ConvergenceWarning


@dataclass(frozen=True)
class Solution:
    x: Floats
    converged: bool
    iterations: int

    def warn_unless_converged(self) -> None:
        if not self.converged:
            message = f"The solver had not converged after {self.iterations} steps, so the fit may not be the best."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
