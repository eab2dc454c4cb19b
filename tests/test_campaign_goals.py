"""Campaigns whose labels are for a search, a spec or a total."""

import json
import re

import numpy as np
import polars as pl
import pytest
from lab import POOL, TRUTH, measure, parse, results

import frugalfit as ff

Y = np.array(list(TRUTH.values()))
PRICED = POOL.with_columns(price=pl.Series(np.arange(240.0) % 17 + 1))
LIMIT = round(float(np.quantile(Y, 0.7)), 2)


def start(tmp_path, pool=POOL, **options):
    return ff.Campaign.create(tmp_path / "c.frugal", pool, "y", id="mix", seed=0, **options)


def label(campaign, *orders):
    for size in orders:
        campaign.tell(results(campaign.ask(size)["mix"]))
    return campaign


def test_a_search_finds_the_best_row_and_leads_with_it(tmp_path, cli):
    campaign = start(tmp_path, goal="minimize")
    campaign.run(measure, 40)
    best = campaign.best(5)
    assert best.columns == ["mix", "a", "b", "site", "y", "y_low", "y_high", "y_measured"]
    assert TRUTH[best["mix"][0]] <= np.sort(Y)[2]
    assert cli("status", campaign.path).out.startswith(f"The best row so far is ID {best['mix'][0]}")
    assert campaign.status().to_record()["best"]["value"] == pytest.approx(best["y"][0])
    assert len(repr(campaign.status())) < 400


def line_campaign(tmp_path, goal, readings):
    """Make a campaign on the doses 0 to 40, and tell it the readings at some of them."""
    pool = pl.DataFrame({"mix": [f"d{k}" for k in range(41)], "dose": range(41)})
    campaign = start(tmp_path, pool, goal=goal, model="linear")
    campaign.tell({f"d{dose}": reading for dose, reading in readings.items()}, old=True)
    return campaign


