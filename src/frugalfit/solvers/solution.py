"""What every solver returns."""

from dataclasses import dataclass

from frugalfit.arrays import Floats


@dataclass(frozen=True)
class Solution:
    x: Floats
    converged: bool
    iterations: int
