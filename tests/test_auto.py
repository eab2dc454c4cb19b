"""The default method: what it promises, and that it saves labels."""

import itertools
import tracemalloc

import numpy as np
import pytest
from helpers import curved_labels, excess, heavy_rows, least_squares

import frugalfit as ff
from frugalfit.gp.regression import GaussianProcess
from frugalfit.models import assisted, surrogate
from frugalfit.sampling import auto

X = heavy_rows(1500, 4)
Y = curved_labels(X)


def median_excess(y, budget, runs=6, rows=X, **options):
    return np.median([excess(ff.learn(rows, y.__getitem__, budget, rng=s, **options), rows, y) for s in range(runs)])


def distort_the_surrogate(monkeypatch, change):
    mean = GaussianProcess.mean
    monkeypatch.setattr(GaussianProcess, "mean", lambda *args, **options: change(mean(*args, **options)))


def test_needs_fewer_labels_than_leveraged_volume_sampling():
    assert 2.5 * median_excess(Y, 50) < median_excess(Y, 50, runs=40, method="leveraged-volume")


@pytest.mark.parametrize(("p", "link"), [(1, "identity"), (3, "identity"), (2, "relu")])
def test_saves_labels_with_other_losses_and_links(p, link):
    y = np.maximum(Y, 0) if link == "relu" else Y

    def loss(budget, method, seed):
        model = ff.learn(X, y.__getitem__, budget, p=p, link=link, method=method, rng=seed)
        return np.sum(np.abs(model.predict(X) - y) ** p)

    least = loss(1500, "uniform", 0)
    ours, theirs = (
        np.median([loss(60, m, s) for s in range(runs)]) - least for m, runs in (("auto", 5), ("lewis", 15))
    )
    assert 1.5 * ours < theirs


@pytest.mark.parametrize("kind", ["noise", "wild label", "shifted core"])
def test_hostile_labels_cost_no_more_than_leveraged_volume_sampling(kind):
    noise, leverage = np.random.default_rng(0).standard_normal(1500), ff.leverage_scores(X)
    y = {
        "noise": noise,
        "wild label": X[:, 0] + noise + 100 * (leverage == leverage.max()),
        "shifted core": X[:, 0] + noise / 3 + 3 * (leverage < np.quantile(leverage, 0.3)),
    }[kind]
    assert median_excess(y, 50) < 1.2 * median_excess(y, 50, runs=40, method="leveraged-volume")


def test_the_guard_contains_a_surrogate_that_is_badly_wrong(monkeypatch):
    distort_the_surrogate(monkeypatch, lambda mean: mean + 5 * Y.std())
    assert median_excess(Y, 60, runs=3) < 0.2
    monkeypatch.setattr(assisted, "_GUARD", np.inf)
    assert median_excess(Y, 60, runs=3) > 10


@pytest.mark.parametrize("greedy_labels", [800, 10], ids=["greedy", "pivotal"])
@pytest.mark.parametrize("budget", [13, 20])
def test_every_category_is_seen_once_the_budget_reaches_the_rank(monkeypatch, greedy_labels, budget):
    monkeypatch.setattr(auto, "GREEDY_LABELS", greedy_labels)
    category = np.r_[np.repeat(np.arange(10), np.arange(1, 11) ** 2), np.full(1115, 10)]
    for seed in range(8):
        sample = ff.select(np.c_[X[:, :2], np.eye(11)[category]], budget, rng=seed)
        assert len(set(sample.indices)) == budget
        assert len(set(category[sample.indices])) == 11


@pytest.mark.parametrize("noise", [0, 1e-7])
def test_exact_labels_give_the_exact_model(noise):
    y = X @ [1, 2, 3, 4] + 5 + noise * np.random.default_rng(0).standard_normal(1500)
    np.testing.assert_allclose(ff.learn(X, y.__getitem__, 12, rng=0).coef, [1, 2, 3, 4], atol=10 * noise + 1e-11)


def test_all_labels_give_the_plain_fit():
    model = ff.learn(X[:80], Y.__getitem__, 1000, rng=0)
    np.testing.assert_allclose(np.r_[model.intercept, model.coef], least_squares(X[:80], Y[:80]))


def test_the_same_labels_give_the_same_model_in_any_units():
    sample = ff.select(X, 40, rng=0)
    plain, moved = (ff.fit(X, sample, labels[sample.indices]).coef for labels in (Y, 1e6 * Y + 1e9))
    np.testing.assert_allclose(moved, 1e6 * plain, rtol=1e-4)


def test_keeps_improving_past_the_limits_of_design_and_surrogate(monkeypatch):
    monkeypatch.setattr(auto, "GREEDY_LABELS", 40)
    monkeypatch.setattr(surrogate, "_PROCESS_LABELS", 40)
    assert median_excess(Y, 400, runs=4) < 5 / 400


def test_fewer_labels_than_features_is_regularised_and_has_no_cliff():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((400, 30)) / np.arange(1, 31) @ np.linalg.qr(rng.standard_normal((30, 30)))[0]
    y = rows @ rng.standard_normal(30) + 0.3 * rng.standard_normal(400)
    found = [median_excess(y, budget, runs=3, rows=rows) for budget in (15, 29, 31, 33, 60)]
    assert all(later < 1.5 * earlier for earlier, later in itertools.pairwise(found))
    assert found[-1] < found[0] / 2
    assert [ff.learn(rows, y.__getitem__, budget, rng=0).regularised for budget in (15, 60)] == [True, False]


def test_a_surrogate_that_drives_the_link_flat_is_overruled(monkeypatch):
    # The link must plainly miss something, or else its own predictions would stand in for the surrogate's.
    y = ff.Link.sigmoid()(3 * X[:, 0]) + 0.1 * np.sin(2 * X[:, 1])
    distort_the_surrogate(monkeypatch, lambda mean: np.full(len(mean), -5.0))
    model = ff.learn(X, y.__getitem__, 60, link="sigmoid", rng=0)
    assert np.mean((model.predict(X) - y) ** 2) < 0.1**2


def test_memory_does_not_grow_with_the_square_of_the_labels(monkeypatch):
    monkeypatch.setattr(surrogate, "_PROCESS_LABELS", 100)
    rows = heavy_rows(8000, 2)
    y = curved_labels(rows)
    tracemalloc.start()
    ff.learn(rows, y.__getitem__, 5000, p=1, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2
