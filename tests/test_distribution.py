"""The predictive distribution: each row's own, and the joint draws."""

import re
from functools import cache

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit
from sklearn.linear_model import Ridge

import frugalfit as ff
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.marginals import Marginals
from frugalfit.inference.scores import STUDENT, ScoreDistribution
from frugalfit.models.predictor import Prediction

R = np.random.default_rng
X, NOISE = R(0).uniform(size=(300, 2)), R(1).normal(size=300)
SMOOTH = np.sin(3 * X[:, 0]) + X[:, 1] ** 2
WIDE = R(2).normal(size=(300, 5)) @ R(3).normal(size=(5, 200)) + R(4).normal(size=(300, 200))
CASES = {
    "linear": (X, X @ [1, 2] + 0.3 * NOISE, {}),
    "link": (X, 100 * expit(12 * X[:, 0] - 6) + 4 * NOISE, {"link": "sigmoid:0:100"}),
    "logistic": (X, 1.0 * (X[:, 0] + 0.3 * NOISE > 0.5), {"loss": "logistic"}),
    "poisson": (X, 1.0 * R(5).poisson(np.exp(2 + X[:, 0])), {"loss": "poisson"}),
    "flexible": (X, SMOOTH + 0.1 * NOISE, {"model": "flexible"}),
    "simulator": (X, SMOOTH, {"model": "flexible"}),
    "wide": (WIDE, WIDE[:, :20].mean(axis=1) + 0.1 * NOISE, {"model": "flexible"}),
    "regressor": (X, X @ [1, 2] + 0.3 * NOISE, {"model": Ridge(0.01)}),
}


@cache
def fitted(name):
    rows, labels, options = CASES[name]
    return ff.learn(rows, labels.__getitem__, 40, rng=0, **options)


def distribution_of(name):
    return fitted(name).targets[0].distribution


def told_with_limit(labels, limit):
    return np.where(labels < limit, f"<{limit}", labels.astype(object))


class TestMarginals:
    def test_they_are_student_s_if_the_scores_are(self):
        found, truth = Marginals(np.array([3.0]), np.array([2.0]), ScoreDistribution(STUDENT)), stats.t(4, 3, 2)
        assert found.chance(2, 9) == pytest.approx(truth.cdf(9) - truth.cdf(2), rel=1e-3)
        assert found.quantile(0.99) == pytest.approx(truth.ppf(0.99), rel=1e-2)
        assert found.std == pytest.approx(truth.std(), rel=1e-2)
        for incumbent in (-10, 4, 30, 1e5):
            gain = integrate.quad(lambda s, at=incumbent: truth.sf(at + s * abs(at)) * abs(at), 0, np.inf, epsabs=0)[0]
            assert found.log_expected_improvement(incumbent) == pytest.approx(np.log(gain), abs=0.05)
            assert found.log_expected_improvement(6 - incumbent, -1) == pytest.approx(np.log(gain), abs=0.05)

    @pytest.mark.parametrize("confidence", [0.05, 0.5, 0.9, 0.999])
    def test_a_skewed_interval_has_its_chance_and_holds_the_prediction(self, confidence):
        calibration = Calibration.of(R(0).exponential(size=300) - 1, np.ones(300), (-np.inf, np.inf), binary=False)
        found = calibration.labels(Prediction(np.array([5.0]), np.array([2.0])))
        low, high = found.interval(confidence)[0]
        assert low <= 5 <= high
        assert found.chance(low, high) == pytest.approx(confidence, abs=1e-6)

    def test_an_unreadable_stretch_counts_by_half_wherever_it_is_cut(self):
        found = Marginals(np.array([1.0]), np.array([1.0]), ScoreDistribution.normal(), (0, np.inf), (2, np.nan))
        below = stats.norm.cdf(1)
        chances = [found.chance(*ends)[0] for ends in ((0, 2), (0, 0.1), (0, 1.9), (0.5, 0.6), (0.1, np.inf))]
        assert chances == pytest.approx([below, below / 2, below / 2, below / 2, 1 - below / 2], abs=1e-4)
        assert [found.quantile(level)[0] for level in (0.4, 0.5)] == [0, 2]
        assert found.interval(0.5).tolist() == [[0, 2]]

    def test_an_exact_model_is_tight_but_allows_for_a_rare_exception(self):
        model = ff.learn(X, (X @ [1, 2]).__getitem__, 40, rng=0)
        assert np.ptp(model.predict_interval(X, 0.9), axis=1).max() < 1e-6
        assert np.ptp(model.predict_interval(X, 0.995), axis=1).min() > np.std(X @ [1, 2])


