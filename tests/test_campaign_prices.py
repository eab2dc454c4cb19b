"""Campaigns whose budgets are money."""

import numpy as np
import polars as pl
import pytest
from lab import POOL, counts, measure, parse, results

import frugalfit as ff

PRICED = POOL.with_columns(
    price=np.random.default_rng(0).integers(1, 90, 240) / 10, plate=pl.Series([f"P{k % 12}" for k in range(240)])
)


@pytest.fixture
def campaign(tmp_path):
    return ff.Campaign.create(tmp_path / "c", PRICED, "y", id="mix", cost="price", group="plate", group_cost=5, seed=1)


def price_of(sheet):
    return sheet["price"].cast(float).sum() + 5 * sheet["plate"].n_unique()


def spent(campaign):
    return ff.campaign.snapshot.take_snapshot(campaign.path).ledger.spent


def test_each_order_spends_its_money_pays_for_its_own_groups_and_is_sorted_by_them(campaign, cli):
    done = cli("ask", campaign.path, "--spend", 120.5)
    first, second = parse(done.out), campaign.ask(spend=80)
    assert 110 < price_of(first) <= 120.5 + 1e-9
    assert 70 < price_of(second) <= 80 + 1e-9
    assert f"ordered for {price_of(first):.10g}" in done.err
    assert first["plate"].is_sorted()
    assert spent(campaign) == pytest.approx(price_of(first) + price_of(second))
    campaign.tell(results(first["mix"]))
    campaign.cancel()
    assert spent(campaign) == pytest.approx(price_of(first))
    assert not {"price", "plate=P1"} & set(campaign.model().coefficients)
    assert len(campaign.ask(7)) == 7


@pytest.mark.parametrize("goal", [{}, {"epsilon": 1e-4}])
def test_a_run_never_exceeds_its_money_and_pays_once_for_each_group(campaign, goal):
    assert campaign.run(measure, 200.5, jobs=3, **goal).stop_reason == "budget spent"
    assert 190 < price_of(campaign.export()) == pytest.approx(spent(campaign))
    assert spent(campaign) <= 200.5 + 1e-9
    assert campaign.run(measure, 200.5).labelled == 0


def test_pending_rows_are_run_only_as_far_as_the_money_goes(campaign):
    campaign.ask(spend=200)
    campaign.run(measure, 60, take_pending=True)
    assert 45 < price_of(campaign.export()) <= 60 + 1e-9


def test_money_that_buys_nothing_orders_nothing(campaign, cli, tmp_path):
    assert "buys nothing" in cli("ask", campaign.path, "--spend", 5).err
    assert "buys nothing" in cli("run", campaign.path, "--budget", 5, "--", "echo", 1).err
    assert "positive amount" in cli("ask", campaign.path, "--spend", "nan").err
    assert counts(campaign) == (0, 0, 0)
    with pytest.raises(ff.InputError, match="no prices"):
        ff.Campaign.create(tmp_path / "plain", POOL, "y", id="mix").ask(spend=100)
    with pytest.raises(ff.InputError, match="0"):
        ff.Campaign.create(tmp_path / "free", POOL.with_columns(price=0), "y", id="mix", cost="price")
    assert not (tmp_path / "free").exists()


def test_a_price_may_also_be_a_category(tmp_path):
    pool, options = POOL.with_columns(price=pl.Series(["1.5", "2", "10"] * 80)), {"cost": "price", "category": "price"}
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix", seed=0, **options)
    assert campaign.ask(spend=40)["price"].cast(float).sum() == spent(campaign) <= 40
    with pytest.raises(ff.InputError, match="both a price and a category"):
        ff.Campaign.create(tmp_path / "d", pool.with_columns(price="$" + pl.col("price")), "y", id="mix", **options)
