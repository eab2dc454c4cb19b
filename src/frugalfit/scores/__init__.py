"""The orthonormal basis and rank, leverage and Lewis weights, written once against the pool's operations."""

from frugalfit.scores.basis import Basis
from frugalfit.scores.candidates import Candidates
from frugalfit.scores.gram import find_basis
from frugalfit.scores.lewis import leverage_scores, lewis_weights
from frugalfit.scores.survey import Survey

__all__ = ["Basis", "Candidates", "Survey", "find_basis", "leverage_scores", "lewis_weights"]
