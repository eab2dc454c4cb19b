"""Faster routes in choosing rows give what the plain ones do."""

import numpy as np
import pytest
from sklearn.utils.extmath import randomized_svd

import frugalfit as ff
from frugalfit.pool import ArrayPool
from frugalfit.sampling import quadrature
from frugalfit.scores import Coreset
from frugalfit.scores.gram import find_basis
from frugalfit.scores.space import MAX_DIMENSIONS, _leading_directions


def test_looking_ahead_changes_no_row(monkeypatch):
    X = np.random.default_rng(0).normal(size=(900, 6))

    def chosen():
        return ff.select(X, 40, after=ff.select(X, 40, rng=0), rng=1).indices.tolist()

    ahead = chosen()
    monkeypatch.setattr(quadrature, "_LOOK_AHEAD", 1)
    assert chosen() == ahead


def test_directions_from_the_gram_matrix_are_those_from_the_rows():
    values = np.random.default_rng(0).normal(size=(600, 80))
    expected = randomized_svd(values, MAX_DIMENSIONS, n_oversamples=0, n_iter=2, random_state=0)[2]
    np.testing.assert_allclose(_leading_directions(values), expected.T, atol=1e-8)
    assert _leading_directions(np.tile(values[:, :20], 4)).shape == (80, 20)


@pytest.mark.parametrize("order", ["C", "F"])
def test_thinning_finds_each_columns_range(order):
    X = np.asarray(np.random.default_rng(0).normal(size=(30_011, 7)) + 1e6 * np.eye(7)[2], order=order)
    X[-1, 0] = 9
    pool = ArrayPool(X)
    coreset = Coreset.of(pool, find_basis(pool, intercept=True), 0, 500)
    np.testing.assert_array_equal(coreset.ranges, [X.min(axis=0), X.max(axis=0)])