def test_a_best_row_that_is_only_predicted_stands_beside_the_best_reading(tmp_path):
    campaign = line_campaign(tmp_path, "maximize", {dose: 2 * dose + dose % 2 / 4 for dose in range(0, 36, 3)})
    answer = campaign.status().answer
    assert (answer.details["best"]["id"], answer.details["best"]["measured"]) == ("d40", None)
    assert answer.details["best_measured"] == {"id": "d33", "value": 66.25}
    ff.report.write_report(campaign, tmp_path / "report.html")
    (headline,) = re.findall('class="headline">(.*?)<', (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert re.search("ID d40: .* not been measured yet.* ID d33, whose y is 66.25.$", headline)

    campaign.bar(["d33"])
    assert campaign.status().answer.details["best_measured"] == {"id": "d30", "value": 60}
    campaign.tell({"d40": 80}, old=True)
    assert campaign.status().answer.details["best_measured"] == {"id": "d40", "value": 80}
    assert "best result that was measured" not in " ".join(campaign.status().answer.sentences)


def test_a_match_within_ranges_comes_near_and_tells_its_progress_in_the_targets_units(tmp_path):
    space = ff.Space({"a": (0, 10), "b": (0, 10)})
    campaign, nearest = ff.Campaign.create(tmp_path / "c.frugal", space, "y", goal="match y=75", seed=0), []
    for _ in range(3):
        campaign.tell(campaign.ask(8).with_columns(y=pl.col("a") ** 2 + 3 * pl.col("b")))
        nearest.append(f"{min(campaign.export()['y'], key=lambda y: abs(float(y) - 75)):.4g}")
    best = campaign.best(1).row(0, named=True)
    assert best["a"] ** 2 + 3 * best["b"] == pytest.approx(75, abs=0.1)
    progress = f"After each order, the y nearest to 75 among the measured rows was: {', '.join(nearest)}."
    assert progress in campaign.status().answer.sentences


def test_rows_on_order_are_not_ordered_again_and_keep_their_rank(tmp_path):
    campaign = label(start(tmp_path, goal="maximize"), 12)
    before = campaign.best(30)["mix"]
    assert not set(campaign.ask(5)["mix"]) & set(campaign.ask(5)["mix"])
    assert campaign.best(30)["mix"].equals(before)


def test_a_spec_may_go_by_a_column_that_is_no_feature(tmp_path):
    campaign = start(tmp_path, PRICED, goal="maximize", spec="Price <= 4", drop=["price"])
    assert "price" not in campaign.settings.kinds
    assert campaign.ask(20)["price"].cast(float).max() <= 4


def test_the_cheapest_row_that_passes_may_go_by_a_column_that_is_no_feature(tmp_path, cli):
    campaign = label(start(tmp_path, PRICED, goal="minimize Price", spec=f"y >= {LIMIT}", drop=["price"]), 15, 10, 10)
    best = campaign.best(1).row(0, named=True)
    assert "price" not in campaign.settings.kinds
    assert float(best["price"]) <= 2
    assert best["chance"] >= 0.9
    assert TRUTH[best["mix"]] >= LIMIT
    campaign.export_model("model.json")
    POOL.write_csv("new.csv")
    chances = parse(cli("predict", "model.json", "new.csv").out)["chance"].cast(float).to_numpy()
    np.testing.assert_allclose(chances, campaign.predict()["chance"], atol=1e-9)
    assert np.mean((chances > 0.5) == (Y >= LIMIT)) > 0.85
    with pytest.raises(ff.InputError, match="price"):
        campaign.add(POOL[:1].with_columns(mix=pl.lit("new")))


def test_the_goal_can_change_and_keeps_every_label(tmp_path, caplog):
    campaign = label(start(tmp_path), 30)
    with pytest.raises(ff.InputError, match="goal='maximize y'"):
        campaign.best()
    campaign.configure(spec="y >= 1e6")
    assert campaign.status().to_record()["spec"] == {"pass": 0, "fail": 240, "doubt": 0}
    campaign.configure(goal="maximize")
    campaign.best()
    assert "No row is likely to meet the spec" in caplog.text
    campaign.configure(spec=[])
    assert (campaign.settings.goal, campaign.settings.specs) == ("maximize", [])
    label(campaign, 10).configure(goal="total")
    found = label(campaign, 30).status().to_record()
    assert found["labelled"] == 70
    assert found["total"]["value"] == pytest.approx(Y.sum(), rel=0.05)
    # Limits of 90% are meant to miss on some seeds.
    total = campaign.total(confidence=0.99)[0].total
    assert total.low < Y.sum() < total.high


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "maximize z"}, "no target or column 'z'"),
        ({"goal": "best"}, "`goal` is predict"),
        ({"goal": "spec"}, "needs limits"),
        ({"goal": "maximize a"}, "Add a `spec`"),
        ({"goal": "minimize site", "spec": "y > 0"}, "is not a number"),
        ({"goal": "total", "spec": "y > 0"}, "`spec` is for"),
        ({"goal": "maximize", "book": "a"}, "`book` is for"),
        ({"spec": ["y >= 5", "y <= 4"]}, "at least 5 and at most 4"),
        ({"spec": "y"}, "cannot be read as a limit"),
        ({"spec": "y => 3"}, "cannot be read as a limit"),
        ({"spec": "z < 3"}, "not a target or a column"),
        ({"range": "5:1"}, "is empty"),
    ],
)
def test_a_goal_that_cannot_be_makes_no_campaign(tmp_path, options, message):
    with pytest.raises(ff.InputError, match=message):
        start(tmp_path, **options)
    assert not (tmp_path / "c.frugal").exists()


def test_a_run_stops_at_its_margin(tmp_path):
    campaign = start(tmp_path, goal="total")
    margin = float(Y.std()) / 10
    assert campaign.run(measure, 230, margin=f"mean:{margin}").stop_reason == "margin reached"
    (found,) = campaign.total(quantile=0.5)
    assert found.mean.high - found.mean.value <= margin
    assert found.quantiles[0.5].low <= np.median(Y) <= found.quantiles[0.5].high
    assert campaign.status(margin=240 * margin).more_labels == 0 < campaign.status(margin=24 * margin).more_labels


