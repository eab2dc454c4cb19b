import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.fitting.summary import CAUSES
from frugalfit.goals import Stop
from frugalfit.inference.uncertainty import Reason

RNG = np.random.default_rng(0)
POOL = pl.DataFrame(RNG.uniform(-2, 2, (600, 2)).round(3), schema=["a", "b"])
NOISE = RNG.standard_normal(600)
STRAIGHT = (30 + 5 * POOL["a"] - 3 * POOL["b"]).to_numpy() + NOISE
BENT = (30 + 5 * POOL["a"] ** 2 + POOL["b"]).to_numpy() + NOISE


def labelled(tmp_path, truth, count=60, pool=POOL, **options):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", seed=1, **options)
    campaign.tell({row: truth[int(row) - 1] for row in campaign.ask(count)[:, 0]})
    return campaign


def test_leads_with_the_error_and_gives_no_advice_without_a_goal(tmp_path, cli):
    campaign = labelled(tmp_path, STRAIGHT)
    done, found = cli("status", campaign.path, "--trend"), json.loads(cli("status", campaign.path, "--json").out)
    assert tuple(found["error"].values()) == pytest.approx(tuple(campaign.model().error()))
    assert found["error"]["low"] < NOISE[campaign.model().sample.indices].std() < found["error"]["high"] < 2
    assert found["spread"] == pytest.approx(STRAIGHT.std(), rel=0.1)
    assert found["error_if_doubled"] < found["error"]["value"]
    assert (found["error_scope"], found["spent"], found["wild"]) == ("unlabelled rows", 60, [])
    assert done.out.index(f"The error is about {found['error']['value']:.3g}") < done.out.index("coefficient")
    assert done.out.index("coefficient") < done.out.index("trend's fit by at most")
    assert "you can stop" not in done.out
    assert "coefficient" not in cli("status", campaign.path).out
    assert found["more_labels"] == campaign.status(0.1).more_labels


def test_advice_follows_the_goal(tmp_path):
    campaign = labelled(tmp_path, STRAIGHT)
    error = campaign.status().targets["y"].summary.error
    met, near, beyond = (campaign.status(error=goal) for goal in (2, 0.97 * error.high, 0.1))
    assert (met.more_labels, met.targets["y"].advice.verdict) == (0, "Stop")
    assert 0 < near.more_labels < 540
    assert f"about {near.more_labels} more label" in near.targets["y"].advice.text
    assert beyond.more_labels is None
    assert beyond.targets["y"].advice.verdict == "The goal is not in sight"
    assert campaign.status(0.01, error=2).more_labels == campaign.status(0.01).more_labels > 0


def test_few_labels_are_no_reason_to_give_up(tmp_path):
    status = labelled(tmp_path, STRAIGHT, 20).status(error=0.1)
    assert status.targets["y"].advice.verdict == "Too early to say"
    assert (status.next_step.action, status.next_step.rows) == ("ask", 30)


def test_a_goal_that_is_not_positive_is_refused(campaign, cli):
    done = cli("status", campaign.path, "--error", 0)
    assert (done.code, done.out) == (1, "")


@pytest.mark.parametrize(("truth", "is_told"), [(BENT, True), (STRAIGHT, False)])
def test_a_linear_campaign_is_told_only_when_flexible_is_clearly_better(tmp_path, truth, is_told):
    target = labelled(tmp_path, truth, model="linear").status().targets["y"]
    assert any("configure(model='flexible')" in warning for warning in target.warnings) == is_told
    assert not is_told or target.flexible_error < 2


def test_names_a_slipped_decimal_point(tmp_path, cli):
    campaign = labelled(tmp_path, STRAIGHT)
    row = campaign.ask(1)["row"][0]
    campaign.tell({row: 10 * STRAIGHT[int(row) - 1]})
    assert f"Check ID {row}:" in cli("status", campaign.path).out
    assert campaign.status().to_record()["error"]["value"] > 10, "the label counts in full"


def test_says_which_coefficients_are_dependent(tmp_path, cli):
    pool = POOL.with_columns(c=100 - pl.col("a") - pl.col("b"), heat=pl.Series(np.roll(NOISE, 1)))
    campaign = labelled(tmp_path, STRAIGHT, pool=pool)
    assert campaign.status().to_record()["dependent"] == [["a", "b", "c"]]
    assert "* a, b and c determine each other" in cli("status", campaign.path, "--trend").out


