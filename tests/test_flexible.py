"""The flexible model: that it predicts well, on every kind of label, and is plain data."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import curved_labels, heavy_rows
from scipy.special import expit
from scipy.stats import lognorm
from scipy.stats import t as student

import frugalfit as ff
from frugalfit.gp import regression
from frugalfit.gp.warp import Warp, candidate_warps
from frugalfit.migrations import _predictor_3
from frugalfit.models.flexible import FlexiblePredictor, ensemble, members
from frugalfit.models.weighing import Score, held_out_member_weights, member_weights
from frugalfit.records import from_record

CUBE = np.random.default_rng(0).uniform(size=(1200, 4))
NOISE = np.random.default_rng(1).standard_normal(1200)
WAVY = np.sin(5 * CUBE[:, 0]) + 2 * CUBE[:, 1] * CUBE[:, 2]
SAMPLE = ff.select(CUBE, 60, rng=0)


def fitted(y, sample=SAMPLE, X=CUBE, **options):
    return ff.fit(X, sample, y[sample.indices], **{"model": "flexible"} | options)


def miss(model, truth, X=CUBE):
    return np.sqrt(np.mean((model.predict(X) - truth) ** 2))


def test_is_near_exact_on_a_smooth_simulator():
    assert miss(fitted(WAVY), WAVY) < 1e-3 * WAVY.std()


def test_is_near_exact_on_a_power_law():
    X = 0.1 + CUBE
    y = X[:, 0] ** 2.5 * X[:, 1] ** -1.5 * np.sqrt(X[:, 2])
    assert miss(fitted(y, ff.select(X, 40, rng=0), X), y, X) < 1e-3 * y.std()


def test_is_exact_at_the_ends_of_a_pool_larger_than_its_reference_rows():
    X = np.random.default_rng(0).standard_normal((6000, 2))
    y = X[:, 0] ** 3 + X[:, 1] ** 2
    assert np.abs(fitted(y, ff.select(X, 50, method="uniform", rng=0), X).predict(X) - y).max() < 0.05


def test_is_about_as_good_as_the_linear_model_where_that_is_true():
    truth, ratios = CUBE @ [1, 2, 3, 4], []
    for seed in range(4):
        y = truth + np.random.default_rng(seed).standard_normal(1200)
        ratios.append(miss(fitted(y), y) / miss(fitted(y, model="linear"), y))
    assert np.mean(ratios) < 1.02


def test_the_mean_of_a_skewed_target_is_not_its_median():
    truth = np.exp(3 * CUBE[:, 0] + 0.32)
    model = fitted(np.exp(3 * CUBE[:, 0] + 0.8 * NOISE), ff.select(CUBE, 250, rng=0))
    assert np.mean(model.predict(CUBE)) == pytest.approx(truth.mean(), rel=0.12)
    low, high = model.predict_interval(CUBE).T
    assert np.median((high - model.predict(CUBE)) / (model.predict(CUBE) - low)) > 1.15


def test_learns_how_categories_interact():
    a, b, c = (CUBE[:, :3] * [4, 4, 3]).astype(int).T
    X, y = np.c_[np.eye(4)[a], np.eye(4)[b], np.eye(3)[c]], np.where(a < 2, b, -b) + 0.1 * NOISE
    sample = ff.select(X, 50, rng=0)
    assert miss(fitted(y, sample, X), y, X) < 0.25 * miss(fitted(y, sample, X, model="linear"), y, X)


def test_a_bounded_link_keeps_predictions_in_range_and_a_stated_range_intervals_too():
    y = np.clip(150 * WAVY + 5 * NOISE, 0, 100)
    model, X = fitted(y, link="clip:0:100"), np.r_[CUBE, 50 * CUBE[:50] - 25]
    for values in (model.predict(X), fitted(y, link="clip:0:100", label_range=(0, 100)).predict_interval(X)):
        assert 0 <= values.min() < values.max() <= 100
    assert miss(model, y) < 0.8 * miss(fitted(y, link="clip:0:100", model="linear"), y)


@pytest.mark.parametrize("options", [{"method": "leveraged-volume"}, {"method": "uniform"}, {"p": 1}])
def test_works_with_other_methods_and_losses(options):
    assert miss(fitted(WAVY + 0.1 * NOISE, ff.select(CUBE, 60, rng=0, **options)), WAVY) < 0.12


def test_old_labels_from_one_corner_do_no_harm():
    y, old = WAVY + 0.1 * NOISE, ff.Sample.given(np.argsort(CUBE.sum(axis=1))[:60])
    assert miss(fitted(y, ff.select(CUBE, 40, after=old, rng=0)), WAVY) < 0.12


def test_few_labels_that_a_plane_passes_through_are_not_taken_for_exact():
    y, sample = WAVY + 0.1 * NOISE, ff.select(CUBE, 5, method="uniform", rng=1)
    assert fitted(y, sample, model="linear").error().high == np.inf
    assert fitted(y, sample).error().value > 0.2


@pytest.mark.parametrize(("places", "factor"), [([7], 10), ([20], 0.1), ([3, 30], 100)])
def test_slipped_decimal_points_are_named_and_counted_but_bend_no_prediction(places, factor):
    clean = 10 + WAVY + 0.1 * NOISE
    y = clean.copy()
    y[SAMPLE.indices[places]] *= factor
    model = fitted(y)
    assert sorted(model.targets[0].doubtful) == places
    assert miss(model, clean) < 0.15
    assert model.error().value > 0.5 * np.sqrt(np.mean((y - clean)[SAMPLE.indices] ** 2))


def test_a_long_tail_is_not_called_doubtful():
    for seed in range(4):
        y = np.exp(CUBE[:, 0] + 1.2 * np.random.default_rng(seed).standard_normal(1200))
        assert not len(fitted(y).targets[0].doubtful)


def test_predictions_do_not_depend_on_units():
    y = 10 + WAVY + 0.1 * NOISE
    X = CUBE * [1e-6, 1, 1e3, 1e9]
    moved = fitted(1e-9 * y, ff.select(X, 60, rng=0), X)
    np.testing.assert_allclose(1e9 * moved.predict(X), fitted(y).predict(CUBE), atol=0.01)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_chances_and_rates_follow_a_curve_and_stay_in_range(loss):
    index, rng = 2.5 - 25 * (CUBE[:, 0] - 0.5) ** 2, np.random.default_rng(2)
    truth = expit(2 * index) if loss == "logistic" else np.exp(index)
    y = (rng.random(1200) < truth) * 1.0 if loss == "logistic" else rng.poisson(truth) * 1.0
    sample = ff.select(CUBE, 120, loss=loss, rng=0)
    model = fitted(y, sample)
    assert miss(model, truth) < 0.5 * miss(fitted(y, sample, model="linear"), truth)
    far = model.predict(np.r_[CUBE, 10 * CUBE - 5])
    assert 0 < far.min() < far.max() <= (1 if loss == "logistic" else 1e3)
    low, high = model.predict_interval(CUBE).T
    assert np.mean((low <= y) & (y <= high)) > 0.85


def test_stays_sound_past_its_limits_on_labels(monkeypatch):
    monkeypatch.setattr(ensemble, "_MOST_LABELS", 90)
    monkeypatch.setattr(regression, "_VARIANCE_LABELS", 40)
    monkeypatch.setattr(members, "TRIAL_LABELS", (50, 50))
    y = WAVY + 0.1 * NOISE
    model = fitted(y, ff.select(CUBE, 150, rng=0))
    assert miss(model, y) < 0.125
    assert model.error().value == pytest.approx(miss(model, y), rel=0.3)


def test_rounds_seek_out_where_a_simulator_is_hard():
    y = 1 / (0.02 + (CUBE[:, 0] - 0.3) ** 2 + np.abs(CUBE[:, 1] - CUBE[:, 0]) ** 3)
    in_rounds = [miss(ff.learn(CUBE, y.__getitem__, 60, model="flexible", rng=s), y) for s in range(8)]
    at_once = [miss(fitted(y, ff.select(CUBE, 60, rng=s)), y) for s in range(8)]
    assert np.median(in_rounds) < 0.7 * np.median(at_once)


def test_labels_that_are_mostly_noise_do_not_steer():
    assert not fitted(WAVY + 2 * NOISE).targets[0].predictor.design_guide
    assert fitted(WAVY).targets[0].predictor.design_guide


def test_a_saved_model_gives_the_same_for_a_row_alone_or_among_others(tmp_path):
    X = heavy_rows(3000, 3)
    model = fitted(np.exp(curved_labels(X) / 8), ff.select(X, 50, rng=0), X)
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.predict_interval(X), model.predict_interval(X), rtol=1e-9)
    np.testing.assert_allclose(loaded.predict(X[2500:2501]), model.predict(X)[2500], rtol=1e-9)
    predictor = loaded.targets[0].predictor
    np.testing.assert_allclose(predictor.predict(X).mean, predictor.mean(X), rtol=1e-9)


def test_a_stored_predictor_predicts_what_it_did():
    """The fixture uses every view, kernel and warp. Never regenerate it."""
    stored = json.loads((Path(__file__).parent / "fixtures" / "flexible-2.json").read_text(encoding="utf-8"))
    link = {"name": "identity", "arguments": []}
    trend = {"coef": stored["coef"], "intercept": 0.0, "link": link, "features": None}
    old = stored["predictor"] | {"kind": "flexible"}
    record = _predictor_3(old, {"link": link, "options": {"features": None}}, trend)
    found = from_record(record, FlexiblePredictor).predict(np.array(stored["rows"]))
    # The last row's trend passes the limits, which those of a real link never do. No spread exceeds half their distance.
    np.testing.assert_allclose(found.mean[:-1], stored["mean"][:-1], rtol=1e-6)
    np.testing.assert_allclose(found.spread, np.minimum(stored["spread"], 5), rtol=1e-6)


def test_memory_to_predict_does_not_grow_with_the_rows():
    predictor, peaks = fitted(WAVY).targets[0].predictor, []
    for copies in (4, 16):
        rows = np.tile(CUBE, (copies, 1))
        tracemalloc.start()
        predictor.predict(rows)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 48 * 12 * len(CUBE)


def test_each_warp_inverts_and_has_the_right_jacobian():
    labels = np.linspace(1, 9, 20)
    warps = candidate_warps(labels, (0, 10)) + candidate_warps(labels - 5, (-1e200, 1e200))[1:]
    assert {warp.function for warp in warps} == {"identity", "box-cox", "logit"}
    for warp in warps:
        y = labels - 5 * (warp.origin < -2)
        np.testing.assert_allclose(warp.moments(warp.latent(y), 0.0)[0], y, atol=1e-9)
        slopes = (warp.latent(y + 1e-6) - warp.latent(y - 1e-6)) / 2e-6
        assert warp.log_jacobian(y) == pytest.approx(np.log(np.abs(slopes)).sum(), abs=1e-5)


def test_unwarping_a_logarithm_gives_the_lognormal_moments():
    found = Warp("box-cox", power=0, reach=(1e-9, 1e9)).moments(np.ones(1), 0.49)
    np.testing.assert_allclose(np.ravel(found), lognorm(0.7, scale=np.e).stats(), rtol=1e-4)


def test_members_are_weighed_by_student_s_log_density_and_by_its_tail_beyond_a_limit():
    rng = np.random.default_rng(0)
    labels, censoring, means = rng.normal(size=49), rng.choice([-1, 0, 0, 1], 49), rng.normal(size=(2, 49)) / 3
    laws = [student(4, mean, np.sqrt(variance / 2)) for mean, variance in zip(means, (1, 3), strict=True)]
    logs = [np.choose(censoring + 1, [law.logcdf(labels), law.logpdf(labels), law.logsf(labels)]) for law in laws]
    scores = [Score(labels - mean, variances=np.full(49, v)) for mean, v in zip(means, (1.0, 3.0), strict=True)]
    first, second = member_weights(scores, np.ones(49), censoring)
    assert np.log(first / second) == pytest.approx(np.sum(logs[0] - logs[1]) / 2)
    first, second = held_out_member_weights(scores, np.ones(49), censoring)[:, 0]
    assert np.log(first / second) == pytest.approx(np.sum((logs[0] - logs[1])[1:]) / 2)
    first, second = member_weights(scores, np.ones(49))
    assert np.log(first / second) == pytest.approx(7 * np.mean(laws[0].logpdf(labels) - laws[1].logpdf(labels)))


def test_a_member_s_weight_follows_its_weighted_error_its_tuning_and_its_odds():
    errors, weights = np.array([1.0, -2, 2, 1]), np.array([1.0, 0, 2, 1])
    same = [
        Score(errors, 0, 0),
        Score(errors * [1, 9, -1, 1], 0, 0),
        Score(errors / 2, 4 * np.log(2), 0),
        Score(errors, 0, np.log(2)),
    ]
    assert member_weights(same, weights) == pytest.approx([0.2, 0.2, 0.2, 0.4])
    assert member_weights([same[0], Score(2 * errors, 0, 0)], weights)[0] > 0.9


def test_exact_hits_on_a_plateau_do_not_excuse_a_member_s_large_errors():
    even = np.random.default_rng(0).normal(size=60)
    on_plateau = np.where(np.arange(60) < 20, 3 * even, 0)
    assert on_plateau.std() > 1.5 * even.std()
    assert member_weights([Score(even), Score(on_plateau)], np.ones(60))[0] > 0.8


def test_a_member_gains_nothing_by_ignoring_a_few_large_labels():
    errors = np.random.default_rng(0).normal(size=60)
    ignoring, following = np.r_[100, 100, 100, 0.3 * errors[3:]], np.r_[40, 40, 40, 5 * errors[3:]]
    first, second = member_weights([Score(ignoring), Score(following)], np.ones(60))
    assert first / second == pytest.approx((np.linalg.norm(following) / np.linalg.norm(ignoring)) ** np.sqrt(60))
