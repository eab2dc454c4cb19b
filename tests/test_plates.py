"""Orders whose rows share a setting."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import frugalfit as ff

TEMPERATURES = (90, 105, 120)


def screen():
    rows = product(TEMPERATURES, ("DMAc", "xylene"), np.linspace(0, 1, 8), np.linspace(0, 1, 4))
    return pl.DataFrame(list(rows), schema=["temperature", "solvent", "a", "b"], orient="row")


def measure(order):
    temperature, a, b = pl.col("temperature"), pl.col("a"), pl.col("b")
    return order.with_columns(
        y=temperature / 3 + 5 * a - 3 * (b - 0.5) ** 2 + (997 * a + 331 * b + temperature).sin() / 2
    )


def start(tmp_path, pool=None, **options):
    return ff.Campaign.create(tmp_path / "c.frugal", screen() if pool is None else pool, "y", seed=1, **options)


@pytest.mark.parametrize(
    ("options", "best"), [({"goal": "maximize"}, 120), ({"goal": "minimize"}, 90), ({"spec": "y >= 37"}, 105)]
)
def test_a_plate_is_full_and_at_the_setting_that_serves_the_goal(tmp_path, options, best):
    campaign = start(tmp_path, **options)
    campaign.tell(measure(campaign.ask(15)))
    assert campaign.ask(12, same="Temperature")["temperature"].to_list() == [best] * 12


def test_a_setting_that_cannot_fill_the_plate_is_passed_over(tmp_path):
    campaign = start(tmp_path, screen().filter((pl.col("temperature") < 120) | (pl.col("a") == 1)), goal="maximize")
    campaign.tell(measure(campaign.ask(15)))
    assert campaign.ask(12, same="temperature")["temperature"].to_list() == [105] * 12


@pytest.mark.parametrize("goal", ["predict", "total"])
def test_plates_stand_for_their_own_settings_and_limits_wait_for_all_of_them(tmp_path, goal):
    campaign = start(tmp_path, goal=goal)
    for count in (16, 8):
        campaign.tell(measure(campaign.ask(count, same="temperature")))
        assert campaign.total()[0].total.high == np.inf
    campaign.tell(measure(campaign.ask(12, same="temperature")))
    weights = campaign.export(weights=True).group_by("temperature").agg(pl.col("weight").sum())
    assert weights["weight"].to_list() == pytest.approx([64] * 3, rel=0.05)
    total = campaign.total()[0].total
    assert total.low <= measure(screen())["y"].sum() <= total.high < np.inf


def test_a_small_plate_that_is_taken_whole_stands_only_for_itself(tmp_path):
    campaign = start(tmp_path, screen().filter((pl.col("temperature") < 120) | (pl.col("a") == 1)), goal="total")
    for temperature in TEMPERATURES:
        campaign.tell(measure(campaign.ask(10, at={"temperature": temperature})))
    weights = campaign.export(weights=True).group_by("temperature").agg(pl.col("weight").sum()).sort("temperature")
    assert weights["weight"].to_list() == pytest.approx([64, 64, 8])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": {"temperature": 300}}, "No row has temperature = 300. The pool has 90, 105 and 120"),
        ({"at": "temperature=hot"}, "No row has temperature = hot"),
        ({"at": "temperature"}, "not a column with a value"),
        ({"at": ["a=0", "a=1"]}, "two values"),
        ({"at": ["temperature=120", "solvent=xylene"]}, "together"),
        ({"same": "pressure"}, "no column 'pressure'"),
    ],
)
def test_an_impossible_plate_is_refused_and_changes_nothing(tmp_path, options, message):
    campaign = start(tmp_path, screen().filter((pl.col("temperature") < 120) | (pl.col("solvent") == "DMAc")))
    with pytest.raises(ff.InputError, match=message):
        campaign.ask(5, **options)
    assert campaign.pending().is_empty()


@pytest.mark.parametrize("goal", ["maximize", "predict"])
def test_plates_within_ranges(tmp_path, goal):
    factors = {"temperature": (90, 120), "a": (0, 1, 0.01), "b": (0, 1, 0.01), "c": (0, 1, 0.01)}
    campaign = start(tmp_path, ff.Space(factors, mixture="a + b + c = 1", size=200), goal=goal)
    orders = []
    for options in ({"at": {"temperature": 97.25}}, {"same": "temperature"}, {"same": "temperature", "at": "c=0.2"}):
        campaign.tell(measure(order := campaign.ask(8, **options)))
        assert len(order) == 8
        assert order["temperature"].n_unique() == 1
        assert (order["a"] + order["b"] + order["c"]).to_list() == pytest.approx([1] * 8)
        orders.append(order)
    assert (orders[0]["temperature"][0], set(orders[2]["c"])) == (97.25, {0.2})
    assert campaign.settings.size <= 200 + 24
    with pytest.raises(ff.InputError, match="temperature = 300"):
        campaign.ask(8, at={"temperature": 300})


@pytest.mark.parametrize("goal", ["maximize", "total", "predict"])
@pytest.mark.parametrize(
    ("size", "opening", "spend"), [(32, 1000, 1012), (32, 1000, 2005), (4, 1000, 3012), (32, 1, 13)]
)
def test_with_group_prices_an_order_is_full_if_the_money_allows(tmp_path, goal, size, opening, spend):
    pool = screen().with_columns(site=pl.int_range(pl.len()) // size)
    campaign = start(tmp_path, pool, goal=goal, group="site", group_cost=opening)
    campaign.tell(measure(first := campaign.ask(12, spend=spend)))
    for order in (first, campaign.ask(12, spend=spend)):
        assert len(order) == 12
        assert order["site"].n_unique() * opening + 12 <= spend
