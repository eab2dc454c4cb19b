"""Results that a campaign did not order: earlier ones without IDs, and those of related studies."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import frugalfit as ff


def screen():
    rows = product(("DMAc", "xylene"), np.linspace(0, 1, 11), np.linspace(0, 1, 11))
    return pl.DataFrame(list(rows), schema=["solvent", "a", "b"], orient="row")


def measure(rows, shift=0):
    a, b = pl.col("a"), pl.col("b")
    peak = 50 * (-5 * ((a - 0.7) ** 2 + (b - 0.3) ** 2)).exp() + (997 * a + 331 * b + shift).sin()
    return rows.with_columns(y=shift + peak + 10 * (pl.col("solvent") == "xylene"))


def start(tmp_path, pool=None, **options):
    return ff.Campaign.create(tmp_path / "c.frugal", screen() if pool is None else pool, "y", seed=1, **options)


def lines(*rows):
    return pl.DataFrame(rows, schema=["solvent", "a", "b", "y"], orient="row", strict=False)


@pytest.mark.parametrize("named", [False, True])
def test_lines_are_matched_by_their_settings_and_the_rest_are_added(tmp_path, named):
    pool = screen().with_columns(name=pl.format("r{}", pl.int_range(1, 243))) if named else screen()
    campaign = start(tmp_path, pool, id="name" if named else None)
    # The pool has 0.30000000000000004.
    (sheet := tmp_path / "old.csv").write_text("B,a,solvent,y\n0.3,0,DMAc,4\n0.25,0,toluene,<1\n0.35,0,DMAc,\n")
    assert campaign.tell(sheet, old=True).labelled == 2
    assert campaign.tell(sheet, old=True).already_known == 2
    assert campaign.export()[:, 0].to_list() == (["r4", "old-1"] if named else ["4", "243"])
    assert campaign.export()["y"].to_list() == ["4.0", "<1"]
    assert campaign.settings.size == 243


def test_copies_of_a_setting_each_take_a_line_and_then_need_repeats(tmp_path):
    campaign = start(tmp_path, pl.concat([screen(), screen()[:1]]))
    three = lines(*(("DMAc", 0, 0, y) for y in (1, 2, 3)))
    with pytest.raises(ff.InputError, match="repeats"):
        campaign.tell(three, old=True)
    campaign.tell(three[:2], old=True)
    assert campaign.tell(three[:2].reverse().to_dict(), old=True).already_known == 2
    assert campaign.export()["row", "y"].rows() == [("1", 1), ("243", 2)]


def test_a_refused_sheet_adds_no_rows(tmp_path):
    campaign = start(tmp_path)
    twice = lines(("DMAc", 0.05, 0, 1), ("DMAc", 0.05, 0, 2))
    for sheet, options, message in [
        (twice, {}, "old=True matches them"),
        (twice.drop("b"), {"old": True}, "no column 'b'.*by their settings"),
        (twice, {"old": True}, "another value"),
        (twice, {"related": " "}, "needs a name"),
    ]:
        with pytest.raises(ff.InputError, match=message):
            campaign.tell(sheet, **options)
    assert campaign.settings.size == 242


def test_a_search_within_ranges_takes_earlier_results_but_a_fair_draw_does_not_grow(tmp_path):
    space = ff.Space({"solvent": ["DMAc", "xylene"], "a": (0, 1), "b": (0, 1)}, define="price = a + b", size=100)
    campaign = start(tmp_path, space, goal="maximize")
    campaign.tell(lines(("DMAc", 0.12345, 0.5, 1), ("DMAc", 1.5, 0.5, 2)), old=True)
    assert campaign.export()["price"].to_list() == pytest.approx([0.62345, 2])
    assert campaign.rows_left == 100
    fair = ff.Campaign.create(tmp_path / "fair.frugal", space, "y", goal="total")
    with pytest.raises(ff.InputError, match="random sample"):
        fair.tell(lines(("DMAc", 0.12345, 0.5, 1)), old=True)


def test_related_results_are_kept_apart_and_can_be_told_twice_corrected_and_exported(tmp_path):
    campaign = start(tmp_path)
    sheet = lines(("DMAc", 0, 0, "1"), ("DMAc", 0, 0, "3"), ("water", 2, 0, "<0.5"), ("DMAc", 1, 1, "failed"))
    receipt = campaign.tell(sheet, related="2019")
    assert (receipt.related, receipt.labelled) == (3, 0)
    assert campaign.tell(sheet, related="2019").already_known == 3
    assert (campaign.rows_left, campaign.settings.size) == (242, 242)
    with pytest.raises(ff.InputError, match="correct=True"):
        campaign.tell(lines(("water", 2, 0, 7)), related="2019")
    campaign.tell(lines(("water", 2, 0, 7)), related="2019", correct=True)
    campaign.tell(lines(("DMAc", 0, 0, 9)), old=True)
    exported = campaign.export()
    assert exported["y", "related_study"].rows() == [
        ("9.0", None),
        ("2.0", "2019"),
        ("7.0", "2019"),
        ("failed", "2019"),
    ]
    assert campaign.history().filter(related_study="2019", id="2019 #2")["value"].to_list() == ["<0.5", "7.0"]
    assert campaign.tell(exported).already_known == 4
    other = ff.Campaign.create(tmp_path / "other.frugal", screen(), "y")
    other.tell(exported, old=True)
    assert other.export().equals(exported)


def test_a_related_study_aims_the_first_order_and_never_counts(tmp_path):
    campaign, truth = start(tmp_path, goal="maximize"), measure(screen())["y"]
    campaign.tell(measure(screen().sample(50, seed=0), shift=100), related="hotter")
    campaign.tell(results := measure(campaign.ask(8)))
    assert results["y"].median() > truth.quantile(0.85)
    best = campaign.best(242)
    assert sorted(best["y_measured"].drop_nulls()) == sorted(results["y"])
    assert abs(best["y"][0] - truth.max()) < 5
    measured = best.drop_nulls("y_measured")
    assert (measured["y_high"] - measured["y_low"]).max() < 10
    assert campaign.status().labelled == 8
    assert not campaign.model().objectives
    campaign.model().save(tmp_path / "model.json")
    assert ff.Model.load(tmp_path / "model.json").predict(screen()) == pytest.approx(campaign.model().predict(screen()))


def test_a_related_study_helps_predictions_as_far_as_it_carries_over(tmp_path):
    theirs, truth, errors = measure(screen().sample(80, seed=0), shift=30), measure(screen())["y"], {}
    for name, related in {"none": None, "like": theirs, "noise": theirs.with_columns(pl.col("y").shuffle(0))}.items():
        campaign = ff.Campaign.create(tmp_path / f"{name}.frugal", screen(), "y", goal="total", seed=1)
        campaign.tell(measure(campaign.ask(16)))
        if related is not None:
            campaign.tell(related, related=name)
        errors[name] = np.sqrt(((campaign.predict()["y"] - truth) ** 2).mean())
        total = campaign.total()[0].total
        assert total.low < truth.sum() < total.high
    assert errors["like"] < 0.8 * errors["none"]  # The noise alone is half of that error.
    assert errors["noise"] < 1.3 * errors["none"]


def test_a_linear_campaign_says_wherever_it_answers_that_it_leaves_a_related_study_unused(tmp_path, cli):
    campaign, warning = start(tmp_path, goal="maximize"), "related studies are kept but not used"
    campaign.tell(measure(campaign.ask(8)))
    assert not campaign.tell(measure(screen().sample(10, seed=0), shift=30), related="hotter").notes
    assert "related_unused" not in [notice.code for notice in campaign.status().notices]
    assert warning in cli("configure", campaign.path, "--model", "linear").err
    assert warning in campaign.tell(measure(screen().sample(5, seed=1)), related="colder").notes[-1]
    assert warning in cli("status", campaign.path).out
    assert "related_unused" in [notice.code for notice in ff.report.write_report(campaign, "report.html").notices]
    assert warning in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_related_study_with_another_level_guides_a_plate_within_ranges(tmp_path):
    space = ff.Space({"solvent": ["DMAc", "xylene"], "a": (0, 1), "b": (0, 1)}, size=200)
    campaign = start(tmp_path, space, goal="maximize")
    theirs = measure(screen().sample(50, seed=0), shift=100)
    campaign.tell(theirs.with_columns(pl.col("solvent").replace("DMAc", "water")), related="hotter")
    order = campaign.ask(6, same="a")
    assert order["a"].to_list() == [pytest.approx(0.7, abs=0.1)] * 6
    assert order["a"].n_unique() == 1
