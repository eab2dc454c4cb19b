"""Results as they really come: with other settings, several readings, or on the wrong rows."""

import math
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from lab import POOL, TRUTH, counts, parse, stored_labels

import frugalfit as ff
from frugalfit.campaign import large_pool


@pytest.fixture
def sheet(campaign):
    return campaign.ask(30).with_columns(y=pl.col("mix").replace_strict(TRUTH))


@pytest.mark.parametrize("column", ["a", "site"])
def test_one_column_is_enough_to_show_a_sheet_sorted_without_its_ids(campaign, sheet, column):
    with pytest.raises(ff.InputError, match=f"row .*column '{column}'.*sorted without.*as_run=True"):
        campaign.tell(sheet.sort("y").with_columns(sheet["mix"])[["mix", column, "y"]])
    assert counts(campaign) == (0, 30, 0)


def test_edited_settings_and_foreign_numbering_are_refused_but_rounding_is_not(campaign, sheet):
    edited = sheet.clone()
    edited[7, "b"] += 0.5
    with pytest.raises(ff.InputError, match=f"{sheet['mix'][7]}.*column 'b'"):
        campaign.tell(edited)
    others = POOL.filter(~pl.col("mix").is_in(sheet["mix"].implode()))
    with pytest.raises(ff.InputError, match="that the campaign has for this ID"):
        campaign.tell(others[:9].with_columns(others["a"][9:18], y=1.0), old=True)
    assert campaign.tell(sheet.with_columns(pl.col("a", "b").round(1))).labelled == 30


def test_nan_in_a_mapping_has_failed_and_in_a_frame_is_empty(campaign):
    first, second, third = campaign.ask(3)["mix"]
    campaign.tell({first: math.nan, second: None})
    campaign.tell(pl.DataFrame({"mix": [third], "y": [math.nan]}))
    assert stored_labels(campaign) == {first: "failed"}
    assert counts(campaign) == (0, 2, 1)


class TestAsRun:
    @pytest.mark.parametrize("referenced", [False, True])
    def test_the_fit_is_on_what_was_run(self, tmp_path, monkeypatch, referenced):
        monkeypatch.setattr(large_pool, "MAX_COPIED_BYTES", 0 if referenced else 10**9)
        POOL.write_parquet(tmp_path / "pool.parquet")
        campaign = ff.Campaign.create(tmp_path / "c", tmp_path / "pool.parquet", "y", id="mix", seed=1, model="linear")
        order = campaign.ask(40)
        run = order.with_columns(a=0.5 * pl.col("a"), site=pl.col("site").reverse())
        run = run.with_columns(y=3 * pl.col("a") - pl.col("b") + 2 * (pl.col("site") == "south"))
        assert campaign.tell(run, as_run=True, confirm=run["mix"]).as_run == 40
        found = campaign.model().coefficients
        assert [found["a"], found["b"], found["site=south"] - found["site=north"]] == pytest.approx(
            [3, -1, 2], abs=0.01
        )
        assert campaign.export().equals(run)
        planned = campaign.predict(order.drop("y"))
        np.testing.assert_allclose(planned.join(campaign.predict(), "mix")["y_right"].sort(), planned["y"].sort())

    def test_either_sheet_can_be_told_again_and_a_change_needs_correct(self, campaign, sheet):
        run = sheet.with_columns(a=pl.col("a") + 1)
        campaign.tell(run, as_run=True)
        for again in (run, sheet, campaign.export()):
            assert campaign.tell(again, as_run=True).as_run == campaign.tell(again).as_run == 0
        other = sheet.with_columns(a=pl.col("a") + 2)
        with pytest.raises(ff.InputError, match="correct=True"):
            campaign.tell(other, as_run=True)
        for corrected in (other, sheet):
            assert campaign.tell(corrected, as_run=True, correct=True).as_run == 30
            assert campaign.export().equals(corrected)

    def test_it_excuses_no_shuffled_sheet_or_mistyped_category(self, campaign, sheet):
        with pytest.raises(ff.InputError, match="sorted without"):
            campaign.tell(sheet.sort("y").with_columns(sheet["mix"]), as_run=True)
        with pytest.raises(ff.InputError, match="not one of the pool's categories"):
            campaign.tell(sheet.with_columns(site=pl.lit("nort")), as_run=True)

    def test_dates_durations_and_whole_numbers(self, tmp_path):
        days = np.random.default_rng(0).integers(1, 28, (3, 40)).tolist()
        pool = pl.DataFrame(
            {"day": [date(2026, 1, k) for k in days[0]], "oven": [timedelta(hours=k) for k in days[1]], "n": days[2]}
        )
        campaign = ff.Campaign.create(tmp_path / "c", pool, "y", seed=0, model="linear")
        ids = campaign.ask(20)["row"]
        late = np.arange(20) % 3
        run = pool[(ids.cast(int) - 1).to_list()].with_columns(
            ids, pl.col("day") + pl.duration(days=pl.Series(late)), pl.col("oven") * 2, pl.col("n") + 0.5
        )
        run = run.with_columns(y=pl.col("day").dt.day() + pl.col("oven").dt.total_hours() + pl.col("n"))
        campaign.tell(run, as_run=True, number=["oven"])
        np.testing.assert_allclose(campaign.predict()["y"], np.sum(days, axis=0), atol=0.01)


