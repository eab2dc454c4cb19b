"""The plain weighted fit, for rows that all have labels. Nothing is sampled, so there is no bound."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.arguments import check_p
from frugalfit.arrays import Floats, Positions, dense
from frugalfit.errors import InputError
from frugalfit.features import FeatureMap
from frugalfit.geometry import find_basis
from frugalfit.losses import Link, PowerLoss, as_link
from frugalfit.models.applying import map_rows, pool_like
from frugalfit.models.labels import check_finite
from frugalfit.models.linear import LinearPredictor
from frugalfit.models.link_checks import check_in_range
from frugalfit.models.penalty import check_penalty
from frugalfit.models.reading import pool_and_options
from frugalfit.pool import ArrayPool, Pool, as_pool
from frugalfit.pool.encoding import Encoding
from frugalfit.pool.missing import Placeholders, filled, placeholders_of
from frugalfit.pool.tiles import report_non_finite
from frugalfit.sampling.options import OptionChanges, Options
from frugalfit.solvers import Problem, solve
from frugalfit.solvers.link_learning import learn_link
from frugalfit.threads import serial_blas


@dataclass(frozen=True, eq=False)
class FullDataFit:
    """The coefficients of a plain fit, with what is needed to read new rows as the fitted ones were read."""

    coef: Floats
    intercept: float
    link: Link
    features: FeatureMap | None
    encoding: Encoding | None
    width: int
    placeholders: Placeholders | None

    def predict(self, X: Any) -> Floats:
        predictor = LinearPredictor(self.coef, self.intercept, self.link, self.features)
        return map_rows(filled(pool_like(X, self.encoding, self.width), self.placeholders), [predictor.mean])[:, 0]


@serial_blas
def fit_full_data(
    X: Any, y: Floats, sample_weight: Any, *, p: float, link: str | Link, penalty: float, intercept: bool, features: Any
) -> FullDataFit:
    """Fit the l_p model to every row of X.

    A row of weight k counts exactly as k copies of it, even where the rows leave the coefficients open.
    """
    p, link, penalty, pool = check_p(p), as_link(link), check_penalty(penalty) or 0, as_pool(X)
    weights = np.broadcast_to(1.0 if sample_weight is None else _checked_weights(sample_weight, len(y)), len(y))
    used = np.flatnonzero(weights)
    check_finite("y", y[used], used)
    check_in_range(y[used], link)
    pool, options = pool_and_options(pool, Options(), OptionChanges(features=features), None, is_new=True)
    feature_map, placeholders = options.features, placeholders_of(pool)
    if not link.is_identity:
        pool, y, weights = _distinct_rows(pool, y, weights, used)
        used = np.arange(len(y))
    basis = find_basis(
        pool, intercept=intercept, features=feature_map, weights=None if np.all(weights == 1) else weights
    )
    z = basis.coordinates(pool.take(used))
    problem = Problem(z, y[used], weights[used], PowerLoss(p), link)
    if link.name != "auto":
        solution = solve(problem.penalised(penalty, z * weights[used, None] ** (1 / p)))
        solution.warn_unless_converged()
        x = solution.x
    elif penalty:
        raise InputError(
            "penalty cannot go with link='auto' here, whose index has a fixed size. Leave one of them out."
        )
    else:
        link, x = learn_link(problem, count=float(weights.sum()))
    return FullDataFit(*basis.to_user_units(x), link, feature_map, pool.encoding, pool.shape[1], placeholders)


def _distinct_rows(pool: Pool, y: Floats, weights: Floats, used: Positions) -> tuple[Pool, Floats, Floats]:
    """Sort the rows and merge their copies, so that a local search takes the same path however they were listed."""
    rows = np.ascontiguousarray(np.c_[dense(pool.take(used)), y[used]])
    if not np.isfinite(rows).all():
        report_non_finite(pool)
    _, first, copy_of = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_inverse=True)
    distinct = ArrayPool(rows[first, :-1])
    distinct.encoding, distinct.rounding = pool.encoding, pool.rounding
    return distinct, rows[first, -1], np.bincount(copy_of.ravel(), weights[used])


def _checked_weights(values: Any, count: int) -> Floats:
    weights = np.asarray(values, dtype=float)
    if weights.shape not in ((), (count,)):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {count} rows.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise InputError("sample_weight must be finite and not negative, and its weights not all zero.")
    return weights
