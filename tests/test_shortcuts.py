"""Faster routes in choosing rows give what the plain ones do."""

import numpy as np
import pytest

import frugalfit as ff
from frugalfit.gp import joint
from frugalfit.pool import ArrayPool
from frugalfit.scores import Coreset, tree
from frugalfit.scores.directions import leading_directions
from frugalfit.scores.gram import find_basis
from frugalfit.scores.space import MAX_DIMENSIONS, _leading_directions


def test_looking_ahead_changes_no_row(monkeypatch):
    X = np.random.default_rng(0).normal(size=(900, 6))

    def chosen():
        return ff.select(X, 40, after=ff.select(X, 40, rng=0), rng=1).indices.tolist()

    ahead = chosen()
    monkeypatch.setattr(joint, "_LOOK_AHEAD", 1)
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
