"""A link that is right, and one that is learned."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import curve_fit
from scipy.special import expit

import frugalfit as ff
from frugalfit.sampling.design import Choice

RNG = np.random.default_rng(0)
X = RNG.standard_normal((1500, 5)) * [1, 2, 1, 30, 1] + 3
INDEX = (X - 3) @ [1.2, -0.5, 0.8, 0.03, 0]
NOISE = RNG.standard_normal(1500)
Y = expit(INDEX) + 0.04 * NOISE


def miss(model, clean=None, rows=X):
    return np.sqrt(np.mean((model.predict(rows) - (expit(INDEX) if clean is None else clean)) ** 2))


@pytest.mark.parametrize("link", ["sigmoid", ff.Link(expit)])
def test_rows_for_a_right_link_avoid_saturation_and_beat_random_ones(link):
    models = [ff.learn(X, Y.__getitem__, 40, link=link, rng=seed) for seed in range(4)]
    steered = np.concatenate([m.sample.indices[m.sample.design.rows(Choice.ADAPTIVE)] for m in models])
    assert np.abs(INDEX[steered]).mean() < 0.7 * np.abs(INDEX).mean()
    random = [ff.learn(X, Y.__getitem__, 40, link=link, method="uniform", rng=seed) for seed in range(4)]
    assert np.mean([miss(m) for m in models]) < 0.8 * np.mean([miss(m) for m in random])


def test_a_wrong_link_steers_nothing():
    y = expit(INDEX) * np.cos(X[:, 0] - 3) ** 2
    assert ff.learn(X, y.__getitem__, 100, link="sigmoid", rng=0).sample.design.non_adaptive.all()


def test_a_spline_is_the_integral_of_its_slopes():
    knots, slopes = [-1, 0, 2], [0.5, 3, 1]
    t = np.array([-4, -1, -0.3, 1.1, 2, 7])
    expected = [5 + quad(np.interp, -1, end, args=(knots, slopes), points=knots)[0] for end in t]
    np.testing.assert_allclose(ff.Link.spline(knots, slopes, 5)(t), expected)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_a_learned_link_rises_through_the_labels_and_is_saved(p, tmp_path):
    model = ff.learn(X, Y.__getitem__, 70, link="auto", p=p, rng=0)
    index = X @ model.coef + model.intercept
    assert miss(model) < 0.03
    np.testing.assert_allclose([index.mean(), index.std()], [0, 1], atol=1e-6)
    assert np.all(np.diff(model.link(np.linspace(-50, 50, 999))) >= 0)
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(ff.Model.load(tmp_path / "model.json").predict(X), model.link(index))


@pytest.mark.parametrize("budget", [1, 5, 60])
def test_a_learned_link_is_straight_unless_the_labels_ask_for_more(budget):
    link = ff.learn(X, (INDEX + NOISE).__getitem__, budget, link="auto", rng=0).link
    assert np.ptp(link.derivative(np.linspace(-3, 3, 20))) < 1e-9


def test_a_learned_link_goes_with_no_other_loss():
    with pytest.raises(ff.InputError, match="own link"):
        ff.learn(X, pytest.fail, 40, link="auto", loss="poisson")


def test_a_wide_pool_learns_a_link():
    rng = np.random.default_rng(1)
    rows = X / X.std(axis=0) @ rng.standard_normal((5, 200)) + 0.2 * rng.standard_normal((1500, 200))
    straight, bent = (ff.learn(rows, Y.__getitem__, 80, link=link, rng=0) for link in ("identity", "auto"))
    assert miss(bent, rows=rows) < 0.6 * miss(straight, rows=rows)
    assert (rows @ bent.coef).std() == pytest.approx(1)


def test_the_estimator_learns_a_link():
    estimator = ff.SingleIndexRegressor(link="auto").fit(X, Y)
    assert miss(estimator) < 0.01
    np.testing.assert_allclose(estimator.link_(X @ estimator.coef_ + estimator.intercept_), estimator.predict(X))


def test_the_flexible_model_finds_an_index():
    assert miss(ff.learn(X, Y.__getitem__, 60, model="flexible", rng=0)) < 0.03


def test_adaptive_rows_land_on_the_sloping_part_of_a_clipped_link():
    # On heavy-tailed rows, those whose index is least known nearly always turn out to lie on a flat part.
    rows = np.random.default_rng(1).standard_t(3, (1500, 8))
    index = rows @ np.linspace(-0.7, 0.7, 8)
    y = np.clip(index, 0, 1) + 0.06 * NOISE
    samples = [ff.learn(rows, y.__getitem__, 54, link="clip", rng=seed).sample for seed in range(3)]
    adaptive = index[np.concatenate([each.indices[each.design.rows(Choice.ADAPTIVE)] for each in samples])]
    assert np.mean((adaptive > 0) & (adaptive < 1)) > 0.5 > 2 * np.mean((index > 0) & (index < 1))


def test_a_small_budget_gets_rounds_and_keeps_its_bound():
    model = ff.learn(X, Y.__getitem__, 30, link="sigmoid", rng=0)
    assert model.sample.design.rows(Choice.ADAPTIVE).any()
    assert np.isfinite(model.excess_bound())


def test_a_right_link_is_fitted_nearly_as_well_as_by_least_squares_started_at_the_truth():
    rng = np.random.default_rng(11)
    pool, slopes = rng.normal(size=(1000, 10)), rng.normal(size=10) * 0.6
    clean = expit(pool @ slopes)
    y, ours, plain = clean + 0.05 * rng.normal(size=1000), [], []
    for seed in range(6):
        model = ff.learn(pool, y.__getitem__, 55, link="sigmoid", rng=seed)
        rows = model.sample.indices
        found, _ = curve_fit(lambda x, b, *w: expit(b + x @ w), pool[rows], y[rows], [0, *slopes])
        ours.append(np.mean((model.predict(pool) - clean) ** 2))
        plain.append(np.mean((expit(found[0] + pool @ found[1:]) - clean) ** 2))
    assert np.mean(ours) < 1.5 * np.mean(plain)
