"""Rows that have one target and lack another are ordered for what they lack."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import frugalfit as ff

SIZE = 120
A, B = np.random.default_rng(0).uniform(size=(2, SIZE)).round(3)
U = (2 * A + np.sin(9 * B) / 4).round(3)
V = (3 * B - A + np.cos(7 * A) / 4).round(3)
HAS_V = np.arange(SIZE) < 8


def start(tmp_path, has_u=True, has_v=HAS_V, **options):
    known = {
        name: pl.Series(np.where(has, y, np.nan)).fill_nan(None) for name, has, y in (("u", has_u, U), ("v", has_v, V))
    }
    table = pl.DataFrame({"jar": [f"j{k}" for k in range(SIZE)], "a": A, "b": B, "price": 2.0, **known})
    options = {"model": "linear", **options} | ({} if "cost" in options else {"drop": "price"})
    return ff.Campaign.create(tmp_path / "c.frugal", table, ["u", "v"], id="jar", seed=0, **options)


def places(sheet):
    return [int(jar[1:]) for jar in sheet["jar"]]


def answered(order):
    return order.with_columns(u=pl.Series(U[places(order)]), v=pl.Series(V[places(order)]))


def test_an_order_has_the_known_cells_filled_in_and_comes_back_whole(tmp_path):
    campaign = start(tmp_path, cost="price")
    assert campaign.rows_left == SIZE - 8
    assert f"v is lacking in {SIZE - 8} rows" in campaign.notes[-1]
    order = campaign.ask(10)
    assert min(places(order)) >= 8
    assert order["u"].to_list() == U[places(order)].tolist()
    assert order["v"].is_null().all()
    assert campaign.pending().equals(order)
    status = campaign.status()
    assert (status.labelled, status.pending, status.rows_left, status.spent) == (SIZE - 10, 10, SIZE - 18, 20)
    receipt = campaign.tell(answered(order))
    assert (receipt.labelled, receipt.already_known, receipt.still_pending) == (10, 10, 0)
    assert {name: target.labels for name, target in campaign.status().targets.items()} == {"u": SIZE, "v": 18}
    rest = campaign.ask(SIZE)
    assert sorted(places(order) + places(rest)) == list(range(8, SIZE))
    assert campaign.rows_left == 0


def test_a_cancelled_row_keeps_its_label_costs_nothing_and_is_on_offer_again(tmp_path):
    campaign = start(tmp_path, cost="price")
    campaign.tell(answered(campaign.ask(10).head(4)))
    assert campaign.cancel() == 6
    status = campaign.status()
    assert (status.labelled, status.pending, status.failed, status.rows_left, status.spent) == (
        SIZE,
        0,
        0,
        SIZE - 12,
        8,
    )
    assert campaign.export().sort(pl.col("jar").str.slice(1).cast(int))["u"].to_list() == U.tolist()
    assert len(campaign.ask(SIZE)) == SIZE - 12


def test_a_row_that_was_half_delivered_is_completed_and_paid_for_once(tmp_path):
    campaign = start(tmp_path, has_u=False, has_v=False, cost="price")
    half = answered(campaign.ask(SIZE)).with_columns(v=pl.when(pl.int_range(SIZE) >= 3).then("v"))
    campaign.tell(half)
    campaign.cancel()
    again = campaign.ask(SIZE)
    assert set(again["jar"]) == set(half["jar"][:3])
    assert again["u"].is_not_null().all()
    campaign.cancel()
    assert campaign.status().spent == 2 * SIZE


def test_a_row_whose_missing_target_fails_keeps_the_other_and_is_not_ordered_again(tmp_path):
    campaign = start(tmp_path)
    campaign.fail(campaign.ask(2)["jar"].to_list())
    status = campaign.status()
    assert (status.failed, status.rows_left, status.targets["u"].labels) == (2, SIZE - 10, SIZE)


def test_a_run_hands_on_the_known_label_and_keeps_to_its_budget(tmp_path):
    campaign, seen = start(tmp_path), []

    def measure(row):
        seen.append(row)
        k = int(row["jar"][1:])
        # The first job gives nothing new, the second measures u again, and the rest give only what is lacking.
        return {1: [U[k], None], 2: [U[k] + 1, V[k]]}.get(len(seen), {"v": V[k]})

    result = campaign.run(measure, 20)
    assert (result.labelled, result.failed, result.stop_reason) == (11, 1, "budget spent")
    assert all(row["u"] == U[int(row["jar"][1:])] and "v" not in row for row in seen)
    assert campaign.run(measure, 20, retry_failed=True).labelled == 1
    labels = campaign.export()
    assert labels["u"].to_list() == U[places(labels)].tolist()
    assert labels["v"].count() == 20


def test_a_row_is_not_ordered_for_a_target_that_the_goal_ignores(tmp_path):
    campaign = start(tmp_path, has_u=np.arange(SIZE) < 100, goal="maximize u")
    assert campaign.rows_left == 20
    assert min(places(campaign.ask(5))) >= 100
    campaign.configure(spec="v >= 1")
    assert campaign.rows_left == SIZE - 8 - 5
    campaign.configure(goal="minimize a", spec="u >= 1")
    assert campaign.rows_left == 20 - 5


def test_each_target_is_weighed_by_its_own_design(tmp_path):
    has_u = A < 0.5
    campaign = start(tmp_path, has_u=has_u, has_v=False)
    order = campaign.ask(40)
    campaign.tell(answered(order))
    (tmp_path / "plain").mkdir()
    plain = start(tmp_path / "plain", has_u=False, has_v=False)
    plain.tell(answered(plain.ask(40)))
    weights, expected = campaign.export(weights=True), plain.export(weights=True)
    # For v, the old labels of u make no difference. For u, a label that a row came with stands for that row alone.
    drawn = weights.filter(pl.col("v").is_not_null())
    assert drawn["jar"].equals(expected["jar"])
    assert np.allclose(drawn["v_weight"], expected["v_weight"])
    is_old = has_u[places(weights)]
    assert (weights["u_weight"].filter(is_old) == 1).all()
    assert weights["u_weight"].filter(~is_old).sum() == pytest.approx(np.sum(~has_u))
    model, without = campaign.model(), plain.model()
    assert model.excess_bound()[1] == pytest.approx(without.excess_bound()[1])
    assert not model.regions
    model.save(tmp_path / "model.json")
    pool = pl.DataFrame({"a": A, "b": B})
    assert ff.Model.load(tmp_path / "model.json").mean(pool).high[1] == pytest.approx(without.mean(pool).high[1])


def test_status_forecasts_more_labels_from_the_rows_that_lack_the_target(tmp_path):
    campaign = start(tmp_path)
    campaign.tell(answered(campaign.ask(25)))
    targets = campaign.status(epsilon=0.02).targets
    assert targets["u"].advice.more_labels == 0
    assert 0 < targets["v"].advice.more_labels <= SIZE - 33


def test_a_search_finds_the_best_of_the_rows_that_lack_its_target(tmp_path):
    campaign = start(tmp_path, goal="maximize v", model="flexible")
    campaign.tell(answered(campaign.ask(6)))
    first, second = campaign.ask(3), campaign.ask(3)
    assert V.argmax() in places(first) + places(second) + places(campaign.export().drop_nulls("v"))
    assert places(campaign.best(1)) == [V.argmax()]


def test_a_total_weighs_each_drawn_label_by_its_own_chance(tmp_path):
    has_u = A < 0.5
    campaign = start(tmp_path, has_u=has_u, has_v=False, goal="total")
    campaign.tell(answered(campaign.ask(40)))
    with closing(sqlite3.connect(campaign.path)) as db:
        chances = dict(db.execute("SELECT id, chance FROM rows").fetchall())
    drawn = campaign.export(weights=True).drop_nulls("v")
    expected = np.array([1 / chances[jar] for jar in drawn["jar"]])
    assert np.allclose(drawn["v_weight"], expected)
    assert np.allclose(drawn["u_weight"], np.where(has_u[places(drawn)], 1, expected))
