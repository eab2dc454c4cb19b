"""Budgets in money."""

import numpy as np
import pytest
from helpers import curved_labels, excess, heavy_rows
from hypothesis import given, settings
from hypothesis import strategies as st

import frugalfit as ff

RNG = np.random.default_rng(0)
X = heavy_rows(1200, 3)
Y = curved_labels(X, noise=0.7)
COST, SITES = np.exp(RNG.normal(size=1200)), RNG.integers(40, size=1200)


def price_of(rows, cost=1.0, groups=SITES, group_cost=0):
    return np.broadcast_to(cost, len(groups))[rows].sum() + group_cost * len(set(groups[rows]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(6, 400), st.sampled_from([0, 0.5, 5]), st.sampled_from([0, 0.3]), st.integers(0, 99))
def test_the_money_is_never_exceeded_and_no_other_row_could_be_afforded(money, opening, free_share, seed):
    rng = np.random.default_rng(seed)
    prices = {"cost": COST[:150] * (rng.random(150) > free_share), "groups": SITES[:150], "group_cost": opening}
    rows = ff.select(X[:150], money, exclude=[0, 1], rng=seed, **prices).indices
    assert len(set(rows) - {0, 1}) == len(rows)
    assert price_of(rows, **prices) <= money * (1 + 1e-9)
    assert all(price_of(np.r_[rows, other], **prices) > money for other in np.setdiff1d(np.arange(2, 150), rows))


@pytest.mark.parametrize("prices", [{"cost": COST}, {"groups": SITES, "group_cost": 10}], ids=["rows", "groups"])
def test_the_same_money_buys_a_better_model_whose_bound_holds(prices):
    money, blind, priced, held = 50 if "cost" in prices else 130, [], [], []
    for seed in range(8):
        order = ff.select(X, 60, rng=seed).indices
        count = max(k for k in range(60) if price_of(order[:k], **prices) <= money)
        blind.append(excess(ff.learn(X, Y.__getitem__, count, rng=seed), X, Y))
        model = ff.learn(X, Y.__getitem__, money, rng=seed, **prices)
        priced.append(excess(model, X, Y))
        held.append(priced[-1] <= model.excess_bound() < np.inf)
    assert np.mean(blind) > 1.5 * np.mean(priced)
    assert np.mean(held) >= 0.85


def test_it_buys_enough_dear_rows_to_see_that_they_differ():
    dear = np.random.default_rng(1).random(1200) < 0.6
    y = Y + 3 * X[:, 0] * dear
    models = [ff.learn(X, y.__getitem__, 200, cost=np.where(dear, 8.0, 1.0), rng=seed) for seed in range(5)]
    assert np.median([excess(model, X, y) for model in models]) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_one_of_the_most_expensive_rows_is_bought_if_it_takes_little_of_the_money(seed):
    cost = np.where(np.arange(1200) % 50, 1.0, 7.0)
    much, little = (cost[ff.select(X, money, cost=cost, rng=seed).indices] for money in (80, 20))
    assert (much.max(), little.max()) == (7, 1)


def test_a_shared_effect_widens_the_bound_and_the_total():
    y = Y + 3 * np.random.default_rng(1).normal(size=40)[SITES]
    models = [ff.learn(X, y.__getitem__, 160, groups=SITES, group_cost=10, rng=seed) for seed in range(12)]
    assert np.mean([excess(model, X, y) <= model.excess_bound() for model in models]) >= 0.8
    means = [model.mean(X) for model in models]
    assert np.mean([mean.low <= y.mean() <= mean.high for mean in means]) >= 0.8
    as_if_independent = 2 * 1.645 * 3 / np.sqrt(len(models[0].sample))
    assert np.median([mean.high - mean.low for mean in means]) > 1.4 * as_if_independent


def test_a_group_is_paid_once_in_a_whole_learn_and_again_in_the_next_order(tmp_path):
    model = ff.learn(X, Y.__getitem__, 150, epsilon=0.001, groups=SITES, group_cost=10, rng=0)
    assert len(model.sample.design.batches) > 2
    assert (model.stop_reason, price_of(model.sample.indices, group_cost=10)) == ("budget spent", 150)
    model.sample.save(tmp_path / "s.json")
    later = ff.select(X, 40, after=ff.Sample.load(tmp_path / "s.json"), rng=0)
    assert price_of(later.new, group_cost=10) == 40


@pytest.mark.parametrize(("shape", "money"), [((6000, 3), 1500), ((400, 100), 30)], ids=["many labels", "wide"])
@pytest.mark.parametrize("opening", [0, 4])
def test_the_other_designs_keep_to_the_money_and_favour_cheap_rows(shape, money, opening):
    rng = np.random.default_rng(0)
    prices = {
        "cost": np.exp(rng.normal(size=shape[0])),
        "groups": rng.integers(shape[0] // 20, size=shape[0]),
        "group_cost": opening,
    }
    sample = ff.select(rng.normal(size=shape), money, rng=0, **prices)
    assert 0.97 * money < price_of(sample.indices, **prices) <= money
    assert prices["cost"][sample.indices].mean() < 0.85 * prices["cost"].mean()
    assert sample.weights.sum() == pytest.approx(shape[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": np.r_[np.nan, COST[1:]]}, "nan for row 0"),
        ({"cost": -COST}, "from 0 up"),
        ({"cost": np.r_[COST[1:], np.inf]}, "inf for row 1199"),
        ({"cost": 0 * COST}, "Every price is 0"),
        ({"cost": COST[:5]}, "1200 rows"),
        ({"cost": COST + 100}, "buys nothing"),
        ({"cost": COST, "method": "pivotal"}, "cannot take prices"),
        ({"group_cost": 5}, "needs groups"),
        ({"groups": SITES, "group_cost": -1}, "group_cost"),
        ({"groups": [None, *SITES[1:]]}, "missing for row 0"),
    ],
)
def test_bad_prices_are_refused_before_any_label(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.learn(X, pytest.fail, 50, **options)


def test_a_later_batch_keeps_each_price_that_it_does_not_give_anew():
    X, sites = np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) // 10
    first = ff.select(X, 60, cost=np.full(120, 2.0), groups=sites, group_cost=5, rng=0)
    dearer = ff.select(X, 60, after=first, cost=np.full(120, 3.0), rng=0).prices
    assert dearer.of_order(np.array([0, 1, 10])) == 3 * 3 + 2 * 5
    farther = ff.select(X, 60, after=first, group_cost=8, rng=0).prices
    assert farther.of_order(np.array([0, 1, 10])) == 3 * 2 + 2 * 8
