"""Faster routes in choosing rows and fitting give what the plain ones do."""

import weakref

import numpy as np
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.fitting.target import TargetFit
from frugalfit.geometry import Coreset, tree
from frugalfit.geometry.directions import leading_directions
from frugalfit.geometry.gram import find_basis
from frugalfit.geometry.projection import MAX_DIMENSIONS, _leading_directions
from frugalfit.goals.ranking import pool_prediction
from frugalfit.gp import posterior_covariance
from frugalfit.models.flexible.predictor import FlexiblePredictor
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


_POOL_ROWS = 1900  # This is more than any shortlist has, and less than a tile.


def _told_campaign(folder, **options):
    X = np.random.default_rng(0).normal(size=(_POOL_ROWS, 2))
    pool = pl.DataFrame({"id": range(_POOL_ROWS), "u": X[:, 0], "v": X[:, 1], "oven": np.arange(_POOL_ROWS) % 3})
    pool.write_csv(folder / "pool.csv")
    campaign = ff.Campaign.create(folder / "c.frugal", folder / "pool.csv", ["a", "b"], id="id", seed=0, **options)
    campaign.tell(campaign.ask(20).with_columns(a=pl.col("u").sin() + pl.col("v"), b=pl.col("v").cos() - pl.col("u")))
    return ff.Campaign(folder / "c.frugal")


def _count_passes(monkeypatch):
    """Return a list that gains an entry whenever a flexible model goes through the whole pool."""
    passes = []

    def counting(method):
        return lambda self, rows: passes.extend([method] * (len(rows) == _POOL_ROWS)) or method(self, rows)

    for name in ("mean", "predict", "posterior_covariance", "predict_with_covariance"):
        monkeypatch.setattr(FlexiblePredictor, name, counting(getattr(FlexiblePredictor, name)))
    return passes


@pytest.mark.parametrize(
    ("goal", "spec", "targets"),
    [
        ("maximize a", [], 1),
        ("maximize a", ["a <= 2", "b >= 0"], 2),
        ("match a=1", [], 1),
        (["maximize a", "minimize b"], ["a >= 0"], 2),
    ],
)
def test_an_answer_and_a_plate_each_predict_the_pool_once_for_a_target(tmp_path, monkeypatch, goal, spec, targets):
    campaign, passes = _told_campaign(tmp_path, goal=goal, spec=spec), _count_passes(monkeypatch)
    campaign.status()
    assert len(passes) == targets
    passes.clear()
    campaign.ask(4, same=["oven"])
    assert len(passes) == targets


def test_a_kept_prediction_goes_with_its_pool():
    X = np.random.default_rng(0).normal(size=(50, 2))
    sample, pool = ff.select(X, 20, rng=0), ArrayPool(X)
    distribution = ff.fit(X, sample, np.sin(X[sample.indices, 0])).target(0).distribution
    kept = weakref.ref(pool_prediction(distribution, pool))
    assert pool_prediction(distribution, pool) is kept()
    del pool
    assert kept() is None


@pytest.mark.parametrize("options", [{}, {"label_range": (1, 2)}, {"loss": "poisson"}])
def test_one_pass_gives_both_the_prediction_and_the_covariance(options):
    X = np.random.default_rng(0).normal(size=(300, 2))
    sample, y = ff.select(X, 30, rng=0), np.exp(X[:, 0] + np.sin(2 * X[:, 1]))
    labels = (y.round() if "loss" in options else y.clip(*options.get("label_range", (0, None))))[sample.indices]
    predictor = ff.fit(X, sample, labels, model="flexible", **options).target(0).predictor
    (found, covariance), expected = predictor.predict_with_covariance(X), predictor.predict(X)
    np.testing.assert_allclose([found.mean, found.spread], [expected.mean, expected.spread], rtol=1e-6)
    np.testing.assert_array_equal(covariance.variances, predictor.posterior_covariance(X).variances)
