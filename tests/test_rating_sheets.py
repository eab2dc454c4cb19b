"""Sheets for raters, and limits among a feature's numbers."""

import io
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from lab import POOL, TRUTH, parse, results, stored_labels

import frugalfit as ff


def test_a_hidden_feature_is_only_kept_off_orders(cli):
    POOL.write_csv("pool.csv")
    start = ("init", "c.frugal", "--pool", "pool.csv", "--id", "mix", "--target", "y", "--seed", 0)
    assert "no feature 'mix' to hide" in cli(*start, "--hide", "mix").err
    assert "must show that column" in cli(*start, "--hide", "site", "--group", "site").err
    cli(*start, "--hide", "B")
    order = parse(cli("ask", "c.frugal", "-n", 10).out)
    assert order.columns == ["mix", "a", "site", "y"]
    campaign = ff.Campaign("c.frugal")
    campaign.tell(dict(zip(order["mix"], range(10), strict=True)))
    assert "b" in campaign.export()
    assert "b" in campaign.model().feature_names
    cli("configure", "c.frugal", "--hide", "none")
    assert "b" in campaign.pending()


def test_long_text_wraps_in_a_wide_column(cli):
    pool = POOL.with_columns(answer=pl.lit("word " * 100))
    ff.Campaign.create("c.frugal", pool, "y", id="mix", show="answer", seed=0)
    cli("ask", "c.frugal", "-n", 3, "--out", "order.xlsx")
    sheet = openpyxl.load_workbook("order.xlsx").active
    assert sheet["E2"].alignment.wrap_text
    assert sheet.column_dimensions["E"].width > 60 > sheet.column_dimensions["A"].width


def test_pass_and_fail_are_yes_and_no(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", id="mix", loss="logistic", seed=0)
    a, b = campaign.ask(2)["mix"]
    with pytest.raises(ff.InputError, match="'Failed' is ambiguous"):
        campaign.tell({a: "pass", b: "Failed"})
    campaign.tell({a: "PASS", b: "fail"})
    assert stored_labels(campaign) == {a: 1, b: 0}


@pytest.mark.parametrize("form", ["mix;y\r\n{};1,5\r\n", '[{{"mix": "{}", "y": 1.5}}]'])
def test_tell_reads_standard_input(campaign, cli, monkeypatch, form):
    (id_,) = campaign.ask(1)["mix"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(form.format(id_).encode("utf-8-sig"))))
    assert cli("tell", campaign.path, "-").code == 0
    assert stored_labels(campaign) == {id_: 1.5}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["<0.2", "3.1", "> 8", "4"], [0.1, 3.1, 8, 4]),
        (["<0,2", "≤0,4", "<0,2", "3,5"], [0.1, 0.2, 0.1, 3.5]),
        (["<-20", "-3", "5", ">=9"], [-20, -3, 5, 9]),
        (["<18", "18-65", ">65", "<18"], ["<18", "18-65", ">65", "<18"]),
        (["<5", ">5", "<5", ">5"], ["<5", ">5", "<5", ">5"]),
    ],
)
def test_limits_in_a_feature(tmp_path, cells, values):
    def sheet(name, header, end):
        path = Path(tmp_path, name)
        path.write_text("\n".join([header, *(f"r{k};{cell}{end}" for k, cell in enumerate(cells))]), encoding="utf-8")
        return path

    campaign = ff.Campaign.create(tmp_path / "c.frugal", sheet("pool.csv", "id;lead", ""), "y", id="id", seed=0)
    assert campaign.ask(4).sort("id")["lead"].to_list() == values
    assert any("half the limit" in note for note in campaign.notes) == (cells != values)
    assert campaign.tell(sheet("results.csv", "id;lead;y", ";1")).labelled == 4


@pytest.mark.parametrize("left_out", ["hidden", "vector"])
def test_an_order_is_validated_with_the_columns_that_it_leaves_out(cli, caplog, left_out):
    pool = POOL.with_columns(day=pl.date(2026, 1, pl.int_range(240) % 28 + 1))
    if left_out == "vector":
        pool = pool.with_columns(b=pl.concat_list("b", pl.col("b") ** 2))
    campaign = ff.Campaign.create("c.frugal", pool, "y", id="mix", hide=["b"] * (left_out == "hidden"), seed=0)
    campaign.tell(results(campaign.ask(20)["mix"]))
    order = campaign.ask(6).with_columns(y=pl.col("mix").replace_strict(TRUTH))
    whole = order.join(pool["mix", "b"], on="mix", maintain_order="left")
    order.write_csv("order.csv")
    (expected,) = campaign.validate(whole)
    for table in ("order.csv", order["mix", "y"]):
        assert campaign.validate(table) == [expected]
    assert campaign.predict("order.csv").equals(campaign.predict(whole))
    assert "lacks the column 'b', so the pool's values are used" in caplog.text
    for table, words in [
        (order.with_columns(mix="new" + pl.col("mix")), "column 'b': the pool has no ID 'new.*add every column"),
        (order.with_columns(a=pl.col("a") + 1), "has another 'a'.*add every column"),
        (whole.rename({"site": "sight"}), "no column 'site'"),
    ]:
        with pytest.raises(ff.InputError, match=words):
            campaign.validate(table)
    campaign.export_model("m.json")
    assert "no pool to look in" in cli("predict", "m.json", "order.csv").err
