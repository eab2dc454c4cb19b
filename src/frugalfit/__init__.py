"""Active regression: choose the few rows worth labelling, fit, and know when to stop."""

from typing import TYPE_CHECKING

from frugalfit.lazy import lazy_names
from frugalfit.version import __version__ as __version__

if TYPE_CHECKING:
    from frugalfit.api import Model, fit, learn, select
    from frugalfit.api.sample import Sample
    from frugalfit.campaign import Campaign
    from frugalfit.errors import ConvergenceWarning, InputError
    from frugalfit.estimators import ActiveRegressor, SingleIndexRegressor
    from frugalfit.factors import Space, candidates
    from frugalfit.features import Polynomial
    from frugalfit.geometry import leverage_scores, lewis_weights
    from frugalfit.goals import Audit, Match, Maximize, Mean, Minimize, Pareto, Share, Spec
    from frugalfit.inference.estimate import Estimate
    from frugalfit.losses import Link
    from frugalfit.notices import Notice, collect_notices
    from frugalfit.pool import open_pool

# Names load on first use, so that `frugalfit --help` does not wait for NumPy, nor `select` for scikit-learn.
_HOMES = {
    "ActiveRegressor": "estimators",
    "Audit": "goals",
    "Campaign": "campaign",
    "ConvergenceWarning": "errors",
    "Estimate": "inference.estimate",
    "InputError": "errors",
    "Link": "losses",
    "Match": "goals",
    "Maximize": "goals",
    "Mean": "goals",
    "Minimize": "goals",
    "Model": "api",
    "Notice": "notices",
    "Pareto": "goals",
    "Polynomial": "features",
    "Sample": "api",
    "Share": "goals",
    "SingleIndexRegressor": "estimators",
    "Space": "factors",
    "Spec": "goals",
    "candidates": "factors",
    "collect_notices": "notices",
    "fit": "api",
    "learn": "api",
    "leverage_scores": "geometry",
    "lewis_weights": "geometry",
    "open_pool": "pool",
    "select": "api",
}
_MODULES = ("campaign", "datasets", "plots", "report", "sampling", "theory")

__all__ = [
    "ActiveRegressor", "Audit", "Campaign", "ConvergenceWarning", "Estimate", "InputError", "Link", "Match", "Maximize",
    "Mean", "Minimize", "Model", "Notice", "Pareto", "Polynomial", "Sample", "Share", "SingleIndexRegressor", "Space",
    "Spec", "candidates", "collect_notices", "fit", "learn", "leverage_scores", "lewis_weights", "open_pool", "select",
]  # fmt: skip
__getattr__ = lazy_names(__name__, _HOMES, _MODULES)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
