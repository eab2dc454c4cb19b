"""One `Model` for every kind of predictor, and stopping at an error."""

import dask.array as da
import numpy as np
import polars as pl
import pytest
from helpers import curved_labels, heavy_rows
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import frugalfit as ff

X = heavy_rows(800, 2)
Y = curved_labels(X, noise=0.1)
SAMPLE = ff.select(X, 40, rng=0)
LABELS = np.c_[Y, -2 * Y][SAMPLE.indices]
LABELS[3, 0] = np.nan


def true_error(model):
    return np.sqrt(np.mean(np.delete(model.predict(X) - Y, model.sample.indices) ** 2))


@pytest.mark.parametrize("kind", ["linear", "flexible", KNeighborsRegressor(3)], ids=str)
def test_every_kind_has_the_same_trend_and_survives_saving(kind, tmp_path):
    model = ff.fit(X, SAMPLE, LABELS, model=kind)
    np.testing.assert_array_equal(model.intervals(), ff.fit(X, SAMPLE, LABELS).intervals())
    model.save(tmp_path / "m.json")
    loaded, rows = ff.Model.load(tmp_path / "m.json", model=model.regressor), np.r_[X[:9], 99 * X[:1]]
    np.testing.assert_allclose(loaded.predict_interval(rows), model.predict_interval(rows))
    np.testing.assert_array_equal(tuple(loaded.error()), tuple(model.error()))
    assert loaded.outside(rows).tolist() == [False] * 9 + [True]
    limits, predicted = model.predict_interval(X), model.predict(X)
    assert limits.shape == (800, 2, 2)
    assert np.all((limits[..., 0] < predicted) & (predicted < limits[..., 1]))


def test_files_and_dask_give_the_same_predictions(tmp_path):
    model = ff.fit(X, SAMPLE, LABELS[:, 0], model="flexible")
    pl.DataFrame(X).write_parquet(tmp_path / "pool.parquet", row_group_size=100)
    for pool in (ff.open_pool(tmp_path / "pool.parquet"), da.from_array(X, chunks=(300, 2))):
        np.testing.assert_allclose(model.predict_interval(pool), model.predict_interval(X), atol=1e-3)
        assert not model.outside(pool).any()


def test_it_stops_at_an_error_that_only_the_flexible_model_can_reach():
    flexible, linear = (
        ff.learn(X, Y.__getitem__, 200, error=0.25, model=kind, rng=0) for kind in ("flexible", "linear")
    )
    assert flexible.stop_reason == "error reached"
    assert max(true_error(flexible), flexible.error().high) <= 0.25 < true_error(linear)
    assert len(flexible.sample) < 150
    assert linear.stop_reason == "the labels' noise is above the error"
    assert len(linear.sample) < 200


def test_rounds_spread_a_flexible_model_s_rows_along_the_columns_that_matter():
    rows = np.random.default_rng(0).uniform(size=(1000, 10))
    y = np.sin(5 * rows[:, 0] + 4 * rows[:, 1]) + 0.05 * np.random.default_rng(1).normal(size=1000)

    def distance_to_a_label(sample):
        return np.mean(cdist(rows[:, :2], rows[sample.indices, :2]).min(axis=1) ** 2)

    steered = ff.learn(rows, y.__getitem__, 70, model="flexible", rng=0).sample
    assert [batch.size for batch in steered.design.batches] == [28, 21, 21]
    assert distance_to_a_label(steered) < 0.9 * distance_to_a_label(ff.select(rows, 70, rng=0))


def test_a_region_that_gives_no_labels_is_marked_and_the_error_is_for_the_rest():
    model = ff.learn(X, Y.__getitem__, 200, error=2, exclude=X[:, 0] > 0.3, rng=0)
    assert (model.stop_reason, model.targets[0].error.scope) == ("error reached", "unlabelled rows outside the gap")
    assert np.sqrt(np.mean((model.predict(X) - Y)[X[:, 0] <= 0.3] ** 2)) < model.error().high <= 2
    assert np.mean(model.outside(X) == (X[:, 0] > 0.3)) > 0.95


def test_the_estimator_takes_a_model():
    linear, flexible = (ff.ActiveRegressor(40, model=kind, random_state=0).fit(X, Y) for kind in ("linear", "flexible"))
    assert 1 - flexible.score(X, Y) < 0.3 * (1 - linear.score(X, Y))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 30, "model": "forest"}, "model must be"),
        ({"budget": 30, "model": LogisticRegression()}, "classifier"),
        ({"budget": 30, "model": PLSRegression(5)}, "cannot fit"),
        ({"budget": 30, "error": 0}, "positive"),
        ({"budget": 30, "error": 1, "method": "volume"}, "all at once"),
        ({"error": 1}, "needs a budget"),
    ],
)
def test_a_goal_or_model_that_cannot_work_is_refused_before_any_label(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(X, pytest.fail, **options)
