"""Lets the labels pick the few columns that matter, in a pool with too many for a process to tell apart.

This is forward regression (Wang, 2009) on polynomials of single columns, and on their products with the terms that are
already in. The extended Bayesian information criterion (Chen and Chen, 2008) says how many terms to keep. It charges
each term for the number of candidates, so a column seldom gets in by chance.
"""

import numpy as np
from numpy.polynomial.legendre import legvander

from frugalfit.arrays import Floats, Positions

# The polynomials' highest degree. It is the least that follows two periods of a wave, as in Ishigami's function.
_DEGREE = 4
# A limit on cost: each term takes a pass over all the candidates.
_MOST_TERMS = 30


def screen_columns(values: Floats, labels: Floats) -> tuple[Positions, float]:
    """Return the columns of `values` that explain the labels, and the mean squared residual that they leave.

    `values` has shape (labels, columns). The result does not depend on any column's unit or origin.
    """
    count, spans = len(labels), np.ptp(values, axis=0)
    scaled = 2 * (values - values.min(axis=0)) / np.where(spans, spans, 1) - 1
    features = legvander(scaled, _DEGREE)[..., 1:].reshape(count, -1)
    features -= features.mean(axis=0)
    squares = features**2
    # A candidate is a feature times a parent. The parents are the constant and the terms so far.
    parents, orthonormal = np.ones((count, 1)), np.full((count, 1), count**-0.5)
    sizes = squares.sum(axis=0, keepdims=True)
    residuals = labels - labels.mean()
    columns: list[int] = []
    errors, penalties = [float(np.mean(residuals**2))], [0.0]
    while len(columns) < min(_MOST_TERMS, count // 4) and errors[-1] > 1e-12 * errors[0]:
        gains = ((parents.T * residuals) @ features) ** 2 / (sizes + 1e-9)
        # A product is one of many more candidates than a plain feature is, so it must explain more to be taken.
        costs = np.log(count) + 2 * np.log(features.shape[1] * np.r_[1, np.full(len(columns), len(columns))])
        net_gains = -count * np.log1p(-np.minimum(gains.max(axis=1) / (count * errors[-1]), 1 - 1e-12)) - costs
        parent = int(net_gains.argmax())
        # Features of a column with few distinct values are copies. Rounding must not choose among equal gains.
        feature = int(np.argmax(gains[parent] >= (1 - 1e-6) * gains[parent].max()))
        term = parents[:, parent] * features[:, feature]
        new = term - orthonormal @ (term @ orthonormal)
        if (length := np.linalg.norm(new)) <= 1e-6 * np.linalg.norm(term):
            break
        parents, orthonormal = np.c_[parents, term / term.std()], np.c_[orthonormal, new / length]
        sizes = np.vstack([sizes, parents[:, -1] ** 2 @ squares])
        residuals = residuals - orthonormal[:, -1] * (residuals @ orthonormal[:, -1])
        columns.append(feature // _DEGREE)
        errors.append(float(np.mean(residuals**2)))
        penalties.append(penalties[-1] + costs[parent])
    best = int(np.argmin(count * np.log(np.add(errors, 1e-300)) + penalties))
    return np.unique(np.array(columns[:best], np.intp)), errors[best]
