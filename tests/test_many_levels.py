"""Pools with a category of very many levels."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import frugalfit as ff
from frugalfit.geometry import PoolProfile
from frugalfit.models.coordinates import Coordinates
from frugalfit.pool import as_pool


def sites(rows, levels):
    rng = np.random.default_rng(0)
    numbers, site = rng.normal(size=(rows, 2)), rng.integers(levels, size=rows)
    y = np.sin(2 * numbers[:, 0]) + numbers[:, 1] ** 2 + rng.normal(size=levels)[site] + 0.1 * rng.normal(size=rows)
    return pl.DataFrame({"a": numbers[:, 0], "site": [f"s{k}" for k in site], "b": 50 + numbers[:, 1]}), y


def test_the_levels_do_not_drown_the_numbers_and_the_model_loads_again(tmp_path):
    X, y = sites(1500, 100)
    model = ff.learn(X, lambda rows: y[rows], 250, model="flexible", rng=0)
    error = np.sqrt(np.mean(np.delete(model.predict(X) - y, model.sample.indices) ** 2))
    assert error < 0.3
    assert 0.5 < model.error().value / error < 2
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(ff.Model.load(tmp_path / "model.json").predict(X[:50]), model.predict(X[:50]))


def test_yes_or_no_labels_learn_each_level_s_effect():
    X, y = sites(1500, 80)
    is_high = (y > np.median(y)).astype(float)
    model = ff.learn(X, lambda rows: is_high[rows], 300, model="flexible", loss="logistic", rng=0)
    assert np.mean((model.predict(X) > 0.5) == is_high) > 0.8


def test_sparse_coordinates_give_what_dense_ones_do():
    pool, rng = as_pool(sites(600, 100)[0]), np.random.default_rng(1)
    z = Coordinates(PoolProfile(pool, True, None, 0).basis, sparse.csr_array(pool.take(np.arange(400))))
    x, weights = rng.normal(size=z.basis.rank), rng.random(400)
    assert z.is_sparse
    np.testing.assert_allclose(z.times(x), z.dense @ x, atol=1e-9)
    np.testing.assert_allclose(z.sum(weights), weights @ z.dense, atol=1e-9)
    np.testing.assert_allclose(z.gram(weights), (z.dense.T * weights) @ z.dense, atol=1e-8)


def test_the_fit_is_near_the_all_label_one_and_never_spreads_out_the_pool_s_rows():
    X, y = sites(4000, 400)
    sample = ff.select(X, 500, rng=0)
    tracemalloc.start()
    model = ff.fit(X, sample, y[sample.indices])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    best = ff.fit(X, ff.Sample.given(np.arange(4000)), y)
    assert np.mean((model.predict(X) - y) ** 2) == pytest.approx(np.mean((best.predict(X) - y) ** 2), rel=0.1)
    assert peak < 3 * 4000 * 400 * 8


def test_limits_hold_for_every_level_when_labels_are_many(monkeypatch):
    monkeypatch.setattr("frugalfit.gp.regression._VARIANCE_LABELS", 100)
    rng = np.random.default_rng(5)
    codes, x = rng.integers(80, size=2000), rng.normal(size=2000)
    pool, y = pl.DataFrame({"x": x, "g": codes.astype(str)}), np.sin(2 * x) + rng.normal(size=80)[codes]
    y += 0.2 * rng.normal(size=2000)
    sample = ff.select(pool, 240, rng=0)
    model = ff.fit(pool, sample, y[sample.indices], model="flexible")
    true = np.sqrt(np.mean(np.delete(model.predict(pool) - y, sample.indices) ** 2))
    assert model.error().low < true < model.error().high
    narrow, wide = np.quantile(np.diff(model.predict_interval(pool)), [0.25, 0.75])
    assert wide < 1.4 * narrow
