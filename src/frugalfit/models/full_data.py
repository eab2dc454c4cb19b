"""The plain weighted fit, for rows that all have labels. Nothing is sampled, so there is no bound."""

from typing import Any

import numpy as np

from frugalfit.arguments import check_p
from frugalfit.arrays import Floats
from frugalfit.errors import InputError
from frugalfit.features.choice import fit_features
from frugalfit.losses import Link, as_link
from frugalfit.models.labels import check_in_range
from frugalfit.models.linear import LinearModel
from frugalfit.models.penalty import check_penalty
from frugalfit.pool import as_pool
from frugalfit.scores import find_basis
from frugalfit.solvers import Problem, solve
from frugalfit.threads import serial_blas


@serial_blas
def fit_full_data(
    X: Any, y: Floats, sample_weight: Any, *, p: float, link: str | Link, penalty: float, intercept: bool, features: Any
) -> LinearModel:
    """A row of weight k counts exactly as k copies of it, even where the rows leave the coefficients open."""
    p, link, epsilon, pool = check_p(p), as_link(link), check_penalty(penalty) or 0, as_pool(X)
    weights = np.broadcast_to(1.0 if sample_weight is None else _checked_weights(sample_weight, len(y)), len(y))
    used = np.flatnonzero(weights)
    check_in_range(y[used], link)
    feature_map = fit_features(features, pool)
    basis = find_basis(
        pool, intercept=intercept, features=feature_map, weights=None if sample_weight is None else weights
    )
    z = basis.coordinates(pool.take(used))
    problem = Problem(z, y[used], weights[used], p, link).penalised(epsilon, z * weights[used, None] ** (1 / p))
    solution = solve(problem)
    solution.warn_unless_converged()
    return LinearModel(*basis.to_user_units(solution.x), link, feature_map, pool.encoding, pool.shape[1])


def _checked_weights(values: Any, count: int) -> Floats:
    weights = np.asarray(values, dtype=float)
    if weights.shape not in ((), (count,)):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {count} rows.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError("sample_weight must be finite and not negative, and its weights not all zero.")
    return weights