def test_an_audit_gives_the_misstatement_of_each_part(tmp_path, cli):
    campaign = start(tmp_path, PRICED, book="price")
    true = dict(zip(POOL["mix"], PRICED["price"] * pl.Series(np.where(POOL["site"] == "north", 0.5, 1)), strict=True))
    campaign.tell({id_: true[id_] for id_ in campaign.ask(80)["mix"]})
    parts = {each["group"]: each for each in json.loads(cli("total", campaign.path, "--by", "site", "--json").out)}
    lost = PRICED.filter(site="north")["price"].sum() / 2
    assert 0 < parts["north"]["misstatement"]["low"] < lost < parts["north"]["misstatement"]["high"]
    assert parts["south"]["misstatement"]["low"] < 0 < parts["south"]["misstatement"]["high"]


def test_an_audits_findings_are_no_slips(tmp_path):
    campaign = start(tmp_path, PRICED, book="price")
    order = campaign.ask(60).with_columns(y=pl.col("price") * pl.Series([0.1, *[1.0] * 59]))
    campaign.tell(order)
    assert not campaign.doubts()
    assert campaign.status(margin=1e9).more_labels == 0


def test_drawn_orders_get_the_weights_that_python_gives(tmp_path):
    campaign = label(start(tmp_path, goal="total"), 20, 30)
    for goal in ("maximize", "total"):
        campaign.configure(goal=goal)
        label(campaign, 10)
    design = campaign.model().sample.design
    expected = ff.Sample.given([]).design
    for batch in design.batches:
        if batch.chances is None:
            expected = expected.with_certain(batch)
        else:
            expected = expected.pooled(batch, 1 / batch.chances, (1 - batch.chances) / batch.chances**2)
    assert [batch.choice for batch in design.batches] == ["drawn", "drawn", "targeted", "drawn"]
    np.testing.assert_allclose(design.batches[0].chances, 20 / 240)
    np.testing.assert_allclose([design.weights, design.variances], [expected.weights, expected.variances])


def test_a_cancelled_order_takes_no_share_of_the_weights(tmp_path):
    campaign = start(tmp_path, goal="total", model="linear")
    campaign.ask(60)
    campaign.cancel()
    weights = label(campaign, 40).export(weights=True)["weight"]
    np.testing.assert_allclose(weights, 6)


@pytest.mark.parametrize(("goal", "change"), [("total", "free"), ("predict", "free"), ("total", "add")])
def test_rows_that_only_some_orders_could_take_get_unbiased_weights(tmp_path, goal, change):
    late, sums = POOL["mix"][160:], []
    for seed in range(8):
        pool = POOL[:160] if change == "add" else POOL
        campaign = ff.Campaign.create(tmp_path / str(seed), pool, "y", id="mix", seed=seed, goal=goal, model="linear")
        if change == "free":
            campaign.bar(late)
        label(campaign, 40)
        campaign.bar(late, undo=True) if change == "free" else campaign.add(POOL[160:])
        sheet = label(campaign, 30).export(weights=True)
        sums.append(sheet.filter(pl.col("mix").is_in(late.implode()))["weight"].sum())
    # With the same share for every row, it would be about 35.
    assert np.mean(sums) == pytest.approx(80, rel=0.15)


def test_a_total_that_is_open_on_one_side_keeps_its_other_limit(tmp_path, cli):
    campaign = start(tmp_path, goal="total")
    campaign.tell({id_: f">{LIMIT}" if TRUTH[id_] > LIMIT else TRUTH[id_] for id_ in campaign.ask(30)["mix"]})
    cli("report", campaign.path, "--out", "r.html")
    for text in (
        cli("status", campaign.path).out,
        cli("total", campaign.path).out,
        (tmp_path / "r.html").read_text("utf-8"),
    ):
        low = max(map(float, re.findall(r"at least ([\d.]*\d)", text)))
        assert low == pytest.approx(campaign.total()[0].total.low, rel=0.05)
        assert "no upper limit" in text
        assert "no interval," not in text


