"""Results beyond a limit, and a stated range, in a campaign."""

import sys

import numpy as np
import polars as pl
import pytest
from lab import POOL, TRUTH

import frugalfit as ff
from frugalfit.campaign import JobsFailing

Y = np.array(list(TRUTH.values()))
TOP = round(float(np.quantile(Y, 0.7)))


def read(id_):
    return f">{TOP}" if TRUTH[id_] > TOP else TRUTH[id_]


def test_limits_are_kept_as_told_and_fitted_as_limits(campaign):
    told = {id_: read(id_) for id_ in campaign.ask(60)["mix"]}
    campaign.tell(told)
    sheet = campaign.export()
    assert dict(sheet[["mix", "y"]].rows()) == {id_: str(label) for id_, label in told.items()}
    assert campaign.tell(sheet).already_known == 60
    assert f">{TOP}" in campaign.history()["value"]
    beyond = campaign.predict(full=True).filter(y_measured=f">{TOP}")
    assert beyond["y"].mean() > TOP
    with pytest.raises(ff.InputError, match=f"already has the label >{TOP}"):
        campaign.tell({beyond["mix"][0]: TOP})
    with pytest.raises(ff.InputError, match="p = 1 needs exact values"):
        campaign.configure(p=1)
    new = POOL.filter(~pl.col("mix").is_in(list(told)))
    (score,) = campaign.validate(new.with_columns(y=pl.Series([str(read(id_)) for id_ in new["mix"]])))
    assert score.rows == sum(TRUTH[id_] <= TOP for id_ in new["mix"])


def test_repeats_and_corrections_keep_their_side(campaign):
    first, second = campaign.ask(2)["mix"]
    campaign.tell({first: ["<0.5", 0.75]}, repeats=True)
    with pytest.raises(ff.InputError, match="below one limit and above another"):
        campaign.tell({second: ["<1", ">2"]}, repeats=True)
    campaign.tell({second: 3})
    campaign.correct(second, "≥ 3")
    assert campaign.export()["y"].to_list() == ["<0.625", ">3"]


@pytest.mark.parametrize("cell", ["ND", "n.d.", "<LOD"])
def test_a_result_that_was_not_detected_needs_its_limit(campaign, cell):
    with pytest.raises(ff.InputError, match="does not say what the limit"):
        campaign.tell({campaign.ask(1)["mix"][0]: cell})


def test_old_labels_and_a_programs_output_may_be_limits(tmp_path, cli):
    pool = POOL.with_columns(y=pl.Series(["<0,5", "failed", "2,5", *[None] * 237]))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix")
    assert cli("run", campaign.path, "--budget", 4, "--", sys.executable, "-c", "print('> 7')").code == 0
    assert campaign.export()["y"].to_list() == ["<0.5", "failed", "2.5", ">7"]


def test_each_target_has_its_own_range(tmp_path):
    campaign = ff.Campaign.create(
        tmp_path / "c", POOL, ["y", "z"], id="mix", range=["0:", "z=1:5"], model="linear", seed=0
    )
    order = campaign.ask(40).with_columns(y=(50 * pl.col("a")).clip(0), z=(3 + 4 * pl.col("b")).clip(1, 5))
    for label in (44, "<1"):
        with pytest.raises(ff.InputError, match="outside the range of z, 1 to 5"):
            campaign.tell(order.with_columns(z=pl.lit(label)))
    campaign.tell(order)
    found = campaign.predict(interval=True)
    assert (found["y_low"].min(), found["z_low"].min(), found["z_high"].max()) == (0, 1, 5)
    assert found["y"].max() > 5
    with pytest.raises(ff.InputError, match="outside the range of y"):
        campaign.configure(range="1:5")
    with pytest.raises(JobsFailing, match=r"gave 1\.0 44\.0, which is outside"):
        campaign.run(lambda row: [1, 44], 42)


@pytest.mark.parametrize("na", [(), [9999]])
def test_a_limit_is_no_code_for_an_empty_cell(tmp_path, na):
    pool = POOL.with_columns(a=POOL["a"].cast(pl.String).scatter(0, ">9999"))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix", na=na, seed=0)
    campaign.tell({"0000": ">9999", "0001": 5, "0002": 6, "0003": 9999 if na else None}, old=True)
    assert campaign.export()["y"].to_list() == [">9999", "5.0", "6.0"]
    assert campaign.export()["a"][0] == 9999