def test_every_missing_bound_has_its_explanation():
    assert set(CAUSES) == set(Reason) - {Reason.ALL_LABELS, Reason.EXACT}


def test_old_labels_alone_speak_only_for_rows_like_them(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", seed=1)
    campaign.tell({str(k + 1): STRAIGHT[k] for k in range(30)}, old=True)
    status = campaign.status(error=5)
    assert status.to_record()["error"]["high"] is None
    assert "rows like the labelled" in status.targets["y"].accuracy
    assert status.more_labels != 0


def test_forecasts_in_money(tmp_path):
    pool = POOL.with_columns(price=pl.Series(np.tile([20.0, 30.0], 300)))
    campaign = labelled(tmp_path, STRAIGHT, 40, pool, cost="price")
    status, spent = campaign.status(0.05), campaign.export()["price"].sum()
    found = status.to_record()
    assert found["spent"] == spent
    assert f"cost {spent:,.0f}." in status.headline
    assert found["more_cost"] == pytest.approx(found["more_labels"] * spent / 40)
    assert "costing about" in status.targets["y"].advice.text


def test_gives_the_noise_of_repeats(tmp_path, cli):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", seed=1)
    readings = {row: [STRAIGHT[int(row) - 1] + step for step in (-2, 0, 2)] for row in campaign.ask(12)[:, 0]}
    campaign.tell(readings, repeats=True)
    assert campaign.status().to_record()["repeat_noise"] == pytest.approx(2)
    assert "scatter by about 2." in cli("status", campaign.path).out


def test_a_wide_pool_is_advised_from_the_error(tmp_path, cli):
    vectors = np.random.default_rng(1).standard_normal((300, 6)) @ np.random.default_rng(2).standard_normal((6, 80))
    vectors += 0.1 * np.random.default_rng(3).standard_normal(vectors.shape)
    campaign = labelled(tmp_path, vectors[:, 0] + 0.1 * NOISE[:300], 60, pl.DataFrame({"embedding": vectors}))
    assert [campaign.status(epsilon).more_labels for epsilon in (None, 0.1)] == [None, None]
    assert campaign.status(error=1).more_labels == 0
    printed = cli("status", campaign.path, "--epsilon", 0.1).out
    assert "Pass --error" in printed
    assert "embedding has 80 coefficients" in printed
    assert "embedding[0]" not in printed


class TestAGoalForEachTarget:
    @staticmethod
    def measure(row):
        return [scale * STRAIGHT[int(row["row"]) - 1] for scale in (1, 100)]

    @pytest.fixture
    def two(self, tmp_path):
        campaign = ff.Campaign.create(tmp_path / "two.frugal", POOL, ["y", "big y"], seed=1, model="linear")
        rows = campaign.ask(60)["row"]
        labels = STRAIGHT[rows.cast(int) - 1]
        campaign.tell(pl.DataFrame({"row": rows, "y": labels, "big y": 100 * labels}))
        return campaign

    @pytest.mark.parametrize(
        ("error", "verdicts", "more"),
        [
            (2, ["Stop", "More labels will not help"], None),
            ({"big y": 200, "y": 2}, ["Stop", "Stop"], 0),
            (np.array([2, 200]), ["Stop", "Stop"], 0),
            ([0.1, 200], ["More labels will not help", "Stop"], None),
            ({"big y": 200}, [None, "Stop"], 0),
        ],
    )
    def test_each_is_judged_by_its_own(self, two, error, verdicts, more):
        status = two.status(error=error)
        assert [target.advice.verdict for target in status.targets.values()] == verdicts
        assert status.more_labels == more

    @pytest.mark.parametrize("error", [{"z": 1}, [1], [1, 2, 3], [1, -2], "12"])
    def test_goals_that_fit_no_target_are_refused(self, two, error):
        with pytest.raises(ff.InputError, match="error"):
            two.status(error=error)

    def test_a_run_stops_when_all_are_met(self, two):
        result = two.run(self.measure, 100, error={"y": 2, "big y": 200})
        assert (result.stop_reason, result.failed) == (Stop.ERROR, 0)
        assert result.labelled <= 6  # one small round, to test the extreme predictions

    def test_the_command_line_names_them(self, two, cli):
        goals = ["--error", "big y=200", "--error", "y = 2"]
        done = cli("status", two.path, *goals)
        assert done.out.index("below 2 is met") < done.out.index("below 200 is met")
        assert "--error 'big y=200' --error 'y = 2' --out" in done.err
        assert "frugalfit report" in cli("status", two.path, *goals[:2]).err
        two.run(self.measure, 100, error=[2, 200])
        assert "added 0 labels" in cli("run", two.path, "--budget", 100, *goals, "--", "absent").err
        assert cli("report", two.path, *goals, "--out", "page.html").code == 0
        assert "below 200 is met" in Path("page.html").read_text(encoding="utf-8")

    @pytest.mark.parametrize("goals", [[1, 600], ["y=1", "y=600"], [1, "y=600"], ["y=1", 600], ["y=low"], ["z=1"]])
    def test_the_command_line_drops_no_goal(self, two, cli, goals):
        done = cli("status", two.path, *(word for goal in goals for word in ("--error", goal)))
        assert (done.code, done.out) == (1, "")
        assert "--error" in done.err


def test_a_target_with_no_label_yet_hides_no_other(tmp_path, cli):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, ["y", "z"], goal="total", seed=1)
    campaign.tell(campaign.ask(12).with_columns(y=pl.col("a")))
    out = cli("status", campaign.path, "--margin", 100).out
    assert "The labels so far are 12 of y and 0 of z" in out
    assert "too early to give the total of z" in out
    assert "until this target has labels" in out
    cli("report", campaign.path, "--margin", 100, "--out", "r.html")
    assert "too early to give the total of z" in Path("r.html").read_text(encoding="utf-8")


