import dask.array as da
import numpy as np
import polars as pl
import pytest
from helpers import curved_labels, fit_all, heavy_rows

import frugalfit as ff

X = heavy_rows(800, 2)
Y = curved_labels(X) + X[:, 1] ** 2
MODEL = ff.learn(X, Y.__getitem__, 40, rng=0)


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


@pytest.mark.parametrize("method", ["auto", "lewis"])
def test_the_mean_is_covered_more_narrowly_than_by_a_plain_average(method):
    fails = np.random.default_rng(0).random(800) < 0.1
    oracle = np.where(fails, np.nan, Y).__getitem__
    found = [ff.learn(X, oracle, 40, method=method, rng=seed).mean(X) for seed in range(24)]
    assert coverage(found, Y.mean()) >= 0.8
    assert np.median([e.high - e.low for e in found]) < 0.6 * 2 * 1.645 * Y.std() / np.sqrt(40)


def test_it_holds_when_the_predictor_has_nothing_to_learn():
    """Large errors on the extreme rows, which are chosen on purpose, put the plain average far out."""
    y = np.random.default_rng(0).exponential(size=800) * (1 + 5 * (np.sum(X**2, axis=1) > 3))
    models = [ff.learn(X, y.__getitem__, 40, rng=seed) for seed in range(12)]
    assert coverage([model.mean(X) for model in models], y.mean()) >= 0.8
    assert np.mean([model.labels.mean() for model in models]) > 1.5 * y.mean()


def test_on_pure_noise_the_interval_is_about_as_wide_as_a_plain_average_s():
    y = np.random.default_rng(0).uniform(size=800)
    found = [ff.learn(X, y.__getitem__, 60, method="uniform", rng=seed).mean(X) for seed in range(3)]
    plain = 2 * 1.645 * y.std() * np.sqrt(1 / 60 - 1 / 800)
    assert 0.9 < np.median([e.high - e.low for e in found]) / plain < 1.4


def test_an_audit_with_no_error_found_allows_for_some():
    books = np.exp(X[:, :1] / 3 + 5)
    audited = np.where(np.random.default_rng(0).random(800) < 0.02, 0.5, 1) * books[:, 0]
    found = [ff.learn(books, audited.__getitem__, 25, rng=seed).total(books) for seed in range(12)]
    assert coverage(found, audited.sum()) >= 0.9
    assert np.median([e.high - e.low for e in found]) < 0.2 * audited.sum()


def test_parts_add_up_and_one_with_no_label_is_still_covered():
    groups = np.where(X[:, 0] > 0, "high", "low").astype(object)
    groups[np.setdiff1d(np.arange(800), MODEL.sample.indices)[:3]] = "unseen"
    parts = MODEL.totals_by(X, groups)
    assert sum(part.value for part in parts.values()) == pytest.approx(MODEL.total(X).value)
    for name, part in parts.items():
        assert part.low < Y[groups == name].sum() < part.high
    assert tuple(MODEL.mean(X, groups == "low")) == pytest.approx(
        np.array(tuple(parts["low"])) / np.sum(groups == "low")
    )


def test_labelled_rows_are_exact():
    assert tuple(fit_all(X, Y).mean(X)) == pytest.approx([Y.mean()] * 3)
    assert tuple(MODEL.total(X, np.isin(np.arange(800), MODEL.sample.indices))) == pytest.approx(
        [MODEL.labels.sum()] * 3
    )


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda: ff.fit(X, ff.Sample.given(np.arange(40)), Y[:40]), "hand-picked"),
        (lambda: ff.learn(X, Y.__getitem__, 40, exclude=X[:, 0] > 0.5, rng=0), "region"),
        (lambda: ff.learn(X, lambda rows: 0.0 * rows, 40, rng=0), "all equal"),
    ],
)
def test_labels_that_are_no_fair_sample_give_no_limits(build, reason):
    found = build().total(X)
    assert (found.low, found.high) == (-np.inf, np.inf)
    assert reason in found.reason


def test_the_same_from_any_storage_and_from_a_saved_model(tmp_path):
    pl.DataFrame(X).write_parquet(tmp_path / "pool.parquet")
    MODEL.save(tmp_path / "model.json")
    loaded, where = ff.Model.load(tmp_path / "model.json"), X[:, 1] > 0
    for pool in (ff.open_pool(tmp_path / "pool.parquet"), da.from_array(X, chunks=(300, 2))):
        assert tuple(loaded.total(pool, where)) == pytest.approx(tuple(MODEL.total(X, where)), rel=1e-4)


def test_several_targets_give_arrays():
    model = ff.fit(X, MODEL.sample, np.c_[MODEL.labels, -MODEL.labels, np.full(40, np.nan)])
    found = model.mean(X)
    np.testing.assert_allclose(found.value, [Y.mean(), -Y.mean(), np.nan], atol=0.3)
    assert found.high[2] == np.inf


@pytest.mark.parametrize(
    ("rows", "where", "message"),
    [
        (X, np.zeros(800, bool), "False for every row"),
        (X, np.ones(10, bool), "each of the 800 rows"),
        (X, np.arange(800), "True or False"),
        (X[:100], None, "shape"),
    ],
)
def test_another_pool_or_an_unclear_part_is_refused(rows, where, message):
    with pytest.raises(ff.InputError, match=message):
        MODEL.mean(rows, where)
