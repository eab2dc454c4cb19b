"""The orthonormal basis and rank, leverage and Lewis weights, written once against the pool's operations."""

from frugalfit.scores.basis import Basis
from frugalfit.scores.coreset import Coreset
from frugalfit.scores.gram import find_basis
from frugalfit.scores.lewis import leverage_scores, lewis_weights
from frugalfit.scores.profile import PoolProfile

__all__ = ["Basis", "Coreset", "PoolProfile", "find_basis", "leverage_scores", "lewis_weights"]
