"""Rows that have one target and lack another are ordered for what they lack."""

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
    known = {name: pl.Series(np.where(has, y, np.nan)).fill_nan(None) for name, has, y in (("u", has_u, U), ("v", has_v, V))}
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
    order = campaign.ask(10)
    assert min(places(order)) >= 8 and order["u"].to_list() == U[places(order)].tolist() and order["v"].is_null().all()
    assert campaign.pending().equals(order)
    status = campaign.status()
    assert (status.labelled, status.pending, status.rows_left, status.spent) == (SIZE - 10, 10, SIZE - 18, 20)
    receipt = campaign.tell(answered(order))
    assert (receipt.labelled, receipt.already_known, receipt.still_pending) == (10, 10, 0)
    assert {name: target.labels for name, target in campaign.status().targets.items()} == {"u": SIZE, "v": 18}
    rest = campaign.ask(SIZE)
    assert sorted(places(order) + places(rest)) == list(range(8, SIZE)) and campaign.rows_left == 0


def test_a_cancelled_row_keeps_its_label_costs_nothing_and_is_on_offer_again(tmp_path):
    campaign = start(tmp_path, cost="price")
    campaign.tell(answered(campaign.ask(10).head(4)))
    assert campaign.cancel() == 6
    status = campaign.status()
    assert (status.labelled, status.pending, status.failed, status.rows_left, status.spent) == (SIZE, 0, 0, SIZE - 12, 8)
    assert campaign.export().sort(pl.col("jar").str.slice(1).cast(int))["u"].to_list() == U.tolist()
    assert len(campaign.ask(SIZE)) == SIZE - 12


def test_a_row_that_was_half_delivered_is_completed_and_paid_for_once(tmp_path):
    campaign = start(tmp_path, has_u=False, has_v=False, cost="price")
    half = answered(campaign.ask(SIZE)).with_columns(v=pl.when(pl.int_range(SIZE) >= 3).then("v"))
    campaign.tell(half)
    campaign.cancel()
    again = campaign.ask(SIZE)
    assert set(again["jar"]) == set(half["jar"][:3]) and again["u"].is_not_null().all()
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
    assert labels["u"].to_list() == U[places(labels)].tolist() and labels["v"].count() == 20


def test_a_row_is_not_ordered_for_a_target_that_the_goal_ignores(tmp_path):
    campaign = start(tmp_path, has_u=np.arange(SIZE) < 100, goal="maximize u")
    assert campaign.rows_left == 20 and min(places(campaign.ask(5))) >= 100
    campaign.configure(spec="v >= 1")
    assert campaign.rows_left == SIZE - 8 - 5
