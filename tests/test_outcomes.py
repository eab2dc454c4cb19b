"""Yes-or-no labels and counts."""

from dataclasses import dataclass

import numpy as np
import pytest
from helpers import fit_all
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import frugalfit as ff
from frugalfit.losses import NAMED_LOSSES, Loss, PowerLoss

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 3))
INDEX = X @ [1, -0.5, 0] + 0.4 * np.sin(2 * X[:, 0])
LABELS = {
    "logistic": 1.0 * (RNG.random(1500) < expit(INDEX - 0.5)),
    "poisson": 1.0 * RNG.poisson(np.exp(INDEX / 2 + 1)),
}


def deviance(model, loss):
    means = model.predict(X)
    return NAMED_LOSSES[loss].value(LABELS[loss] - means, means).sum()


@pytest.mark.parametrize(
    "loss", [*NAMED_LOSSES.values(), PowerLoss(1.5, 2, 0.1), PowerLoss(2, 2), PowerLoss(3, 2)], ids=repr
)
def test_gradient_and_curvature_are_the_value_s(loss):
    labels, means, step = np.array([0.0, 1, 1]), np.array([0.3, 0.2, 0.9]), 1e-5

    def slope(function, y):
        return (
            (function(y - means + step, means - step) - function(y - means - step, means + step))
            / (2 * step)
            * loss.unit
        )

    np.testing.assert_allclose(loss.gradient(labels - means, means), slope(loss.value, labels), rtol=1e-6)
    # A deviance's curvature is the expected one, which it takes where the label is the mean.
    y = labels if isinstance(loss, PowerLoss) else means
    np.testing.assert_allclose(loss.curvature(y - means, means), slope(loss.gradient, y), rtol=1e-5)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [("logistic", LogisticRegression(C=1e12, tol=1e-10)), ("poisson", PoissonRegressor(alpha=0, tol=1e-10))],
)
def test_all_labels_give_maximum_likelihood(loss, peer):
    model = fit_all(X, LABELS[loss], loss=loss)
    np.testing.assert_allclose(model.coef, peer.fit(X, LABELS[loss]).coef_.ravel(), atol=1e-5)
    assert model.excess_bound() == 0


@pytest.mark.parametrize("method", ["auto", "pivotal"])
@pytest.mark.parametrize("loss", LABELS)
def test_the_bound_on_the_excess_deviance_covers_and_is_not_loose(loss, method):
    best = fit_all(X, LABELS[loss], loss=loss)
    models = [ff.learn(X, LABELS[loss].__getitem__, 80, loss=loss, method=method, rng=seed) for seed in range(15)]
    truth = np.array([deviance(model, loss) for model in models]) / deviance(best, loss) - 1
    bounds, limits = (
        np.array([m.excess_bound() for m in models]),
        np.array([m.intervals(finite_pool=True) for m in models]),
    )
    assert np.mean(truth <= bounds) >= 0.8
    assert np.median(bounds) < 3.5 * np.quantile(truth, 0.9) < 1
    assert np.mean((limits[..., 0] <= best.coef) & (best.coef <= limits[..., 1])) >= 0.8