def test_equal_labels_name_no_best_row(tmp_path, cli, caplog):
    campaign = start(tmp_path, goal="maximize")
    campaign.tell(dict.fromkeys(campaign.ask(8)["mix"], 5))
    assert cli("status", campaign.path).out.startswith("It is too early to say which rows are best: the labels of y")
    assert campaign.status().to_record()["best"] is None
    campaign.best(1)
    assert "too early" in caplog.text


def test_yes_and_no_are_told_as_chances_and_shares(tmp_path, cli):
    campaign = start(tmp_path, goal="total", loss="logistic")
    campaign.tell({id_: int(TRUTH[id_] > LIMIT) for id_ in campaign.ask(40)["mix"]})
    assert re.search(r"number of yes for y is about .* its share about \d+%", cli("status", campaign.path).out)
    assert "exact" not in cli("total", campaign.path, "--quantile", 0.1).out
    campaign.configure(goal="maximize")
    assert re.search(
        r"its chance of y is .*%, and (has not been measured yet|was measured as yes)", cli("status", campaign.path).out
    )


def test_a_remote_chance_is_given_no_digits(tmp_path, cli):
    campaign = label(start(tmp_path, goal="maximize", spec="y >= 1e6"), 12)
    assert "the best chance is under 1%." in cli("status", campaign.path).out


def test_a_search_s_progress_keeps_the_sign_of_a_limit(tmp_path, cli):
    campaign = start(tmp_path, goal="maximize")
    for _ in range(2):
        campaign.tell({id_: ">4" if TRUTH[id_] > 4 else TRUTH[id_] for id_ in campaign.ask(10)["mix"]})
    assert "measured rows was: >4, >4." in cli("status", campaign.path).out


def test_one_row_is_counted_in_the_singular(tmp_path, cli):
    campaign = start(tmp_path, pl.DataFrame({"mix": range(12), "a": range(12)}), spec="y >= 10.5")
    for size in (11, 1):
        campaign.tell(campaign.ask(size).with_columns(y="a"))
    assert campaign.status().answer.lines[0].startswith("1 row surely meets y >= 10.5, 11 surely do not")
    cli("report", campaign.path, "--out", "page.html")
    assert "11, 1 row<" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("spec", "passing"),
    [("y > 1", {2, 3}), ("y >= 1", {1, 2, 3}), ("y < 1", {0}), ("0 < y <= 2", {1, 2}), ("0 <= y < 2", {0, 1})],
)
def test_a_result_on_a_limit_fails_a_strict_sign(tmp_path, spec, passing):
    counts = np.arange(40) % 4
    pool = pl.DataFrame({"x": counts + np.linspace(0, 0.5, 40), "y": counts})
    status = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", goal="share", spec=spec).status()
    assert status.to_record()["share"]["value"] == len(passing) / 4
    assert spec in status.answer.lines[0]


def test_a_strict_spec_tells_yes_from_no(tmp_path):
    x = np.linspace(-1, 1, 60)
    pool = pl.DataFrame({"x": x, "y": [float(v > 0) if k % 2 else None for k, v in enumerate(x)]})
    found = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", spec="y > 0", loss="logistic").predict()
    assert found["chance"].to_numpy() == pytest.approx(found["y"].to_numpy(), abs=0.01)


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_a_known_column_on_a_strict_limit_is_barred(tmp_path, dtype):
    pool = POOL.with_columns(price=pl.Series([4.2, 4.3, 4.4] * 80, dtype=dtype))
    assert start(tmp_path, pool, goal="maximize", spec="price < 4.3").status().barred == 160
    goal = ff.Maximize(
        spec=[ff.Spec(high=4.3, target="price"), ff.Spec(high=4.3, target="price", strict=(False, True))]
    )
    assert len(ff.select(pool.select("price"), 2, goal=goal, rng=0).excluded) == 160
