"""The formulas of inference, each against a value that was worked out another way."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from helpers import hat_diagonal
from scipy import stats
from scipy.integrate import quad
from sklearn.linear_model import LinearRegression

import frugalfit as ff
from frugalfit.geometry import PoolProfile
from frugalfit.gp.posterior_covariance import PosteriorCovariance
from frugalfit.inference.conformal import Calibration
from frugalfit.inference.prediction_error import assess_predictions
from frugalfit.inference.tails import Tail
from frugalfit.inference.totals import Estimator
from frugalfit.inference.uncertainty import Uncertainty, labels_to_see, unseen_share
from frugalfit.losses import PowerLoss
from frugalfit.models.linearisation import Linearisation
from frugalfit.models.predictor import Prediction, PredictorFit
from frugalfit.models.training import TrainingSet
from frugalfit.models.validation import HeldOut, cross_validate
from frugalfit.pool import ArrayPool
from frugalfit.sampling.design import Batch, Choice, Design
from frugalfit.sampling.options import Options
from frugalfit.sampling.prices import Prices

X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
NOISE = np.random.default_rng(1).uniform(-1, 1, 200)
PROFILE = PoolProfile(ArrayPool(X), True, None, 0)
SIGNS = np.resize([1.0, -1.0], 20)
FIRST = np.arange(20)
SOUND = Uncertainty(None, 3, 20, 200, np.zeros(2), np.zeros(2))


@dataclass(frozen=True)
class FirstColumn:
    """A predictor that no label has touched."""

    growth: float = 0.0

    def mean(self, rows):
        return rows[:, 0].astype(float)

    def predict(self, rows):
        return Prediction(self.mean(rows), 1 + self.growth * rows[:, 1] ** 2)


class SharedError(FirstColumn):
    """Every row has noise of variance 1, and all share one error of variance 0.01."""

    def posterior_covariance(self, rows):
        count = len(rows)
        return PosteriorCovariance(lambda at: np.full((count, len(at)), 0.01), np.full(count, 0.01), np.ones(count))


def sample_of(rows, weights=None, groups=None):
    weights = np.full(len(rows), 200 / len(rows)) if weights is None else weights
    design = Design((Batch(Choice.DRAWN, len(rows), "uniform", budget=len(rows)),), weights, weights * (weights - 1))
    return ff.Sample(rows, design, options=Options(ff.sampling.Uniform()), prices=Prices.of(200, groups=groups))


def training_set(labels, rows=FIRST, **options):
    return TrainingSet.of(sample_of(rows, **options), PROFILE, labels, PowerLoss(), ff.Link.identity())


def missing_by(errors, rows=FIRST, optimism=1.0, growth=0.0, **options):
    """A training set and a fit with these held-out errors."""
    own = FirstColumn(growth).predict(X[rows])
    fit = PredictorFit(FirstColumn(growth), HeldOut(own.mean, own.spread, optimism))
    return training_set(own.mean + errors, rows, **options), fit


def total(errors, confidence=0.9, parts=None, **options):
    found = Estimator(*missing_by(errors, **options), SOUND, (), parts, confidence).totals()
    return found[0] if parts is None else found


class TestTotals:
    """20 of 200 rows, so each label stands for 9 others, and its error has the variance factor 10 * 9."""

    def test_errors_that_cancel_leave_the_labels_and_the_predictions(self):
        assert total(SIGNS).value == pytest.approx(X[:, 0].sum())

    @pytest.mark.parametrize("bias", [2, -2])
    def test_a_clear_bias_is_corrected_all_but_for_the_noise_s_share(self, bias):
        correction, noise = 180 * bias, 20 * 90 * (bias**2 + 1)
        expected = X[:, 0].sum() + 20 * bias + correction - noise / correction
        assert total(bias + SIGNS).value == pytest.approx(expected)

    def test_a_bias_within_the_noise_is_not_corrected_but_moves_the_limit_on_its_side(self):
        value, low, high = total(0.1 + SIGNS)
        assert value == pytest.approx(X[:, 0].sum() + 2)
        assert (high - value) ** 2 - (value - low) ** 2 == pytest.approx((180 * 0.1) ** 2)

    def test_a_domain_s_limits_hold_its_own_bias_even_if_the_pool_has_none(self):
        even, odd = total(2 * SIGNS, parts=np.arange(200) % 2)
        assert even.high > X[::2, 0].sum() + 200
        assert odd.low < X[1::2, 0].sum() - 200

    def test_a_balanced_design_gets_the_kriging_variance(self):
        training, fit = missing_by(SIGNS)
        design = replace(training.sample.design, batches=(Batch(Choice.BALANCED, 20, "auto", budget=20),))
        balanced = replace(training, sample=replace(training.sample, design=design))
        found = Estimator(balanced, replace(fit, predictor=SharedError()), SOUND, (), None, 0.9).totals()[0]
        # The sum of the other 180 rows has the variance 180 + 180^2 / 100, for labels whose own variance is 1.01.
        own, borrowed = (180 + 180**2 / 100) / 1.01, 180**2 / 21
        assert found.high - found.value == pytest.approx(
            stats.t.ppf(0.95, 19) * np.sqrt((20 * own + 2 * borrowed) / 22)
        )

    def test_with_groups_the_estimate_is_horvitz_and_thompson_s(self):
        weights = np.linspace(2, 18, 20)
        found = total(NOISE[:20], weights=weights, groups=np.arange(200) % 10)
        assert found.value == pytest.approx(X[:, 0].sum() + weights @ NOISE[:20])

    @pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
    def test_the_width_is_student_s(self, confidence):
        own, borrowed = 20 * 90 * 3**2, (180 * 3) ** 2 / 21
        expected = stats.t.ppf((1 + confidence) / 2, 19) * np.sqrt((20 * own + 2 * borrowed) / 22)
        value, low, high = total(3 * SIGNS, confidence)
        assert (value - low, high - value) == pytest.approx((expected, expected))

    def test_one_large_error_leaves_few_degrees_of_freedom(self):
        errors = np.r_[-6, SIGNS[1:]]
        squares = 90 * errors**2 * 20 / 22
        variance = squares.sum() + 180**2 * np.mean(errors**2) / 21 * 2 / 22
        found = total(errors)
        expected = stats.t.ppf(0.95, 3 * variance**2 / np.sum(squares**2)) * np.sqrt(variance)
        assert found.high - found.value == pytest.approx(expected)

    def test_a_heavy_tail_moves_the_limit_on_its_own_side(self):
        value, low, high = total(1 / np.linspace(0.02, 1, 20) - 2)
        assert high - value > 1.5 * (value - low)

    def test_a_smooth_target_s_mean_misses_by_less_than_its_rows(self):
        model = ff.learn(X, np.exp(3 * X[:, 0] + X[:, 1]).__getitem__, 40, model="flexible", rng=0)
        value, low, high = model.mean(X)
        assert low < np.exp(3 * X[:, 0] + X[:, 1]).mean() < high
        assert max(high - value, value - low) < model.error().high / 2

    def test_no_limit_passes_what_the_rows_own_error_allows(self):
        training, fit = missing_by(SIGNS)
        error = assess_predictions(*missing_by(SIGNS / 100))
        found = Estimator(training, fit, SOUND, (), None, 0.9, error).totals()[0]
        assert found.high - found.value == pytest.approx(180 * error.rmse(0.9).high)

    def test_tuning_widens_it(self):
        assert np.ptp(tuple(total(SIGNS, optimism=1.5))) > 1.2 * np.ptp(tuple(total(SIGNS)))

    def test_errors_that_a_group_shares_count_as_one(self):
        groups = np.arange(200) // 5
        alone, shared = (total(np.repeat([1.0, -1, 1, -1], 5), groups=each) for each in (None, groups))
        assert np.ptp(tuple(shared)) > 2 * np.ptp(tuple(alone))

    def test_with_no_error_it_allows_for_rows_of_a_kind_never_drawn(self):
        found = total(np.zeros(20))
        assert found.high - found.value == pytest.approx(180 * X[:20, 0].std() * (1 - 0.1 ** (1 / 20)) * 0.9)

    def test_a_part_is_corrected_by_its_own_labels(self):
        even, odd = total(2 * SIGNS, parts=np.arange(200) % 2, groups=np.arange(200) % 10)
        assert (even.value, odd.value) == pytest.approx((X[::2, 0].sum() + 200, X[1::2, 0].sum() - 200))

    @pytest.mark.parametrize(("confidence", "most"), [(0.6, 0.8), (0.9, 0.99)])
    def test_it_covers_as_often_as_it_says_for_a_biased_predictor(self, confidence, most):
        rng, errors = np.random.default_rng(0), 0.4 + NOISE
        draws = (rng.choice(200, 30, replace=False) for _ in range(300))
        _, low, high = np.transpose([tuple(total(errors[rows], confidence, rows=rows)) for rows in draws])
        truth = np.sum(X[:, 0] + errors)
        assert confidence - 0.04 < np.mean((low < truth) & (truth < high)) < most

    def test_the_model_passes_on_the_confidence(self):
        model, parts = ff.learn(X, (X[:, 0] + NOISE).__getitem__, 30, rng=0), X[:, 1] > 0
        for estimate in (
            lambda level: model.total(X, confidence=level),
            lambda level: model.mean(X, parts, level),
            lambda level: model.totals_by(X, parts, level)[True],
        ):
            # The farther limit also allows for a bias, which does not depend on the confidence.
            wide, narrow = (min(each.value - each.low, each.high - each.value) for each in map(estimate, (0.99, 0.5)))
            assert 3.5 < wide / narrow < 6.7


class TestConformalIntervals:
    @staticmethod
    def limits(scores, confidence, weights=None, within=(-1e200, 1e200)):
        found = Calibration.of(scores, np.ones(len(scores)) if weights is None else weights, within, binary=False)
        return found.labels(Prediction(np.array([100.0]), np.array([2.0]))).interval(confidence)[0]

    @pytest.mark.parametrize(("confidence", "score"), [(0.5, 5), (0.8, 8), (0.9, 9)])
    def test_the_kth_of_m_scores_covers_k_in_m_plus_one(self, confidence, score):
        assert self.limits(np.arange(-9.0, 10), confidence) == pytest.approx([100 - 2 * score, 100 + 2 * score])

    def test_beyond_the_largest_score_the_tail_is_student_s(self):
        expected = 9 * stats.t.ppf(0.995, 4) / stats.t.ppf(0.975, 4)
        assert self.limits(np.arange(-9.0, 10), 0.99)[1] == pytest.approx(100 + 2 * expected)

    def test_a_score_counts_by_its_weight(self):
        scores = np.repeat([1.0, 10], 20) * np.tile(SIGNS, 2)
        assert self.limits(scores, 0.7, np.repeat([9.0, 1], 20)) == pytest.approx([98, 102])
        assert self.limits(scores, 0.7) == pytest.approx([80, 120])

    def test_the_labels_range_cuts_them_off(self):
        assert self.limits(np.arange(-9.0, 10), 0.9, within=(0, 105)) == pytest.approx([82, 105])

    def test_a_yes_or_no_is_ruled_out_only_where_its_chance_is_within_the_risk(self):
        found, chances = Calibration.of(SIGNS, SIGNS**2, (0, 1), binary=True), np.array([0.05, 0.15, 0.85, 0.95])
        assert found.labels(Prediction(chances, chances)).interval(0.9).tolist() == [[0, 0], [0, 1], [0, 1], [1, 1]]
        assert found.labels(Prediction(chances, chances)).interval(0.8).tolist() == [[0, 0], [0, 0], [1, 1], [1, 1]]

    def test_a_logistic_model_s_intervals_cover_and_settle_the_clear_rows(self):
        y = 1.0 * (X[:, 0] + 0.3 * NOISE > 0)
        low, high = ff.learn(X, y.__getitem__, 60, loss="logistic", rng=0).predict_interval(X).T
        assert np.mean((low <= y) & (y <= high)) > 0.9
        assert 0.4 < np.mean(low == high) < 0.95


class TestPredictionError:
    def test_is_the_weighted_held_out_error_times_the_optimism(self):
        weights = np.linspace(2, 18, 20)
        found = assess_predictions(*missing_by(NOISE[:20], optimism=1.2, weights=weights))
        assert found.value == pytest.approx(1.2 * np.sqrt(np.average(NOISE[:20] ** 2, weights=weights)))

    @pytest.mark.parametrize("size", [1.1, 30])
    def test_steered_rows_count_as_typical_ones_only_if_they_fare_alike(self, size):
        training, fit = missing_by(SIGNS * np.repeat([1, size], 10))
        design = sample_of(FIRST[:10]).design.with_certain(Batch(Choice.ADAPTIVE, 10))
        sample = replace(training.sample, design=design)
        found = assess_predictions(TrainingSet.of(sample, PROFILE, training.labels, training.loss, training.link), fit)
        pooled, own = (1 + size**2) / 2, (190 + 10 * size**2) / 200
        share = min(2 * (10 * 0.095**2 + 10 * 0.005**2 - 20 * 0.05**2) / np.log(pooled / own) ** 2, 1)
        assert share == 1 if size < 2 else share < 0.03
        assert found.value**2 == pytest.approx(np.average([1, size**2], weights=[19, 1 + 18 * share]))
        assert found.rmse(0.9).high > np.sqrt(pooled)

    def test_is_carried_over_by_the_unlabelled_rows_spreads(self):
        spreads = 1 + 3 * X[:, 1] ** 2
        found = assess_predictions(*missing_by(0.5 * SIGNS * spreads[:20], growth=3))
        assert found.value == pytest.approx(0.5 * np.sqrt(np.mean(spreads[20:] ** 2)))

    @pytest.mark.parametrize("confidence", [0.6, 0.9])
    def test_its_limits_allow_for_the_labels_and_for_the_rows_to_come(self, confidence):
        training, fit = missing_by(SIGNS)
        found, quantile = assess_predictions(training, fit).rmse(confidence), stats.t.ppf((1 + confidence) / 2, 19)
        log_ratio = quantile * np.sqrt(2 / 20 + 2 / 180) / 2
        unseen = Tail.of(training, np.ones(20), np.ones(20)).size(2, confidence)
        assert found.high**2 == pytest.approx(np.exp(2 * log_ratio) + unseen**2)
        assert np.log(found.low) == pytest.approx(-np.hypot(log_ratio, np.log(19 / 20) / 2))

    def test_the_forecast_lowers_only_the_reducible_share(self):
        found = replace(assess_predictions(*missing_by(SIGNS)), reducible=0.8, rate=2.0)
        assert found.forecast(40) == pytest.approx(np.sqrt(0.2 + 0.8 / 4))

    def test_tuning_s_optimism_is_akaike_s_for_few_settings(self):
        assert HeldOut.after_tuning(NOISE, NOISE, 10).optimism ** 2 == pytest.approx(210 / 190, rel=1e-3)


class TestWhatWasNotSeen:
    def test_the_unseen_share_is_missed_with_just_the_risk(self):
        assert stats.binom.pmf(0, 24, unseen_share(24, np.inf, 0.9)) == pytest.approx(0.1)
        assert unseen_share(1000, np.inf, 0.95) == pytest.approx(3 / 1000, rel=0.01)

    def test_it_shrinks_to_nothing_as_the_pool_runs_out(self):
        assert unseen_share(30, 120, 0.9) == pytest.approx(0.75 * unseen_share(30, np.inf, 0.9))
        assert unseen_share(120, 120, 0.9) == 0

    def test_59_labels_meet_a_twentieth_of_a_large_pool(self):
        assert labels_to_see(0.05, 10**9, 0.95) == 59 == np.ceil(np.log(0.05) / np.log(0.95))

    @pytest.mark.parametrize("power", [1, 2])
    @pytest.mark.parametrize("index", [0.2, 0.5, 0.8])
    def test_the_unseen_rows_follow_a_pareto_tail_up_to_the_pool_s_last(self, index, power):
        labels, share = SIGNS * np.r_[np.full(4, np.exp(index)), np.ones(16)], (1 - 0.05 ** (1 / 20)) * 0.9
        expected = quad(
            lambda u: (2 * (max(u, 1 / 200) / share) ** -index) ** power - 2**power, 0, share, points=[1 / 200]
        )[0]
        tail = Tail.of(training_set(labels), np.r_[2, np.ones(19)], np.ones(20))
        assert tail.size(power, 0.9) ** power == pytest.approx(expected)

    def test_a_row_that_stands_for_few_others_does_not_start_the_tail(self):
        assert Tail.of(training_set(SIGNS), np.r_[50, np.ones(19)], np.r_[1, np.full(19, 10)]).start == 1


class TestLeastSquares:
    Y = X @ [1, -2] + NOISE * (1 + X[:, 0])
    WEIGHTS = np.linspace(2, 8, 40)

    def refit(self, rows):
        return LinearRegression().fit(X[rows], self.Y[rows], self.WEIGHTS[rows])

    def held_out(self, folds):
        means = np.empty(40)
        for fold in set(folds):
            means[folds == fold] = self.refit(np.flatnonzero(folds != fold)).predict(X[:40][folds == fold])
        return means

    def model(self, groups=None):
        return ff.fit(X, sample_of(np.arange(40), self.WEIGHTS, groups), self.Y[:40])

    def test_held_out_predictions_are_those_of_a_refit(self):
        np.testing.assert_allclose(self.model().targets[0].held_out.mean, self.held_out(np.arange(40)), atol=1e-6)

    def test_a_group_is_held_out_whole_where_most_groups_have_no_label(self):
        found, expected = self.model(np.arange(200) // 5).targets[0].held_out.mean, self.held_out(np.arange(40) // 5)
        np.testing.assert_allclose(found, expected, atol=0.02)
        assert np.abs(expected - self.held_out(np.arange(40))).max() > 0.1

    def test_labels_are_held_out_alone_where_every_group_has_some(self):
        found = self.model(np.arange(200) % 5).targets[0].held_out.mean
        np.testing.assert_allclose(found, self.held_out(np.arange(40)), atol=1e-6)

    def test_cross_validation_hides_each_label_and_its_group(self):
        groups = np.arange(200) // 4

        def knows_the_group(part):
            return lambda rows: np.isin(groups[np.isin(X[:, 0], rows[:, 0])], part.groups) * 1.0

        assert cross_validate(training_set(NOISE[:20], groups=groups), knows_the_group, 3).tolist() == [0] * 20
        sizes = cross_validate(training_set(NOISE[:20]), lambda part: lambda rows: len(part.labels), 5, enough=7)
        assert sizes[np.isfinite(sizes)].tolist() == [16] * 8

    def test_leverage_is_the_weighted_hat_matrix_s(self):
        problem = training_set(self.Y[:40], np.arange(40), weights=self.WEIGHTS).problem
        scaled = np.c_[np.ones(40), X[:40]] * np.sqrt(self.WEIGHTS)[:, None]
        expected = np.diag(scaled @ np.linalg.pinv(scaled))
        np.testing.assert_allclose(Linearisation.at(problem, np.zeros(3)).leverage, expected, rtol=1e-6)

    @pytest.mark.parametrize(("size", "tolerance"), [(1, 1e-6), (5, 0.02)], ids=["rows", "groups"])
    def test_standard_errors_are_the_jackknife_sandwich_s_or_the_classical_ones(self, size, tolerance):
        rows, folds, weights = np.c_[np.ones(40), X[:40]], np.arange(40) // size, self.WEIGHTS
        scores = rows * ((self.Y[:40] - self.held_out(folds)) * np.sqrt(weights * (weights - 1)))[:, None]
        terms = scores.reshape(-1, size, 3).sum(axis=1) @ np.linalg.inv(rows.T * weights @ rows)
        found = self.model(np.arange(200) // size if size > 1 else None).targets[0].uncertainty
        pooled = np.average((self.Y[:40] - self.held_out(folds)) ** 2, weights=weights) * weights * (weights - 1)
        classical = np.sqrt(pooled @ (rows @ np.linalg.inv(rows.T * weights @ rows)) ** 2)
        expected = np.maximum(np.linalg.norm(terms, axis=0), classical)
        np.testing.assert_allclose(found.standard_errors, expected[1:], rtol=tolerance)
        if size == 1:
            residuals, errors = self.Y[:40] - self.refit(slice(40)).predict(X[:40]), self.Y[:40] - self.held_out(folds)
            moved = np.mean(np.sum((np.c_[np.ones(200), X] @ terms.T) ** 2, axis=1))
            expected = moved / np.average(residuals * errors, weights=weights)
            assert found.mean_excess == pytest.approx(expected, rel=1e-4)

    def test_one_large_residual_leaves_about_one_degree_of_freedom(self):
        found = ff.fit(X, sample_of(np.arange(40)), self.Y[:40] + 300 * (np.arange(40) == 7)).targets[0].uncertainty
        assert found.regression.dof == pytest.approx(1, abs=0.3)

    def test_a_held_out_spread_is_that_of_a_row_which_the_fit_had_not_seen(self):
        target = self.model().targets[0]
        posterior_covariance = target.predictor.posterior_covariance(X[:40])
        leverage = posterior_covariance.variances / posterior_covariance.noise
        np.testing.assert_allclose(leverage, hat_diagonal(np.c_[np.ones(40), X[:40]]), rtol=0.15)
        # The spreads leave the intercept's leverage of 1 / 40 in their overall scale.
        variance = posterior_covariance.noise * 41 / 40
        from_slopes = (leverage - 1 / 40) * 40 / 41
        np.testing.assert_allclose(target.held_out.spread**2, variance / (1 - from_slopes), rtol=1e-6)

    def test_the_bound_and_the_intervals_are_fisher_s_and_student_s(self):
        found = Uncertainty(None, 3, 40, 200, np.array([0.5]), np.zeros(1), 0.1, 3, 25)
        assert found.bound(0.9) == pytest.approx(0.1 * stats.f.ppf(0.9, 3, 25))
        shrunk = (1 / 80 - 1 / 200) / (1 / 40 - 1 / 200)
        assert found.bound(0.9, 80) == pytest.approx(0.1 * shrunk * stats.f.ppf(0.9, 3, 50))
        assert found.half_widths(0.8) == pytest.approx(0.5 * stats.t.ppf(0.9, 25))
        more = found.more_labels(0.05, 0.9)
        assert found.bound(0.9, 40 + more) <= 0.05 < found.bound(0.9, 39 + more)

    def test_the_joint_variances_add_up_to_the_spreads(self):
        predictor = self.model().targets[0].predictor
        posterior_covariance = predictor.posterior_covariance(X[:9])
        np.testing.assert_allclose(
            posterior_covariance.variances + posterior_covariance.noise, predictor.predict(X[:9]).spread ** 2, rtol=1e-6
        )
        np.testing.assert_allclose(
            np.diag(posterior_covariance.columns(np.arange(9))), posterior_covariance.variances, rtol=1e-6
        )