def test_advice_names_labels_beyond_a_limit_as_the_obstacle(tmp_path):
    campaign = labelled(tmp_path, ["<22" if y < 22 else y for y in STRAIGHT], 30)
    advice = campaign.status(error=3).targets["y"].advice
    assert advice.more_labels is None
    assert "beyond a limit" in advice.text
    campaign.configure(range="14:")
    assert "beyond a limit" not in campaign.status(error=3).targets["y"].advice.text


def test_a_doubtful_label_comes_before_the_answer_and_is_not_blamed_on_the_model(tmp_path, cli):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", POOL, "y", goal="maximize", seed=1)
    ids = campaign.ask(25)[:, 0]
    campaign.tell({row: STRAIGHT[int(row) - 1] * (100 if row == ids[3] else 1) for row in ids})
    cli("report", campaign.path, "--out", "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.count("Check ID") == 1
    assert page.index("Check ID") < page.index("The best row so far")
    assert "model is poor" not in page


def test_a_margin_that_needs_more_labels_is_not_blamed_on_the_error(tmp_path):
    campaign = labelled(tmp_path, STRAIGHT, 60, POOL.head(80), goal="total")
    assert campaign.status(error=5).more_labels == 0
    both, alone = (campaign.status(error=error, margin=0.01) for error in (5, None))
    assert both.more_labels == alone.more_labels == 20
    assert "may be met already" not in both.advice[0].text


def test_rounding_is_no_floor_under_the_error(tmp_path):
    campaign = labelled(tmp_path, STRAIGHT - NOISE, 20, POOL.head(25))
    assert "should not fall below" not in campaign.status(error=1e-3).advice[0].text


def test_gives_the_settings_of_the_best_row(tmp_path, cli):
    campaign = labelled(tmp_path, STRAIGHT, 20, POOL.cast(pl.Float32), goal="maximize")
    id_ = campaign.best(1)[0, 0]
    a, b = POOL.row(int(id_) - 1)
    assert f"The settings of ID {id_} are: a = {a}, b = {b}." in cli("status", campaign.path).out


def test_advises_the_same_first_order_as_init(cli):
    POOL.write_csv("pool.csv")
    assert "ask c.frugal -n 20 " in cli("init", "c.frugal", "--pool", "pool.csv", "--target", "y").err
    Path("order.xlsx").touch()
    assert cli("status", "c.frugal").err.endswith("ask c.frugal -n 20 --out order2.xlsx\n")
