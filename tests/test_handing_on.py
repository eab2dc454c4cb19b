"""Validation, full tables, model files and frames."""

import json
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lab import POOL, TRUTH, parse, results

import frugalfit as ff
from frugalfit.campaign.predicting import Predictions
from frugalfit.report import write_report
from frugalfit.tables import writing

KNOWN = POOL.with_columns(y=pl.Series(list(TRUTH.values())))
FRAME = pd.DataFrame(POOL.to_dict(as_series=False)).set_index("mix")


@pytest.fixture
def told(campaign):
    campaign.tell(results(campaign.ask(30)["mix"]))
    return campaign


def test_validation_scores_only_new_values_and_records_nothing(told, caplog):
    fresh = KNOWN.join(told.export(), on="mix", how="anti")
    far = pl.DataFrame({"mix": ["far"], "a": 5e3, "b": 0.0, "site": "north", "y": 1.0})
    fresh, before = pl.concat([fresh, far]), told.path.read_bytes()
    predicted, y = told.predict(fresh, interval=True, confidence=0.5), fresh["y"].to_numpy()
    misses = predicted["y"].to_numpy() - y
    rmse = np.sqrt(np.mean(misses**2))
    (score,) = told.validate(pl.concat([KNOWN, far]), confidence=0.5)
    assert (score.rows, score.outside) == (211, predicted["outside"].sum())
    assert predicted["outside"][-1]
    assert (score.rmse, score.bias, score.rpd) == pytest.approx((rmse, misses.mean(), y.std(ddof=1) / rmse))
    assert score.coverage == pytest.approx(fresh["y"].is_between(predicted["y_low"], predicted["y_high"]).mean())
    assert "Left out 30 values" in caplog.text
    assert told.path.read_bytes() == before
    for table in (POOL, told.export()):
        with pytest.raises(ff.InputError, match="no new value of 'y'"):
            told.validate(table)


def test_validate_on_the_command_line(told, cli):
    Path("new.csv").write_text("a,b,site,y\n0.1,0.2,north,1\n0.3,0.2,south,failed\n0.5,0.2,south,\n")
    (score,) = json.loads(cli("validate", told.path, "new.csv", "--json").out)
    assert (score["rows"], score["rpd"]) == (1, None)
    assert "RPD" in cli("validate", told.path, "new.csv").out


def test_a_full_table_has_the_settings_and_what_was_measured(told):
    full = told.predict(full=True)
    assert full.columns == [*POOL.columns, "y", "y_low", "y_high", "y_measured", "outside"]
    assert full[POOL.columns].equals(POOL)
    assert dict(full.drop_nulls()[["mix", "y_measured"]].rows()) == results(told.export()["mix"])
    assert told.predict(KNOWN, full=True)["y_measured"].to_list() == list(TRUTH.values())


def test_only_a_terminal_gets_rounded_predictions(told, cli, monkeypatch):
    exact, error = told.predict()["y"].to_numpy(), told.model().error().value
    assert (parse(cli("predict", told.path).out)["y"].cast(float).to_numpy() == exact).all()
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = parse(cli("predict", told.path).out)["y"].cast(float).to_numpy()
    assert error / 1000 < np.abs(shown - exact).max() <= error / 20


def test_a_model_file_reads_a_table_as_its_campaign_does(tmp_path, cli):
    days = pl.Series([date(2026, 1, 1) + timedelta(k % 50) for k in range(240)])
    pool = POOL.with_columns(day=days, note=pl.lit("n"))
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, ["y", "z"], id="mix", show="note", na=-999, seed=0)
    order = campaign.ask(30)
    campaign.tell(order.with_columns(y=order["a"] * 2, z=order["b"] ** 2))
    Path("new.csv").write_text("site;b;a;day;note\nsouth;0,5;-999;2026-01-09;=x\nnorth;0,1;0,2;2026-02-01;\n")
    options = ("new.csv", "--full", "--missing", "fill")
    expected = cli("predict", "c.frugal", *options).out
    assert cli("export", "c.frugal", "--model", "m.json").code == 0
    assert "already exists" in cli("export", "c.frugal", "--model", "m.json").err
    campaign.path.unlink()
    assert len(parse(expected)) == 2
    assert cli("predict", "m.json", *options).out == expected
    assert "holds no pool" in cli("predict", "m.json").err
    assert len(ff.Model.load("m.json").labels) == 30
    record = json.loads(Path("m.json").read_text())
    record["table"]["usual"] = record["table"]["usual"][:80]
    Path("m.json").write_text(json.dumps(record))
    assert "damaged" in cli("predict", "m.json", "new.csv").err


