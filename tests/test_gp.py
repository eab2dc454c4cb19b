"""The Gaussian process, against scikit-learn's and against brute force."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import multivariate_normal, norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel

from frugalfit.geometry.inputs import NOISE
from frugalfit.gp.covariance import LINEAR, Covariance, take
from frugalfit.gp.hyperprior import Affine, Hyperprior
from frugalfit.gp.kernels import STATIONARY
from frugalfit.gp.likelihood import Gaussian, Linked, condition
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.posterior_covariance import PivotedCholesky, PosteriorCovariance
from frugalfit.gp.regression import GROUP, Labelled, Regression
from frugalfit.gp.warp import Warp, candidate_warps
from frugalfit.losses.deviance import LogisticLoss, PoissonLoss

X = np.random.default_rng(0).standard_normal((340, 3))
Y = np.sin(2 * X[:, 0]) + 0.1 * np.random.default_rng(1).standard_normal(340)
GROUPS = np.arange(340) % 5
INPUTS = {"x": X, NOISE: np.c_[np.ones(340), X[:, 1]], GROUP: 100.0 * GROUPS[:, None]}
SCALES = np.array([2.0, 0.5, 1.0])
PLAIN = Gaussian(Warp("identity"))
THEIRS = {
    "matern32": Matern(3**0.5 / SCALES, nu=1.5),
    "matern52": Matern(5**0.5 / SCALES, nu=2.5),
    "squared_exponential": RBF(1 / SCALES),
}


def fixed(kernel="matern32", noise_growth=0.0, likelihood=PLAIN, group_variance=0.0):
    """A regression with nothing to tune."""
    prior, log = Hyperprior(1), lambda values: Affine.constant(np.log(values))
    prior.add_term(kernel, "x", log(SCALES), log(0.7))
    prior.add_term(LINEAR, "x", log(np.ones(3)), log(0.2))
    if group_variance:
        prior.add_term("squared_exponential", GROUP, log(1), log(group_variance))
    prior.set_noise(log(0.05), Affine.constant(noise_growth))
    return Regression(prior, likelihood, np.empty(0))


def data(rows, labels=Y, folds=None):
    return Labelled(take(INPUTS, rows), labels[rows], np.ones(len(labels[rows])), folds)


def their_kernel(name="matern32"):
    return 0.7 * THEIRS[name] + 0.2 * DotProduct(0, "fixed") + ConstantKernel(3)


def their_process(name="matern32"):
    return GaussianProcessRegressor(their_kernel(name) + WhiteKernel(0.05), optimizer=None).fit(X[:40], Y[:40])


@pytest.mark.parametrize("name", STATIONARY)
def test_the_posterior_is_scikit_learn_s(name):
    theirs, fit = their_process(name), fixed(name).fit(data(slice(40)))
    mean, spread = theirs.predict(X, return_std=True)
    np.testing.assert_allclose(fit.process.predict(INPUTS), [mean, spread**2], atol=1e-7)
    np.testing.assert_allclose(fit.process.mean(INPUTS), mean, atol=1e-6)
    np.testing.assert_allclose(fit.process.mean(INPUTS, rough=True), mean, atol=1e-3)
    assert fit.posterior.negative_log_likelihood + 20 * np.log(2 * np.pi) == pytest.approx(
        -theirs.log_marginal_likelihood_value_
    )


def test_the_joint_posterior_is_scikit_learn_s_in_the_labels_units():
    scaled = Gaussian(Warp("identity", centre=7, scale=3))
    posterior_covariance = (
        fixed(likelihood=scaled)
        .fit(data(slice(40), 7 + 3 * Y))
        .process.posterior_covariance(take(INPUTS, slice(35, 50)))
    )
    expected = 9 * (their_process().predict(X[35:50], return_cov=True)[1] - 0.05 * np.eye(15))
    np.testing.assert_allclose(posterior_covariance.columns(np.array([9, 2])), expected[:, [9, 2]], atol=1e-4)
    np.testing.assert_allclose(posterior_covariance.variances, np.diag(expected), atol=1e-4)
    np.testing.assert_allclose(posterior_covariance.noise, 9 * 0.05, rtol=1e-4)


def test_the_joint_posterior_of_counts_follows_the_rate():
    counts = np.random.default_rng(2).poisson(np.exp(1 + Y)) * 1.0
    regression = fixed(likelihood=Linked.of_outcomes(PoissonLoss(), counts[:40]))
    process, rows = regression.fit(data(slice(40), counts)).process, take(INPUTS, slice(5))
    (index, variance), posterior_covariance = process.latent(rows), process.posterior_covariance(rows)
    rates = np.exp(process.warp.centre + index)
    np.testing.assert_allclose(posterior_covariance.variances, rates**2 * variance, rtol=1e-2)
    np.testing.assert_allclose(posterior_covariance.noise, 0.05 * rates, rtol=1e-2)


@pytest.mark.parametrize("folds", [np.arange(12), np.array([0, 1, 0, 2, 3, 3, 0, 4, 5, 3, 1, 6])], ids=["one", "folds"])
def test_held_out_predictions_are_those_of_a_refit(folds):
    regression = fixed(noise_growth=0.5, likelihood=Gaussian(Warp("identity", centre=1, scale=2)))
    fit = regression.fit(data(np.arange(12), folds=None if folds.max() == 11 else folds))
    for fold in set(folds):
        held, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        expected = regression.fit(data(others)).process.predict(take(INPUTS, held))
        np.testing.assert_allclose([fit.mean[held], fit.variance[held]], expected, rtol=1e-6)


def test_the_fitted_values_leave_out_the_noise():
    kernel = their_kernel()(X[:10])
    gain = kernel @ np.linalg.inv(kernel + 0.3 * np.eye(10))
    np.testing.assert_allclose(Posterior(kernel, 0.3, Y[:10]).fitted, [gain @ Y[:10], np.diag(kernel - gain @ kernel)])


def test_a_group_s_effect_is_noise_for_rows_that_name_no_group():
    labels = Y + GROUPS
    process = fixed(group_variance=0.4).fit(data(slice(30), labels)).process
    covariance = their_kernel()(X[:30]) + 0.05 * np.eye(30) + 0.4 * np.equal.outer(GROUPS[:30], GROUPS[:30])
    mean, variance = process.predict({name: INPUTS[name] for name in ("x", NOISE)})
    np.testing.assert_allclose(mean, their_kernel()(X, X[:30]) @ np.linalg.solve(covariance, labels[:30]), atol=1e-6)
    assert variance.min() > 0.45


def test_tiles_change_neither_the_kernel_nor_its_gradient(monkeypatch):
    found = fixed(group_variance=0.4).covariance
    embedded, U = found.embed(INPUTS), np.triu(np.random.default_rng(2).standard_normal((340, 340)))
    tiled, gradient = found.differentiate(INPUTS)
    expected = np.triu(their_kernel()(X) + 0.4 * np.equal.outer(GROUPS, GROUPS))
    np.testing.assert_allclose(np.triu([tiled, found.among(embedded)]), [expected, expected], atol=1e-9)
    monkeypatch.setattr("frugalfit.gp.covariance.TILE_VALUES", 10**6)
    np.testing.assert_allclose(gradient(U), found.differentiate(INPUTS)[1](U), atol=1e-6)


def test_variances_given_the_first_labels_are_scikit_learn_s():
    found = Posterior(their_kernel()(X[:60]), 0.05, Y[:60]).variances_given_first(40)
    np.testing.assert_allclose(found[40:], their_process().predict(X[40:60], return_std=True)[1] ** 2, rtol=1e-6)
    np.testing.assert_allclose(found[:40], 1 / np.diag(np.linalg.inv(their_kernel()(X[:40]) + 0.05 * np.eye(40))))


def test_taking_rows_one_at_a_time_conditions_on_them_all():
    kernel = their_kernel()(X)
    rows = PivotedCholesky(PosteriorCovariance(lambda few: kernel[:, few], np.diag(kernel), np.full(340, 0.05)), 40)
    for row in range(40):
        rows.take(row, acquisition=Y)
    np.testing.assert_allclose(rows.label_variances, their_process().predict(X, return_std=True)[1] ** 2, rtol=1e-6)
    assert not rows.has_room


def test_copies_of_a_row_with_no_noise_can_be_conditioned_on():
    assert Posterior(np.ones((30, 30)), 0.0, np.full(30, 2.0)).dual.sum() == pytest.approx(2)


def test_the_learning_curve_of_a_constant_falls_as_one_over_the_labels():
    share, rate = Posterior(np.full((200, 200), 100.0), 1.0, Y[:200]).learning_curve(np.ones(200))
    assert (share, rate) == pytest.approx((1 / 200, 1), rel=0.01)


class TestLinked:
    @pytest.mark.parametrize(
        ("loss", "link", "slope", "labels"),
        [
            (LogisticLoss(), expit, lambda t: expit(t) * expit(-t), np.array([1.0, 0, 1])),
            (PoissonLoss(), np.exp, np.exp, np.array([4.0, 0, 1])),
        ],
    )
    def test_a_site_is_a_newton_step_on_the_link_averaged_over_the_belief(self, loss, link, slope, labels):
        likelihood = Linked.of_outcomes(loss, labels)
        mean, variance = np.array([0.5, -1, 0]), np.array([0.64, 0.25, 0])
        assert link(likelihood.warp.centre) == pytest.approx((labels.sum() + 0.5) / 4)
        index = likelihood.warp.centre + mean + np.sqrt(variance) * norm.ppf((np.arange(10**5)[:, None] + 0.5) / 10**5)
        means, slopes = link(index).mean(axis=0), slope(index).mean(axis=0)
        found = likelihood.sites(labels, mean, variance)
        np.testing.assert_allclose(found, [mean + (labels - means) / slopes, 1 / slopes], rtol=2e-3)

    @pytest.mark.parametrize(
        ("loss", "labels", "log_likelihood"),
        [
            (LogisticLoss(), np.array([1.0, 0]), lambda y, t: y * t - np.logaddexp(0, t)),
            (PoissonLoss(), np.array([9.0, 2]), lambda y, t: y * t - np.exp(t)),
        ],
    )
    def test_the_belief_is_near_the_exact_posterior(self, loss, labels, log_likelihood):
        kernel, likelihood = np.array([[2, 0.8], [0.8, 1]]), Linked.of_outcomes(loss, labels)
        grid = np.stack(np.meshgrid(*[np.linspace(-7, 7, 141)] * 2), axis=-1).reshape(-1, 2)
        density = multivariate_normal(cov=kernel).pdf(grid)
        density *= np.exp(log_likelihood(labels, likelihood.warp.centre + grid).sum(axis=1))
        mean = np.average(grid, axis=0, weights=density)
        posterior = condition(kernel, 1.0, labels, likelihood)[0]
        np.testing.assert_allclose(posterior.fitted[0], mean, atol=0.03)
        np.testing.assert_allclose(posterior.fitted[1], np.average((grid - mean) ** 2, 0, density), rtol=0.15)

    def test_the_noise_comes_after_the_link(self):
        before, after = Linked.of_outcomes(LogisticLoss(), np.ones(3)).split_noise(Covariance((), np.log([2, 5])))
        assert after == pytest.approx((0, 2, -2))
        assert before.noise(INPUTS).max() < 1e-9

    def test_a_held_out_chance_is_near_that_of_a_refit(self):
        labels = 1.0 * (Y + X[:, 2] > 0)
        regression = fixed(likelihood=Linked.of_outcomes(LogisticLoss(), labels[:30]))
        regression.prior.set_noise(Affine.constant(0), Affine.constant(0))
        fit = regression.fit(data(slice(30), labels))
        for row in (0, 7, 19):
            refit = regression.fit(data(np.delete(np.arange(30), row), labels)).process
            chance, variance = np.ravel(refit.predict(take(INPUTS, [row])))
            assert (fit.mean[row], fit.variance[row]) == pytest.approx((chance, variance), abs=0.02)


def hyperprior(kernel):
    prior = Hyperprior(40)
    relevance = prior.normal(0, 1, 3)
    prior.add_term(LINEAR, "x", relevance, prior.normal(-1, 1))
    prior.add_term(kernel, "x", relevance + prior.normal(0, 0.5), prior.normal(0, 1))
    prior.set_noise(prior.normal(-2, 2), prior.normal(0, 0.3))
    return prior


@pytest.mark.parametrize("kernel", STATIONARY)
def test_the_marginal_likelihood_s_gradient_is_right(kernel):
    prior, known = hyperprior(kernel), (take(INPUTS, slice(25)), Y[:25])
    at = np.random.default_rng(2).normal(0, 0.5, prior.size)
    expected = approx_fprime(at, lambda u: prior.cost(u, *known)[0], 1e-6)
    np.testing.assert_allclose(prior.cost(at, *known)[1], expected, atol=1e-4)


def test_tuning_finds_the_noise_and_the_column_that_matters():
    found = Regression(hyperprior("matern32"), PLAIN).tuned(data(slice(100))).covariance
    assert 0.08 < np.exp(found.noise_coef[0] / 2) < 0.125
    assert found.terms[1].scales[0] > 10 * found.terms[1].scales[1:].max()


def test_no_warp_overflows_on_labels_that_are_next_to_zero():
    labels = np.array([1e-170, 0.5, 1, 2])
    powers = {warp.power: warp.latent(labels).std() for warp in candidate_warps(labels, (-np.inf, np.inf))}
    assert powers == pytest.approx(dict.fromkeys([1, -0.5, 0, 0.5, 2], 1))


def test_an_exact_row_leaves_no_doubt_on_its_copy_however_noisy_its_label():
    copies = PosteriorCovariance(lambda few: np.ones((2, len(few))), np.ones(2), np.full(2, 3.0))
    noisy, exact = PivotedCholesky(copies, 1), PivotedCholesky(copies, 1, exact=True)
    noisy.take(0)
    exact.take(0)
    assert [noisy.variances[1], exact.variances[1]] == pytest.approx([0.75, 0], abs=0.001)


def test_the_likeliest_warp_is_the_one_that_made_the_labels():
    labels = np.exp(2 * Y)
    warps = [Warp("box-cox", power=power).standardising(labels[:60]) for power in (1, 0.5, 0, -0.5)]
    start = Regression(hyperprior("matern32"), Gaussian(warps[0])).tuned(data(slice(60), labels))
    assert start.rewarped(data(slice(60), labels), warps, 3).likelihood.warp.power == 0