class TestSlipsAsRun:
    RNG = np.random.default_rng(0)
    MIXES = pl.DataFrame(RNG.uniform([100, 120, 700], [540, 250, 1100], (400, 3)).round(), ["cement", "water", "sand"])

    @pytest.fixture
    def lab(self, tmp_path):
        return ff.Campaign.create(tmp_path / "lab", self.MIXES, "y", seed=1, model="linear")

    @pytest.fixture
    def weighed(self, lab):
        order, rng = lab.ask(30), np.random.default_rng(1)
        order = order.with_columns(pl.col(name) + rng.normal(0, 1, 30).round(1) for name in self.MIXES.columns)
        return order.with_columns(y=pl.col("cement") / pl.col("water"))

    @pytest.mark.parametrize("lines", [np.arange(30)[::-1], [1, 0, *range(2, 30)], [*range(1, 30)], [7]])
    def test_lines_beside_other_ids_are_refused_after_weighing(self, lab, weighed, lines):
        moved = weighed[lines].with_columns(weighed["row"][: len(lines)])
        with pytest.raises(
            ff.InputError, match=f"much nearer those of ID '{weighed['row'][int(lines[0])]}'.*`confirm`"
        ):
            lab.tell(moved, as_run=True)
        assert counts(lab) == (0, 30, 0)
        assert lab.tell(moved, as_run=True, confirm=moved["row"]).labelled == len(lines)
        assert lab.tell(moved, as_run=True).already_known == len(lines)

    @pytest.mark.parametrize(("column", "factor"), [("water", 10), ("water", 0.1), ("cement", 0.1), ("sand", 2)])
    def test_a_setting_far_outside_the_pool_is_kept_only_if_confirmed(self, lab, weighed, cli, column, factor):
        k = weighed[column].arg_max()
        weighed[k, column] *= factor
        weighed.write_csv("sheet.csv")
        assert f"column '{column}'" in cli("tell", lab.path, "sheet.csv", "--as-run").err
        assert cli("tell", lab.path, "sheet.csv", "--as-run", "--confirm", weighed["row"][k - 1]).code == 1
        assert cli("tell", lab.path, "sheet.csv", "--as-run", "--confirm", weighed["row"][k]).code == 0
        assert lab.export()[column][k] == weighed[k, column]

    @pytest.mark.parametrize("width", [1, 2, 3])
    @pytest.mark.parametrize(("scale", "size"), [(1, 10), (1, 60), (0.8, 60)])
    def test_weighing_and_a_shared_drift_are_no_slips(self, tmp_path, width, scale, size):
        lab = ff.Campaign.create(tmp_path / "lab", self.MIXES[:, :width], "y", seed=1, model="linear")
        errors = np.random.default_rng(2).normal(0, 5, 60)
        sheet = lab.ask(60).with_columns(cement=scale * pl.col("cement") + errors, y=1.0)
        assert lab.tell(sheet[:size], as_run=True).as_run == size

    def test_a_real_change_may_land_on_a_row_that_has_its_own_line(self, lab, weighed):
        sheet = weighed[[1, *range(1, 30)]].with_columns(weighed["row"])
        assert lab.tell(sheet, as_run=True).labelled == 30

    def test_the_range_is_that_of_the_whole_pool(self, tmp_path):
        pool = pl.DataFrame({"a": np.r_[np.linspace(1, 2, 100_000), 50]})
        lab = ff.Campaign.create(tmp_path / "lab", pool, "y", seed=1, model="linear")
        line = pl.DataFrame({"row": ["1"], "a": [40.0], "y": [1.0]})
        with pytest.raises(ff.InputError, match="has 1 to 50"):
            lab.tell(line.with_columns(a=400.0), as_run=True, old=True)
        assert lab.tell(line, as_run=True, old=True).as_run == 1


