import pickle

import numpy as np
import pytest
from helpers import curved_labels, fit_all, heavy_rows
from scipy import stats
from scipy.optimize import linprog, minimize
from sklearn.linear_model import BayesianRidge

import frugalfit as ff
from frugalfit.losses import NAMED_LINKS, Link, PowerLoss, as_link, norm
from frugalfit.records import from_record, to_record
from frugalfit.solvers import Problem, linear, solve
from frugalfit.solvers.posterior import IndexPosterior, index_posterior

X = heavy_rows(300, 4)
Y = curved_labels(X)
WEIGHTS = np.random.default_rng(2).uniform(0.2, 5, 300)


@pytest.mark.parametrize("labels", [Y, np.round(Y / 3)], ids=["generic", "tied"])
def test_l1_reaches_the_linear_programme_s_optimum(labels):
    rows = np.c_[np.ones(300), np.round(X)]
    found = solve(Problem(rows, labels, WEIGHTS, PowerLoss(1), Link.identity()))
    dual = linprog(-labels, A_eq=rows.T, b_eq=np.zeros(5), bounds=np.c_[-WEIGHTS, WEIGHTS])
    assert found.converged
    assert WEIGHTS @ np.abs(rows @ found.x - labels) == pytest.approx(-dual.fun, rel=1e-8)


@pytest.mark.parametrize("p", [1.01, 1.1, 1.5, 2, 3, 10, 100])
def test_no_general_optimiser_improves_on_the_lp_solution(p):
    found = solve(Problem(X, Y, WEIGHTS, PowerLoss(p), Link.identity()))

    def loss(x):
        return norm(WEIGHTS ** (1 / p) * (X @ x - Y), p)

    assert found.converged
    assert loss(found.x) <= minimize(loss, found.x + 0.01, method="Nelder-Mead", tol=1e-12).fun * (1 + 1e-8)


@pytest.mark.parametrize("p", [1, 1.5, 2, 4])
def test_exact_labels_are_fitted_exactly(p):
    model = fit_all(X, X @ [1, -2, 3, 0] + 7, p=p)
    np.testing.assert_allclose(np.r_[model.intercept, model.coef], [7, 1, -2, 3, 0], atol=1e-9)


def test_an_ill_conditioned_polynomial_keeps_its_digits():
    powers = np.arange(21.0)[:, None] ** np.arange(1, 8)
    model = fit_all(powers, powers.sum(axis=1) + 1)
    np.testing.assert_allclose(np.r_[model.intercept, model.coef], 1, rtol=1e-4)


def test_a_column_that_the_sample_missed_does_not_blow_up():
    rows = np.c_[X, np.arange(300) < 2]
    model = ff.fit(rows, ff.Sample.given(np.arange(10, 60)), Y[10:60] + 1e6)
    assert np.abs(model.predict(rows)[:2] - 1e6 - Y[:2]).max() < 20


@pytest.mark.parametrize("name", [*sorted(set(NAMED_LINKS) - {"auto"}), "sigmoid:0:100", "clip:-2:5"])
class TestEveryLink:
    def test_derivative_and_lipschitz_constant(self, name):
        link, t = as_link(name), np.linspace(-8, 8, 4000)
        numeric = Link(link)
        np.testing.assert_allclose(link.derivative(t), numeric.derivative(t), atol=1e-6)
        assert numeric.lipschitz == pytest.approx(link.lipschitz, rel=1e-3)

    @pytest.mark.parametrize("p", [1, 1.5, 2, 3])
    def test_recovers_a_planted_model(self, name, p):
        truth = np.array([1, -0.5, 0.3, 0])
        model = fit_all(X, as_link(name)(X @ truth + 0.2), link=name, p=p)
        np.testing.assert_allclose(np.r_[model.intercept, model.coef], [0.2, *truth], atol=1e-5)

    def test_survives_json_and_pickle(self, name):
        link = as_link(name)
        for copy in (from_record(to_record(link), Link), pickle.loads(pickle.dumps(link))):
            np.testing.assert_array_equal(copy(X), link(X))


