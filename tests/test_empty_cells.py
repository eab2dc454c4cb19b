"""Empty cells are taken where the user's transformer or regressor takes them, and text that names rows is refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import frugalfit as ff
from frugalfit.backtest import backtest

RNG = np.random.default_rng(0)
WHOLE = pd.DataFrame(RNG.uniform(size=(200, 3)), columns=["a", "b", "c"])
GAPPY = WHOLE.mask(RNG.random(WHOLE.shape) < [0, 0, 0.3])
# An empty cell counts as -5, so only a model that sees where they are can be exact.
Y = (3 * GAPPY["a"] + GAPPY["c"].fillna(-5)).to_numpy()
IMPUTER = SimpleImputer(strategy="constant", fill_value=-5)


@pytest.mark.parametrize("form", [pd.DataFrame.copy, np.array, np.float32, sparse.csr_array])
def test_the_users_imputer_fills_the_cells(form):
    X = form(GAPPY)
    model = ff.learn(X, Y.__getitem__, 30, features=IMPUTER, rng=0)
    assert np.allclose(model.coef, [3, 0, 1], atol=1e-4)
    assert np.allclose(model.predict(X), Y, atol=1e-4)
    assert model.mean(X).value == pytest.approx(Y.mean(), abs=1e-4)


def test_a_regressor_sees_the_empty_cells_and_still_does_once_loaded(tmp_path):
    model = ff.learn(GAPPY, Y.__getitem__, 30, model=make_pipeline(IMPUTER, LinearRegression()), rng=0)
    assert np.allclose(model.predict(GAPPY), Y)
    assert model.error().value < 1e-6
    model.save(tmp_path / "model.json")
    assert np.allclose(ff.Model.load(tmp_path / "model.json", model=model.regressor).predict(GAPPY), Y)
    assert len(ff.select(GAPPY, 5, after=model.sample, rng=0)) == 35
    trees = ff.fit(
        GAPPY, model.sample, model.labels, model=HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3)
    )
    assert np.array_equal(trees.predict(GAPPY), trees.regressor.predict(GAPPY.to_numpy()))


def test_a_saved_sample_goes_on_with_its_imputer(tmp_path):
    first = ff.select(GAPPY, 10, features=IMPUTER, rng=0)
    first.save(tmp_path / "sample.json")
    sample = ff.select(GAPPY, 10, after=ff.Sample.load(tmp_path / "sample.json", features=first.transformer), rng=1)
    assert np.allclose(ff.fit(GAPPY, sample, Y[sample.indices]).predict(GAPPY), Y)
    with pytest.raises(ff.InputError, match=r"empty cell.*column 'c'"):
        ff.fit(GAPPY, sample, Y[sample.indices], features=None)


def test_rows_to_predict_may_have_empty_cells_although_the_pool_had_none():
    sample = ff.select(WHOLE, 20, rng=0)
    y = (3 * WHOLE["a"] + WHOLE["c"]).to_numpy()[sample.indices]
    for options in ({"features": IMPUTER}, {"model": make_pipeline(IMPUTER, LinearRegression())}):
        assert np.allclose(ff.fit(WHOLE, sample, y, **options).predict(GAPPY), Y)


def test_only_the_columns_that_are_imputed_may_be_empty():
    features = ColumnTransformer([("gaps", IMPUTER, ["c"])], remainder="passthrough")
    model = ff.learn(GAPPY, Y.__getitem__, 20, features=features, rng=0)
    assert np.allclose(model.predict(GAPPY), Y)
    with pytest.raises(ff.InputError, match=r"empty cell.*column 'a'"):
        model.predict(GAPPY.assign(a=np.nan))


@pytest.mark.parametrize("options", [{}, {"features": StandardScaler()}, {"model": LinearRegression()}])
def test_empty_cells_that_nothing_takes_are_refused_before_any_label(options):
    with pytest.raises(ff.InputError, match=r"empty cell.*column 'c'.*SimpleImputer"):
        ff.learn(GAPPY, pytest.fail, 20, **options)


def test_the_estimators_and_the_backtest_take_them_too():
    for estimator in (
        ff.SingleIndexRegressor(features=IMPUTER),
        ff.ActiveRegressor(20, features=IMPUTER, random_state=0),
    ):
        assert np.allclose(estimator.fit(GAPPY, Y).predict(GAPPY), Y)
    outcomes = backtest(GAPPY, Y + RNG.normal(0, 0.01, 200), budgets=[20], trials=1, features=IMPUTER)
    assert all(outcome.median_error < 0.02 for outcome in outcomes)


def test_text_that_differs_in_every_row_is_refused_unless_a_transformer_picks_the_columns():
    X = WHOLE.assign(name=[f"jar {k}" for k in range(200)])
    for call in (
        lambda: ff.select(X, 20),
        lambda: ff.learn(X, pytest.fail, 20),
        lambda: ff.fit(X, ff.Sample.given(range(20)), Y[:20]),
        lambda: ff.SingleIndexRegressor().fit(X, Y),
    ):
        with pytest.raises(ff.InputError, match=r"'name' holds text that differs in nearly every row.*200 features"):
            call()
    picked = ColumnTransformer([("numbers", "passthrough", ["a", "c"])])
    assert len(ff.learn(X, Y.__getitem__, 20, features=picked, rng=0).coef) == 2
