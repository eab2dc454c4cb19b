"""The orthonormal basis and rank, leverage and Lewis weights, written once against the pool's operations."""

from frugalfit.geometry.basis import Basis
from frugalfit.geometry.coreset import Coreset
from frugalfit.geometry.gram import find_basis
from frugalfit.geometry.lewis import leverage_scores, lewis_weights
from frugalfit.geometry.profile import PoolProfile

__all__ = ["Basis", "Coreset", "PoolProfile", "find_basis", "leverage_scores", "lewis_weights"]