@pytest.mark.parametrize("p", [1, 1.5, 3])
def test_single_index_solver_agrees_with_the_convex_one_on_a_straight_link(p):
    losses = [norm(fit_all(X, Y, p=p, link=link).predict(X) - Y, p) for link in ("identity", Link(lambda t: 2 * t - 1))]
    assert losses[1] == pytest.approx(losses[0], rel=1e-6)


def test_penalty_shrinks_least_squares_by_one_plus_epsilon():
    plain, shrunk = (fit_all(X, Y, penalty=penalty) for penalty in (0, 0.25))
    np.testing.assert_allclose(np.r_[shrunk.intercept, shrunk.coef] * 1.25, np.r_[plain.intercept, plain.coef])


@pytest.mark.parametrize("method", ["one-stage", "two-stage"])
@pytest.mark.parametrize("p", [1.5, 2, 3])
def test_penalised_fit_minimises_the_paper_s_objective(method, p):
    sampler = ff.sampling.TwoStage(first_rate=0.4) if method == "two-stage" else method
    sample = ff.select(X, 60, method=sampler, p=p, intercept=False, rng=0)
    link = Link(lambda t: 7 * np.logaddexp(0, t) + 3, lipschitz=7)
    labels = link(X @ [1, 0, -1, 0.5])[sample.indices] + Y[sample.indices] / 5
    rows, counts = sample.penalty or (np.arange(300), np.ones(300))

    def objective(x):
        misfit = sample.weights @ np.abs(link(X[sample.indices] @ x) - labels) ** p
        return misfit + 0.1 * 7**p * counts @ np.abs(X[rows] @ x) ** p

    found = ff.fit(X, sample, labels, link=link, penalty=0.1).coef
    np.testing.assert_allclose(found, minimize(objective, np.zeros(4), tol=1e-10).x, atol=1e-3)


def test_cross_validation_penalises_only_where_it_helps():
    rows = heavy_rows(2000, 10)
    noise = np.random.default_rng(0).random(2000)
    chance = Link.sigmoid()(rows.sum(axis=1))

    def penalties(y):
        options = {"method": "leveraged-volume", "link": "sigmoid"}
        return [ff.learn(rows, y.__getitem__, 50, rng=seed, **options).penalty for seed in range(5)]

    assert np.median(penalties(1.0 * (noise < chance))) >= 1e-4
    assert max(penalties(chance)) == 0


def test_a_solver_that_stops_short_says_so(monkeypatch):
    solve_l1 = linear.solve_l1
    monkeypatch.setattr(linear, "solve_l1", lambda q, y, tol: solve_l1(q, y, max_iterations=2))
    with pytest.warns(ff.ConvergenceWarning, match="not converged"):
        assert not fit_all(X, Y, p=1).converged


def test_posterior_linearisation_of_relu_has_the_moments_of_a_rectified_normal():
    problem = Problem(np.ones((1, 1)), np.zeros(1), np.ones(1), PowerLoss(), Link.relu())
    found = IndexPosterior(problem, np.array([0.6]), np.array([[4.0]]), dispersion=0.25).linearised(problem.rows)
    # The index is N(0.6, 2^2). By Stein's lemma the slope is the probability that it is positive.
    above, density = stats.norm.cdf(0.3), stats.norm.pdf(0.3)
    mean = 0.6 * above + 2 * density
    variance = (0.6**2 + 4) * above + 0.6 * 2 * density - mean**2
    np.testing.assert_allclose(np.ravel(found), [mean, above, 0.25 + variance - 4 * above**2], rtol=0.1)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_the_posterior_of_a_straight_link_is_that_of_bayesian_ridge_regression(unit):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(400, 4))
    columns -= columns.mean(axis=0)
    labels = columns @ [0.15, -0.1, 0, 0.1] + rng.normal(size=400)
    problem = Problem(np.c_[np.ones(400), columns], unit * labels, np.ones(400), PowerLoss(), Link.identity())
    found, peer = index_posterior(problem, np.zeros(5)), BayesianRidge().fit(columns, labels)
    np.testing.assert_allclose(found.mean[1:] / unit, peer.coef_, atol=0.002)
    np.testing.assert_allclose(np.diag(found.covariance)[1:] / unit**2, np.diag(peer.sigma_), rtol=0.02)