@pytest.mark.parametrize("name", CASES)
class TestEveryPredictor:
    def test_draws_of_labels_follow_each_row_s_own_distribution(self, name):
        distribution, rows = distribution_of(name), CASES[name][0]
        drawn = distribution.draws(rows[:60], 4000, R(0)).labels(rows[100:110], R(1))
        for limit in np.quantile(drawn, [0.2, 0.7]):
            expected = distribution.labels(rows[100:110]).cdf(limit)
            np.testing.assert_allclose(np.mean(drawn <= limit, axis=1), expected, atol=0.03)

    def test_a_draw_gives_a_row_the_same_value_among_any_rows(self, name):
        distribution, rows = distribution_of(name), CASES[name][0]
        draws = distribution.draws(rows[:60], 20, R(0))
        together = draws.values(rows[100:200])
        np.testing.assert_allclose(draws.values(rows[[150, 120]]), together[[50, 20]], atol=1e-7)

    def test_an_ordered_row_loses_doubt_but_not_noise(self, name):
        distribution, rows = distribution_of(name), CASES[name][0][:30]
        believer = distribution.believer(rows, 2)
        np.testing.assert_allclose(believer.values.spread, distribution.values(rows).spread, rtol=1e-6, atol=1e-9)
        before, share = believer.labels.spread[7] ** 2, distribution.doubt_share(rows)[7]
        believer.take(7)
        assert believer.values.spread[7] ** 2 == pytest.approx(before * share * (1 - share), rel=1e-4)
        assert believer.labels.spread[7] ** 2 == pytest.approx(before * (1 + share) * (1 - share), rel=1e-4)


def test_a_linear_model_s_draws_go_together_as_least_squares_says():
    design = np.c_[np.ones(300), X]
    own = design[fitted("linear").sample.indices]
    covariance = design[:8] @ np.linalg.inv(own.T @ own) @ design[:8].T
    expected = covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
    drawn = distribution_of("linear").draws(X[100:120], 20000, R(0)).values(X[:8])
    np.testing.assert_allclose(stats.spearmanr(drawn, axis=1)[0], expected, atol=0.05)


def test_an_ensemble_s_covariance_is_that_of_all_its_members():
    predictor = ff.learn(X, (np.abs(X[:, 0] - X[:, 1]) + 0.1 * NOISE).__getitem__, 20, model="flexible", rng=0)
    predictor = predictor.targets[0].learned
    assert len(predictor.members) > 1
    covariance = predictor.posterior_covariance(X[:9])
    np.testing.assert_allclose(np.diag(covariance.columns(np.arange(9))), covariance.variances, rtol=1e-6)
    np.testing.assert_allclose(covariance.variances + covariance.noise, predictor.predict(X[:9]).spread ** 2, rtol=0.05)


def test_a_simulator_s_share_is_pinned_down_by_the_draws():
    rows = R(7).uniform(size=(5000, 2))
    truth = np.sum(np.sin(3 * rows[:, 0]) + rows[:, 1] ** 2 > 1.9)
    counts = np.sum(distribution_of("simulator").draws(rows[:100], 50, R(0)).labels(rows, R(1)) > 1.9, axis=0)
    assert np.quantile(counts, [0.1, 0.9]) == pytest.approx([truth, truth], abs=2)


def test_a_measured_row_is_trusted_as_far_as_the_noise_allows():
    def measured(name):
        model = fitted(name)
        return model.targets[0].measured(X[model.sample.indices], model.labels).mean, model

    for name in ("simulator", "logistic"):
        values, model = measured(name)
        np.testing.assert_allclose(values, model.labels, atol=1e-4)
    values, model = measured("flexible")
    truth = SMOOTH[model.sample.indices]
    assert np.std(values - truth) < 0.8 * np.std(model.labels - truth)


def test_intervals_pass_the_link_s_range_as_noise_does():
    low, high = fitted("link").predict_interval(X).T
    assert low.min() < -2
    assert high.max() > 102


def test_plateaus_that_differ_from_the_link_s_are_named():
    labels = 15 + 85 * expit(30 * X[:, 0] - 15) + NOISE
    text = " ".join(str(ff.learn(X, labels.__getitem__, 40, link="sigmoid:0:100", rng=0).summary()).split())
    assert float(re.search(r"level off at about ([\d.]+),", text)[1]) == pytest.approx(15, abs=0.5)
    assert "level off" not in " ".join(str(fitted("link").summary()).split())


class TestBelowADetectionLimit:
    amounts = 0.25 + 0.05 * np.exp(4 * X[:, 0] * X[:, 1] + X[:, 0] + 0.3 * NOISE)

    def test_an_amount_is_positive_and_nothing_about_it_is_sure(self):
        model = ff.learn(X, told_with_limit(self.amounts, 0.5).__getitem__, 30, model="flexible", rng=0)
        (low, high), predicted = model.predict_interval(X).T, model.predict(X)
        assert low.min() == 0 < predicted.min()
        assert np.all((low <= predicted) & (predicted <= high))
        assert model.chance(X, ff.Spec(high=0.2)).max() <= 0.5
        assert model.chance(X, ff.Spec(high=0.5)).max() > 0.9
        assert 0 < model.mean(X).low < self.amounts.mean() < model.mean(X).high

    def test_a_stated_floor_lets_values_be_negative(self):
        told = told_with_limit(4 * X[:, 0] - 1 + 0.1 * NOISE, 0.5)
        assert ff.learn(X, told.__getitem__, 30, label_range=(-9, None), rng=0).predict(X).min() < -0.5
