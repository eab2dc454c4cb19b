"""What the pool's rows tell before any label is bought.

`PoolProfile` is the way in. It holds the orthonormal `Basis`, a `Coreset` of rows that stands for the pool, and the
maps from rows to the points that kernels compare. All of it is written against the operations of `Pool`, so it serves
any storage.
"""

from frugalfit.geometry.basis import Basis
from frugalfit.geometry.coreset import Coreset
from frugalfit.geometry.gram import find_basis
from frugalfit.geometry.lewis import leverage_scores, lewis_weights
from frugalfit.geometry.profile import PoolProfile

__all__ = ["Basis", "Coreset", "PoolProfile", "find_basis", "leverage_scores", "lewis_weights"]
