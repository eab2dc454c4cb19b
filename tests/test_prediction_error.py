"""Errors, intervals and extrapolation for any predictor, and scikit-learn regressors as predictors."""

import numpy as np
import pytest
from helpers import curved_labels, fit_all, heavy_rows
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import frugalfit as ff
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.prediction_error import Scope
from frugalfit.models.predictor import Prediction

X = heavy_rows(1000, 3)
Y = curved_labels(X, noise=1)
FLAT = np.random.default_rng(0).uniform(-1, 1, (1000, 3))
NOISE = np.random.default_rng(1).standard_normal(1000)


def fitted(y, budget, seed=0, rows=X, method="auto", **options):
    sample = ff.select(rows, budget, method=method, rng=seed)
    return ff.fit(rows, sample, y[sample.indices], **options)


def truth(model, y, rows=X, confidence=0.9):
    """The error on the unlabelled rows, and the share of them that the intervals cover."""
    rows, y = np.delete(rows, model.sample.indices, axis=0), np.delete(y, model.sample.indices)
    low, high = model.predict_interval(rows, confidence).T
    return np.sqrt(np.mean((model.predict(rows) - y) ** 2)), np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize(("model", "runs"), [("linear", 20), ("flexible", 10), (Ridge(), 10)], ids=str)
def test_the_error_and_the_intervals_are_calibrated(model, runs):
    models = [fitted(Y, 60, seed, model=model) for seed in range(runs)]
    errors, covered = np.transpose([truth(m, Y) for m in models])
    value, low, high = np.transpose([tuple(m.error()) for m in models])
    assert 0.87 < np.median(value / errors) < 1.25
    assert np.mean((low <= errors) & (errors <= high)) >= 0.8
    assert np.median(high / low) < 2.5
    assert 0.86 < covered.mean() < 0.95


def test_the_error_is_carried_over_from_extreme_labelled_rows_to_ordinary_ones():
    y = X[:, 0] + NOISE * np.linalg.norm(X, axis=1)
    models = [fitted(y, 60, seed) for seed in range(8)]
    assert (
        np.median([np.nanstd(y[m.sample.indices] - m.targets[0].held_out.mean) / truth(m, y)[0] for m in models]) > 1.6
    )
    assert np.median([m.error().value / truth(m, y)[0] for m in models]) == pytest.approx(1, abs=0.25)


def test_tuning_many_columns_on_few_labels_is_not_taken_for_skill():
    rows = np.random.default_rng(0).standard_normal((400, 20))
    models = [fitted(NOISE[:400], 30, seed, rows, model="flexible") for seed in range(9)]
    assert np.median([m.error().value / truth(m, NOISE[:400], rows)[0] for m in models]) > 0.85


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
def test_conformal_limits_cover_at_any_confidence_and_follow_skew(confidence):
    rng, unit = np.random.default_rng(0), Prediction(np.zeros(1), np.ones(1))
    samples = rng.exponential(size=(300, 60)) - 1
    low, high = np.transpose(
        [
            Calibration.of(s, np.ones(60), (-1e200, 1e200), binary=False).labels(unit).interval(confidence)[0]
            for s in samples
        ]
    )
    covered = np.exp(-np.maximum(low + 1, 0)) - np.exp(-high - 1)
    assert covered.mean() == pytest.approx(confidence, abs=(1 - confidence) / 3)
    assert confidence < 0.9 or np.mean(high + low) > 0.5


@pytest.mark.parametrize("model", ["linear", "flexible", Ridge()], ids=str)
def test_intervals_widen_away_from_the_labels(model):
    found = fitted(FLAT[:, 0] + 0.3 * NOISE, 40, rows=FLAT, model=model)
    near, far = (np.ptp(found.predict_interval(rows), axis=1) for rows in (FLAT, 20 * np.sign(FLAT)))
    assert far.min() > 3 * near.max()


def test_what_the_labels_cannot_tell_is_unbounded():
    assert tuple(fitted(Y, 2).error())[1:] == (0, np.inf)
    assert np.isinf(fitted(Y, 2).predict_interval(X)).all()
    picked = ff.fit(X, ff.Sample.given(np.arange(50)), Y[:50]).error()
    assert np.isfinite(picked.value)
    assert picked.high == np.inf
    assert fitted(np.ones(1000), 30).error().high == np.inf


def test_exact_labels_leave_room_for_rare_departures():
    model = fitted(X[:, 0], 30)
    assert model.error().value < 1e-9
    assert 0.1 < model.error().high / X[:, 0].std() < 0.5


