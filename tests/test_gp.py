"""The Gaussian process, against scikit-learn's and against brute force."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, Matern, WhiteKernel

from frugalfit.gp.covariance import LINEAR, NOISE, Covariance, Term, take
from frugalfit.gp.hyperprior import Hyperprior
from frugalfit.gp.kernels import STATIONARY
from frugalfit.gp.posterior import Posterior
from frugalfit.gp.regression import GaussianProcess

X = np.random.default_rng(0).standard_normal((340, 3))
Y = np.sin(2 * X[:, 0]) + 0.1 * np.random.default_rng(1).standard_normal(340)
INPUTS = {"x": X, NOISE: np.c_[np.ones(340), X[:, 1]]}
SCALES = np.array([2.0, 0.5, 1.0])


def covariance(kernel, noise_growth=0.0):
    terms = Term(kernel, "x", SCALES, 0.7), Term(LINEAR, "x", np.ones(3), 0.2)
    return Covariance(terms, np.array([np.log(0.05), noise_growth]))


@pytest.mark.parametrize("rough", [False, True])
@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("matern32", Matern(3**0.5 / SCALES, nu=1.5)),
        ("matern52", Matern(5**0.5 / SCALES, nu=2.5)),
        ("squared_exponential", RBF(1 / SCALES)),
    ],
)
def test_the_posterior_is_scikit_learn_s(name, theirs, rough):
    kernel = 0.7 * theirs + 0.2 * DotProduct(0, "fixed") + ConstantKernel(3) + WhiteKernel(0.05)
    mean, spread = GaussianProcessRegressor(kernel, optimizer=None).fit(X[:40], Y[:40]).predict(X, return_std=True)
    process = GaussianProcess(covariance(name), take(INPUTS, slice(40)), Y[:40], rough=rough)
    np.testing.assert_allclose(process.predict(INPUTS), [mean, spread**2], atol=1e-4 if rough else 1e-7)
    np.testing.assert_array_equal(process.mean(INPUTS), process.predict(INPUTS)[0])


def test_held_out_predictions_are_those_of_a_refit():
    noisy = covariance("matern32", 0.5)
    posterior = GaussianProcess(noisy, take(INPUTS, slice(20)), Y[:20]).posterior
    for row in (0, 7, 19):
        others = np.delete(np.arange(20), row)
        mean, variance = GaussianProcess(noisy, take(INPUTS, others), Y[others]).predict(take(INPUTS, [row]))
        assert posterior.held_out_errors[row] == pytest.approx(Y[row] - mean[0])
        assert posterior.held_out_variances[row] == pytest.approx(variance[0])


def test_copies_of_a_row_with_no_noise_can_be_conditioned_on():
    posterior = Posterior(np.ones((30, 30)), 0.0, np.full(30, 2.0))
    assert posterior.mean(np.ones((1, 30))) == pytest.approx(2)


def hyperprior(kernel):
    prior = Hyperprior()
    relevance = prior.normal(0, 1, 3)
    prior.add_term(LINEAR, "x", relevance, prior.normal(-1, 1))
    prior.add_term(kernel, "x", relevance + prior.normal(0, 0.5), prior.normal(0, 1))
    prior.set_noise(prior.normal(-2, 2), prior.normal(0, 0.3))
    return prior


@pytest.mark.parametrize("kernel", STATIONARY)
def test_the_marginal_likelihood_s_gradient_is_right(kernel):
    prior, data = hyperprior(kernel), (take(INPUTS, slice(25)), Y[:25])
    at = np.random.default_rng(2).normal(0, 0.5, prior.size)
    expected = approx_fprime(at, lambda u: prior.cost(u, *data)[0], 1e-6)
    np.testing.assert_allclose(prior.cost(at, *data)[1], expected, atol=1e-4)


def test_tuning_finds_the_noise_and_the_column_that_matters():
    prior = hyperprior("matern52")
    found = prior.covariance(prior.mode(take(INPUTS, slice(100)), Y[:100], 40))
    assert 0.08 < np.exp(found.noise_coef[0] / 2) < 0.125
    assert found.terms[1].scales[0] > 10 * found.terms[1].scales[1:].max()
