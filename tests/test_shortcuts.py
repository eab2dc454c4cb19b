"""Faster routes in choosing rows and fitting give what the plain ones do."""

import numpy as np
import pytest

import frugalfit as ff
from frugalfit.fitting.target import TargetFit
from frugalfit.geometry import Coreset, tree
from frugalfit.geometry.directions import leading_directions
from frugalfit.geometry.gram import find_basis
from frugalfit.geometry.projection import MAX_DIMENSIONS, _leading_directions
from frugalfit.gp import posterior_covariance
from frugalfit.models.wide import metrics
from frugalfit.pool import ArrayPool


def test_looking_ahead_changes_no_row(monkeypatch):
    X = np.random.default_rng(0).normal(size=(900, 6))

    def chosen():
        return ff.select(X, 40, after=ff.select(X, 40, rng=0), rng=1).indices.tolist()

    ahead = chosen()
    monkeypatch.setattr(posterior_covariance, "_LOOK_AHEAD", 1)
    assert chosen() == ahead


def test_subtrees_change_no_leaf(monkeypatch):
    points = np.random.default_rng(0).normal(size=(700, 5))
    whole = tree.Tree.of(points, np.random.default_rng(1)).slots
    monkeypatch.setattr(tree, "_SUBTREE_VALUES", 500)
    np.testing.assert_array_equal(tree.Tree.of(points, np.random.default_rng(1)).slots, whole)


@pytest.mark.parametrize("unit", [1e-40, 1, 1e40])
def test_heights_are_ordered_as_by_a_stable_sort(unit):
    heights = np.random.default_rng(0).integers(-9, 9, (3, 200)) * unit
    np.testing.assert_array_equal(tree._rising(heights), np.argsort(heights, axis=1, kind="stable"))


def test_leading_directions_are_the_singular_vectors():
    values = np.random.default_rng(0).normal(size=(200, 90)) * 0.7 ** np.arange(90)
    (directions, singular), (_, exact, right) = leading_directions(values, 6, 10), np.linalg.svd(values)
    np.testing.assert_allclose(singular, exact[:6])
    np.testing.assert_allclose(np.abs(right[:6] @ directions), np.eye(6), atol=1e-6)


def test_directions_from_the_gram_matrix_are_those_from_the_rows():
    values = np.random.default_rng(0).normal(size=(600, 80))
    expected = leading_directions(values, MAX_DIMENSIONS)[0]
    np.testing.assert_allclose(_leading_directions(values), expected, atol=1e-8)
    assert _leading_directions(np.tile(values[:, :20], 4)).shape == (80, 20)


@pytest.mark.parametrize("order", ["C", "F"])
def test_thinning_finds_each_columns_range(order):
    X = np.asarray(np.random.default_rng(0).normal(size=(30_011, 7)) + 1e6 * np.eye(7)[2], order=order)
    X[-1, 0] = 9
    pool = ArrayPool(X)
    coreset = Coreset.of(pool, find_basis(pool, intercept=True), 0, 500)
    np.testing.assert_array_equal(coreset.ranges, [X.min(axis=0), X.max(axis=0)])


def test_a_search_fits_other_targets_only_at_the_end(monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 3))
    y, fitted, fit_target = np.c_[X[:, 0], np.sin(X[:, 1]), X[:, 2] ** 2], [], TargetFit.of
    monkeypatch.setattr(TargetFit, "of", lambda *given: fitted.append(given) or fit_target(*given))
    model = ff.learn(X, y.__getitem__, 40, goal=ff.Maximize(1), round_size=10, rng=0)
    assert len(fitted) == 3 + 3
    np.testing.assert_array_equal(model.predict(X), ff.fit(X, model.sample, model.labels).predict(X))
    alone = ff.learn(X, y[:, 1].__getitem__, 40, goal=ff.Maximize(), round_size=10, rng=0)
    np.testing.assert_array_equal(model.sample.indices, alone.sample.indices)


def test_a_search_that_runs_out_of_rows_still_fits_every_target():
    X = np.random.default_rng(0).normal(size=(25, 2))
    model = ff.learn(X, X.__getitem__, 40, goal=ff.Maximize(), round_size=10, rng=0)
    np.testing.assert_allclose(model.coef, np.eye(2), atol=1e-9)


@pytest.mark.parametrize("labels", [20, 220])
def test_the_pass_that_the_labels_need_also_checks_the_cells(monkeypatch, labels):
    X, made, one_pass = np.random.default_rng(0).normal(size=(3500, 70)), [], ArrayPool.map
    monkeypatch.setattr(ArrayPool, "map", lambda *given: made.append(given) or one_pass(*given))
    ff.select(X, labels, rng=0)
    assert len(made) == 1
    for row in range(3490, 3500):  # some lie outside the rows that a wide pool's profile samples
        spoiled = X.copy()
        spoiled[row, 7] = np.nan
        with pytest.raises(ff.InputError, match=f"row {row}, column 7"):
            ff.select(spoiled, labels, rng=0)


def test_a_wide_pool_s_two_models_share_their_search(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 80))
    sample, searches, standouts = ff.select(X, 40, rng=0), [], metrics.standout_columns
    monkeypatch.setattr(metrics, "standout_columns", lambda *given: searches.append(given) or standouts(*given))
    ff.fit(X, sample, X[sample.indices].sum(axis=1), model="flexible")
    assert len(searches) == 1