@pytest.mark.parametrize("loss", LABELS)
def test_it_stops_at_epsilon_and_saves_its_loss(loss, tmp_path):
    model = ff.learn(X, LABELS[loss].__getitem__, epsilon=0.15, loss=loss, rng=0)
    assert model.stop_reason == "epsilon reached"
    model.save(tmp_path / "m.json")
    loaded = ff.Model.load(tmp_path / "m.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_allclose(ff.fit(X, loaded.sample, loaded.labels).coef, model.coef)


@pytest.mark.parametrize("method", ["auto", "uniform"])
def test_separable_labels_give_a_finite_fit(method):
    y = 1.0 * (X[:, 0] > 0.3)
    model = ff.learn(X, y.__getitem__, 60, loss="logistic", method=method, rng=0)
    assert np.abs(model.coef).max() < 50
    assert np.mean((model.predict(X) > 0.5) == y) > 0.93
    assert np.isfinite(fit_all(X, y, loss="logistic").coef).all()


@pytest.mark.parametrize("model", ["linear", "flexible"])
@pytest.mark.parametrize("loss", LABELS)
def test_no_event_seen_is_not_no_event(loss, model):
    found = ff.learn(X, lambda rows: 0.0 * rows, 60, loss=loss, model=model, rng=0)
    np.testing.assert_allclose(found.predict(X), 0.5 / 61, rtol=0.05)
    assert found.excess_bound() == np.inf
    assert found.mean(X).low == 0
    assert 0.03 < found.mean(X).high < 0.06


@pytest.mark.parametrize(("loss", "label"), [("logistic", 7), ("poisson", -1)])
def test_a_label_that_the_loss_cannot_take_is_named_and_kept(loss, label):
    with pytest.raises(ff.InputError, match=f"is {label} for row .* takes") as caught:
        ff.learn(X, lambda rows: np.r_[label, np.ones(len(rows) - 1)], 20, loss=loss, rng=0)
    assert caught.value.labels.tolist() == [label] + [1] * 19
    with pytest.raises(ff.InputError, match="takes"):
        ff.fit(X, caught.value.sample, caught.value.labels)


@pytest.mark.parametrize(
    ("options", "message"), [({"p": 1}, "with p"), ({"link": "relu"}, "own link"), ({"loss": "hinge"}, "Unknown loss")]
)
def test_a_loss_that_is_in_doubt_is_refused_before_any_label(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(X, pytest.fail, 20, **{"loss": "logistic"} | options)


def test_a_handful_of_events_gives_no_bound():
    sample = ff.select(X, 80, method="uniform", rng=0)
    few, enough = (ff.fit(X, sample, np.arange(80) < events, loss="logistic") for events in (8, 14))
    assert (few.bound_reason, enough.bound_reason) == ("too few labels", None)


def test_the_estimator_takes_a_loss():
    chances = ff.ActiveRegressor(60, loss="logistic", random_state=0).fit(X, LABELS["logistic"]).predict(5 * X)
    assert 0 <= chances.min() < 0.01 < 0.99 < chances.max() <= 1


def test_a_new_loss_needs_only_its_three_functions(monkeypatch):
    @dataclass(frozen=True)
    class LogCosh(Loss):
        name = "log-cosh"
        elicits_mean = False

        def value(self, residuals, means):
            return np.logaddexp(residuals, -residuals) - np.log(2)

        def gradient(self, residuals, means):
            return np.tanh(residuals)

        def curvature(self, residuals, means):
            return 1 - np.tanh(residuals) ** 2

    monkeypatch.setitem(NAMED_LOSSES, "log-cosh", LogCosh())
    y = INDEX + np.random.default_rng(1).standard_t(2, 1500)
    best = minimize(lambda x: LogCosh().value(y - x[0] - X @ x[1:], None).sum(), np.zeros(4))
    np.testing.assert_allclose(fit_all(X, y, loss="log-cosh").coef, best.x[1:], atol=1e-4)
    model = ff.learn(X, y.__getitem__, 100, loss="log-cosh", rng=0)
    assert LogCosh().value(y - model.predict(X), None).sum() / best.fun - 1 <= model.excess_bound() < 0.2


@pytest.mark.parametrize(("steepness", "is_adaptive"), [(0.8, False), (8, True)])
def test_the_model_picks_rows_only_if_outcomes_are_sharply_divided(steepness, is_adaptive):
    y = 1.0 * (np.random.default_rng(1).random(1500) < expit(steepness * X[:, 0]))
    for seed in range(2):
        design = ff.learn(X, y.__getitem__, 100, loss="logistic", rng=seed).sample.design
        assert design.non_adaptive.all() != is_adaptive