def test_predict_takes_a_model_that_python_saved(cli):
    model = ff.learn(FRAME, KNOWN["y"].to_numpy().__getitem__, 30, rng=0)
    model.save("m.json")
    POOL.write_csv("new.csv")
    assert parse(cli("predict", "m.json", "new.csv").out)["y"].cast(float).to_numpy() == pytest.approx(
        model.predict(FRAME)
    )


def test_frames_keep_the_users_names_and_index():
    labels = np.c_[KNOWN["y"], POOL["a"] ** 2]
    model, rows = ff.learn(FRAME, labels.__getitem__, 30, rng=0), FRAME[::-7]
    frame = model.predict_frame(rows, 0.8, names=["y", "z"])
    assert frame.index.equals(rows.index)
    assert (frame[["y", "z"]].to_numpy() == model.predict(rows)).all()
    assert (frame[["z_low", "z_high"]].to_numpy() == model.predict_interval(rows, 0.8)[:, 1]).all()
    assert isinstance(model.predict_frame(POOL), pl.DataFrame)
    assert model.coef_frame().row(-1) == ("y1", model.feature_names[-1], model.coef[1, -1], *model.intervals()[1, -1])
    with pytest.raises(ff.InputError, match="2 targets"):
        model.coef_frame(names="y")


@pytest.mark.parametrize(("X", "by", "failed"), [(FRAME, "site", "{:04d}"), (POOL[["a", "b"]].to_numpy(), None, "{}")])
def test_a_model_can_be_reported(tmp_path, X, by, failed):
    sample = ff.select(X, 40, rng=0)
    model = ff.fit(X, sample, np.r_[np.nan, KNOWN["y"].to_numpy()[sample.indices[1:]]])
    status = write_report(model, tmp_path / "r.html", X=X, names="<b>yield", by=by, error=100)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (status.labelled, list(status.failures)) == (39, [failed.format(sample.indices[0])])
    assert "&lt;b&gt;yield" in page
    assert "<b>yield" not in page
    with pytest.raises(ff.InputError, match="as X"):
        write_report(model, tmp_path / "r.html")


def test_too_many_rows_for_a_workbook_are_refused_before_any_is_predicted(told, cli, monkeypatch):
    monkeypatch.setattr(writing, "_WORKBOOK_ROWS", 239)
    monkeypatch.setattr(Predictions, "table", lambda *_: pytest.fail("predicted"))
    POOL.write_parquet("new.parquet")
    for table in ([], ["new.parquet"]):
        assert "at most 239 rows" in cli("predict", told.path, *table, "--out", "p.xlsx").err
    assert not Path("p.xlsx").exists()


def test_export_does_not_wait_for_scipy(told):
    call = [sys.executable, "-X", "importtime", "-m", "frugalfit", "export", told.path]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    assert len(parse(done.stdout)) == 30
    assert "scipy" not in done.stderr


def test_validation_knows_single_readings_and_rows_that_await_another_target(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, ["y", "z"], id="mix", seed=0)
    order = campaign.ask(12).with_columns(y=pl.col("a"))
    readings = pl.concat([order, order.with_columns(y=pl.col("y") + 1)])
    campaign.tell(readings, repeats=True)
    with pytest.raises(ff.InputError, match="no new value of 'y' or 'z'"):
        campaign.validate(readings)
