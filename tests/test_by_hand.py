"""Ordering a row of the user's own choosing."""

import polars as pl
import pytest
from lab import POOL, results

import frugalfit as ff


def test_orders_a_row_of_the_pool_or_adds_one_and_each_stands_only_for_itself(campaign):
    campaign.tell(results(drawn := campaign.ask(30)["mix"]))
    first, second = POOL.filter(~pl.col("mix").is_in(drawn.implode())).head(2).to_dicts()
    assert campaign.ask_like(first["mix"]).drop("y").to_dicts() == [first]
    assert campaign.ask_like(drawn[0], {name: second[name] for name in ("a", "b", "site")})["mix"][0] == second["mix"]
    assert campaign.ask_like(first["mix"], {"a": 0.123456}).drop("y").to_dicts() == [
        first | {"mix": "added-1", "a": 0.123456}
    ]
    campaign.tell({**results([first["mix"], second["mix"]]), "added-1": 1.0})
    weights = campaign.export(weights=True)["weight"]
    assert (weights[-3:].to_list(), weights.sum()) == ([1, 1, 1], pytest.approx(len(POOL) + 1, rel=0.02))


def test_a_new_row_of_a_space_keeps_to_it_and_gets_its_defined_columns(tmp_path):
    space = ff.Space(
        {"a": (0, 100, 0.5), "b": (0, 100, 0.5), "c": (0, 9)}, mixture="a + b = 100", define="price = 2 * a"
    )
    campaign = ff.Campaign.create(
        tmp_path / "c", space, "y", goal="maximize", spec="price <= 150", cost="price", seed=0
    )
    for changes, cause in [
        ({"a": 20.2}, "steps of 0.5"),
        ({"a": 20, "b": 20}, "a . b = 100"),
        ({"a": 80, "b": 20}, "price"),
    ]:
        with pytest.raises(ff.InputError, match=cause):
            campaign.ask_like("1", changes)
    assert campaign.ask_like("1", {"a": 20.5, "b": 79.5, "c": 1.2345}).rows() == [
        ("1001", 20.5, 79.5, 1.2345, 41, None)
    ]
    assert campaign.status().spent == 41


@pytest.mark.parametrize(
    ("options", "changes", "cause"),
    [
        ({}, {}, "pending already"),
        ({}, {"z": 1}, "no setting 'z'"),
        ({}, {"a": "much"}, "'much'"),
        ({}, {"site": "east"}, "no row has the level"),
        ({"goal": "total"}, {"a": 0.5}, "must stay as it is"),
        ({"cost": "price"}, {"a": 0.5}, "'price' is unknown"),
        ({"spec": "a <= 9"}, {"a": 10}, "breaks a spec"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, options, changes, cause):
    campaign = ff.Campaign.create(
        tmp_path / "c", POOL.with_columns(price=pl.int_range(240) + 1), "y", id="mix", **options
    )
    campaign.ask_like("0000")
    with pytest.raises(ff.InputError, match=f"(?i){cause}"):
        campaign.ask_like("0000", changes)
    assert (len(campaign.pending()), campaign.settings.size) == (1, len(POOL))