class TestRepeats:
    def test_every_reading_is_kept_and_the_mean_is_fitted(self, campaign, sheet, cli):
        pl.concat([sheet.with_columns(pl.col("y") + change) for change in (-1, 1)]).write_csv("twice.csv")
        assert "--repeats" in cli("tell", campaign.path, "twice.csv").err
        assert "scatter by about 1.41 in y" in cli("tell", campaign.path, "twice.csv", "--repeats").err
        assert "30 had been told before" in cli("tell", campaign.path, "twice.csv", "--repeats").err
        assert len(parse(cli("export", campaign.path, "--history").out)) == 60
        np.testing.assert_allclose(campaign.export()["y"], sheet["y"], atol=1e-12)
        np.testing.assert_allclose(campaign.model().labels, sheet["y"], atol=1e-12)
        assert campaign.tell(campaign.export()).already_known == 30

    def test_repeats_share_their_settings_as_run(self, campaign, sheet):
        run = sheet[:1].with_columns(pl.col("a") + 0.1)
        with pytest.raises(ff.InputError, match="another 'a'"):
            campaign.tell(pl.concat([run, sheet[:1]]), as_run=True, repeats=True)
        assert (
            campaign.tell(
                pl.concat([run, run.with_columns(a=None)], how="vertical_relaxed"), as_run=True, repeats=True
            ).as_run
            == 1
        )
        assert campaign.export().equals(run)

    def test_a_longer_list_adds_a_shorter_one_changes_nothing_and_another_needs_correct(self, campaign):
        (id_,) = campaign.ask(1)["mix"]
        campaign.tell({id_: 2})
        for readings, mean in [([2, 2, "failed", 5], 3), ([5, 2], 3), ([2, 5, 2, 7], 4)]:
            campaign.tell({id_: readings}, repeats=True)
            assert stored_labels(campaign) == {id_: mean}
        assert campaign.history()["value"].to_list() == [2, 2, 5, 7]
        with pytest.raises(ff.InputError, match="list all of them"):
            campaign.tell({id_: [9, 2]}, repeats=True)
        campaign.tell({id_: [2, 7]}, repeats=True, correct=True)
        campaign.tell({id_: [2, 5, 2, 7]}, repeats=True)
        assert stored_labels(campaign) == {id_: 4.5}


def test_a_loss_takes_only_its_own_labels(campaign, cli):
    ids = campaign.ask(4)["mix"]
    words = dict(zip(ids, ["yes", "NO", "True", "0"], strict=True))
    with pytest.raises(ff.InputError, match="loss='logistic'"):
        campaign.tell(words)
    for loss, label in [("poisson", -1), ("logistic", 7)]:
        campaign.configure(loss=loss)
        with pytest.raises(ff.InputError, match=f"'{label}'"):
            campaign.tell({ids[0]: 1, ids[1]: label})
    campaign.tell(words)
    assert list(stored_labels(campaign).values()) == [1, 0, 1, 0]
    assert "--loss none" in cli("configure", campaign.path, "--p", 1).err
    assert cli("configure", campaign.path, "--loss", "none", "--p", 1).code == 0


@pytest.mark.parametrize("way", ["correct", "tell", "over a confirmed label", "over a job's label", "beside a job"])
def test_a_slip_is_in_doubt_however_it_came_until_the_value_shown_confirms_it(campaign, way):
    campaign.configure(model="linear")
    *ids, last = campaign.ask(60)["mix"]
    campaign.tell({id_: TRUTH[id_] for id_ in ids})
    slip = 1234.5678
    if way == "beside a job":
        campaign.run(lambda _: campaign.tell({last: slip}) and TRUTH[last], 60, take_pending=True)
    elif way == "tell":
        campaign.tell({last: TRUTH[last]})
        campaign.tell({last: slip}, correct=True)
    else:
        if way == "over a job's label":
            campaign.run(lambda _: TRUTH[last], 60, take_pending=True)
        for _ in range(2 * (way == "over a confirmed label")):
            campaign.correct(last, TRUTH[last])
        campaign.correct(last, slip)
    (doubt,) = campaign.doubts()
    assert f"ID {last}: its y is {slip}," in str(doubt)
    campaign.correct(last, slip)
    assert campaign.doubts() == []


def test_correcting_one_cell_of_an_export_keeps_the_other_rows_readings(campaign):
    first, second = campaign.ask(2)["mix"]
    noise = campaign.tell({first: [1, 2], second: 5}, repeats=True).noise
    receipt = campaign.tell(campaign.export().with_columns(pl.col("y").replace(5, 6)), correct=True)
    assert (receipt.corrected, receipt.noise) == (1, noise)
    assert campaign.correct(first, 1.5).noise == {}


def test_a_shown_decimal_may_come_back_rounded_but_not_on_another_row(tmp_path):
    pool = POOL.with_columns(score=np.random.default_rng(0).normal(size=240))
    campaign = ff.Campaign.create(tmp_path / "c", pool, "y", id="mix", show="score", seed=0)
    sheet = campaign.ask(5).with_columns(pl.col("score").cast(float).round(9), y=1.0)
    with pytest.raises(ff.InputError, match="that the campaign has for this ID"):
        campaign.tell(sheet.with_columns(pl.col("score").reverse()))
    assert campaign.tell(sheet).labelled == 5


def test_a_dict_of_columns_is_a_table(campaign):
    ids = campaign.ask(5)["mix"].to_list()
    campaign.tell({"mix": ids, "Y": [1, 2.5, "<0.5", "failed", math.nan]})
    assert counts(campaign) == (3, 1, 1)
    with pytest.raises(ff.InputError, match="same length"):
        campaign.tell({"mix": ids, "y": [1, 2]})


def test_several_targets_are_told_by_columns(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c", POOL, ["y", "z"], id="mix", seed=0)
    ids = campaign.ask(2)["mix"]
    with pytest.raises(ff.InputError, match=r"named columns.*'mix': \[...\], 'y'"):
        campaign.tell({ids[0]: 1})
    assert campaign.tell({"mix": ids, "y": np.array([1, 2]), "z": (3, None)}).labelled == 3