def test_with_every_row_labelled_the_error_is_for_new_rows():
    model = fit_all(FLAT, FLAT[:, 0] + 2 * NOISE)
    assert model.targets[0].error.scope is Scope.NEW
    assert model.error().low < 2 < model.error().high < 2.2


def test_the_forecast_holds_and_the_least_error_is_no_false_floor():
    y = np.sin(3 * FLAT[:, 0]) * FLAT[:, 1] + 0.1 * NOISE
    early, late = (fitted(y, budget, rows=FLAT, model="flexible") for budget in (80, 240))
    error = early.targets[0].error
    assert error.forecast(240) == pytest.approx(truth(late, y, FLAT)[0], rel=0.25)
    assert early.targets[0].least_error(0.9, 920) < 0.1
    assert error.labels_needed(0.03, 0.9) is None
    assert 80 == error.labels_needed(1, 0.9) < error.labels_needed(error.value, 0.9) < 1000


def test_a_simulator_not_yet_resolved_is_not_called_noisy():
    y = np.sin(7 * FLAT[:, 0] * FLAT[:, 1]) + FLAT[:, 2]
    early, late = (fitted(y, budget, rows=FLAT, model="flexible") for budget in (40, 120))
    assert early.targets[0].least_error(0.9, 80) < truth(late, y, FLAT)[0]


@pytest.mark.parametrize("model", ["linear", "flexible", KNeighborsRegressor(2)], ids=str)
def test_a_label_s_own_group_does_not_flatter_the_error(model):
    rng, groups, ratios = np.random.default_rng(0), np.arange(1000) // 10, []
    rows = np.c_[rng.standard_normal((100, 4))[groups], 0.01 * FLAT[:, 0]]
    for seed in range(5):
        y = rng.standard_normal(100)[groups] + 0.1 * NOISE
        found = ff.learn(rows, y.__getitem__, 350, groups=groups, group_cost=10, model=model, rng=seed)
        ratios.append(found.error().value / truth(found, y, rows)[0])
    assert np.median(ratios) > 0.7


@pytest.mark.parametrize(
    "rows", [X, heavy_rows(60_000, 3), sparse.csr_array(X * (X > 0))], ids=["small", "thinned", "sparse"]
)
def test_no_row_of_the_pool_is_outside_and_far_ones_are(rows):
    model = fitted(np.resize(Y, rows.shape[0]), 20, rows=rows)
    assert not model.outside(rows).any()
    assert model.outside(np.eye(3) * 5 * abs(rows).max()).all()


def test_ordinary_values_in_a_mix_never_seen_are_outside():
    rows = np.c_[FLAT[:, 0], FLAT[:, 0] + 0.05 * FLAT[:, 1], np.ones(1000)]
    found = fitted(NOISE, 20, rows=rows).outside([[0.5, 0.5, 1], [1.1, 1.1, 1], [0.5, -0.5, 1], [0.5, 0.5, 2]])
    assert found.tolist() == [False, False, True, True]


def test_a_regressor_is_cloned_seeded_and_checked_on_loading(tmp_path):
    trees = ExtraTreesRegressor(5)
    model = fitted(Y, 30, model=trees)
    assert not hasattr(trees, "estimators_")
    assert model.error().value > 0.3, "trees fit their own labels exactly, so only cross-validation shows an error"
    np.testing.assert_array_equal(fitted(Y, 30, model=trees).predict(X), model.predict(X))
    model.save(path := tmp_path / "model.json")
    np.testing.assert_allclose(
        ff.Model.load(path, model=model.regressor).predict_interval(X), model.predict_interval(X)
    )
    for wrong, message in ((None, "needs its"), (trees, "cannot predict"), (Ridge().fit(X, Y), "other values")):
        with pytest.raises(ff.InputError, match=message):
            ff.Model.load(path, model=wrong)


def test_a_regressor_with_more_columns_than_labels_knows_its_error():
    rows = np.random.default_rng(0).standard_normal((600, 40))
    y = rows[:, :5].sum(axis=1) + NOISE[:600]
    models = [fitted(y, 25, seed, rows, model=PLSRegression(2)) for seed in range(5)]
    assert 0.8 < np.median([m.error().value / truth(m, y, rows)[0] for m in models]) < 1.5


@pytest.mark.parametrize(
    ("model", "message"),
    [("forest", "must be"), (Ridge, "must be"), (LogisticRegression(), "classifier"), (PLSRegression(9), "cannot fit")],
)
def test_a_model_that_cannot_fit_is_refused_before_any_label_is_bought(model, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(X, lambda rows: pytest.fail("a label was bought"), 30, model=model)
