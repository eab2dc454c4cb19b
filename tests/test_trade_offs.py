"""Several goals at once, and a value to match."""

import json
import math

import moocore
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import frugalfit as ff
from frugalfit.backtest import backtest
from frugalfit.cli import app
from frugalfit.goals.hypervolume import HypervolumeGain, UtilityScale
from frugalfit.goals.text import split_goals

X = pl.DataFrame(np.random.default_rng(0).uniform(size=(200, 2)), ["a", "b"])


def made(rows):
    """The front is where b is 0.3. Along it, a buys hardness at the cost of wear."""
    a, off = rows["a"].to_numpy(), 3 * (rows["b"].to_numpy() - 0.3) ** 2
    return pl.DataFrame({"wear": a**2 + off, "hardness": a - off})


Y = made(X)
BOTH = ff.Pareto(ff.Maximize("hardness"), ff.Minimize("wear"))
FRONT = np.flatnonzero(moocore.is_nondominated(Y.to_numpy(), maximise=[False, True]))


def never(rows):
    raise AssertionError("A label was paid for.")


def command(*words):
    done = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


@pytest.fixture(autouse=True)
def _in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model():
    return ff.learn(X, Y.__getitem__, 24, goal=BOTH, round_size=12, rng=0)


@pytest.mark.parametrize("goals", [2, 3, 4])
def test_the_gain_along_rays_is_the_exact_gain_in_hypervolume(goals):
    rng = np.random.default_rng(goals)
    points, gain = rng.uniform(0.3, 1, (5, goals)), HypervolumeGain(5000, goals, rng)
    points[-1] += 0.3
    reach = gain.reach(np.repeat(points[:, None], 5000, axis=1))
    gain.take(reach[:-1])
    before, after = (moocore.hypervolume(each, ref=np.zeros(goals), maximise=True) for each in (points[:-1], points))
    part_of_the_unit_ball = math.pi ** (goals / 2) / math.gamma(goals / 2 + 1) / 2**goals
    found = part_of_the_unit_ball * np.exp(gain.log_gain(reach, np.ones(5)))
    assert found == pytest.approx([0, 0, 0, 0, after - before], rel=0.03, abs=1e-30)


def test_the_scale_ignores_units_and_keeps_every_row_in_order():
    utilities = np.c_[np.arange(9.0), [0, 0, 0, 0, 0, 0, 0, -1, -2], np.ones(9)]
    points, other = (UtilityScale.of(each).coordinates(each) for each in (utilities, 1000 * utilities - 7))
    assert points == pytest.approx(other)
    assert (points > 0).all()
    assert (np.sign(np.diff(points, axis=0)) == np.sign(np.diff(utilities, axis=0))).all()


def test_a_round_spreads_along_the_front(model):
    chosen = model.sample.indices[12:]
    assert len(FRONT) < len(Y) / 3
    assert np.isin(chosen, FRONT).sum() >= 10
    assert np.histogram(X["a"][chosen], 3, (0, 1))[0].min() >= 1


def test_best_has_both_ends_and_survives_saving(model):
    best = model.best(X, 5)
    assert np.isin(best, FRONT).all()
    assert {Y["hardness"].arg_max(), Y["wear"].arg_min()} <= set(best[1:])
    model.save("model.json")
    assert (ff.Model.load("model.json").best(X, 5) == best).all()


def test_a_lucky_reading_does_not_put_a_row_on_the_front():
    readings = Y.to_numpy() + np.random.default_rng(1).normal(0, 0.1, Y.shape)
    lucky = int(np.abs(X.to_numpy() - [0.5, 0.55]).sum(axis=1).argmin())
    readings[lucky] = Y.to_numpy()[lucky] + [-0.35, 0.35]
    rows = np.union1d(np.arange(70), lucky)
    assert moocore.is_nondominated(readings[rows], maximise=[False, True])[rows == lucky]
    fitted = ff.fit(X, ff.Sample.given(rows), readings[rows], model="flexible")
    assert lucky not in fitted.best(X, 200, goal=ff.Pareto(ff.Maximize(1), ff.Minimize(0)))


def test_a_match_is_found_and_saved():
    found = ff.learn(X, Y.__getitem__, 16, goal=ff.Match(0.5, "hardness"), round_size=10, rng=0)
    nearest = np.argsort(np.abs(Y["hardness"].to_numpy() - 0.5))
    assert np.isin(found.sample.indices[10:], nearest[:25]).all()
    found.save("model.json")
    assert ff.Model.load("model.json").best(X, 1)[0] in nearest[:3]


def test_within_ranges_with_a_known_price_a_match_failures_and_costs():
    def oracle(settings):
        return made(settings).select(pl.when(settings["b"] < 0.85).then(pl.all()))

    space = ff.Space({"a": (0, 1), "b": (0, 1)}, define="price = 1 + a + 0.1 * b")
    goal = ff.Pareto(ff.Match(0.6, "hardness"), ff.Minimize("price"), spec=ff.Spec(high=0.3, target="wear"))
    found = ff.learn(space, oracle, 33, goal=goal, cost="price", round_size=12, rng=0)
    best = made(found.pool[found.best(found.pool, 4)])
    assert found.pool["price"][found.sample.indices].sum() <= 33
    assert best["wear"].max() <= 0.31
    assert best["hardness"].max() >= 0.5


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (lambda: ff.Pareto(ff.Maximize("wear"), ff.Minimize("wear")), "two goals for 'wear'"),
        (lambda: ff.Pareto(ff.Maximize(), ff.Match(3)), "two goals"),
        (lambda: ff.Pareto(ff.Maximize(), ff.Maximize("a"), ff.Minimize(X["a"])), "two goals for 'a'"),
        (lambda: ff.Pareto(*map(ff.Maximize, range(5))), "two to four"),
        (lambda: ff.Pareto(ff.Maximize()), "two to four"),
        (lambda: ff.Pareto(ff.Maximize(), ff.Spec(1)), "as a spec"),
        (lambda: ff.Pareto(ff.Maximize("a"), ff.Minimize("b")), "no label is needed"),
        (lambda: ff.Pareto(ff.Maximize(1), ff.Match(5), spec=ff.Spec(high=4)), "breaks the spec"),
        (lambda: [ff.Maximize(0), ff.Minimize(1)], "Pareto"),
        (lambda: ff.Minimize("a"), "no label is needed"),
        (lambda: ff.Match("wear"), "must be a number"),
    ],
)
def test_goals_that_make_no_sense_cost_no_label(goal, words):
    with pytest.raises(ff.InputError, match=words):
        ff.learn(X, never, 16, goal=goal())


def test_a_name_that_the_oracle_lacks_loses_no_label():
    with pytest.raises(ff.InputError, match="The targets are wear, hardness") as refusal:
        ff.learn(X, Y.__getitem__, 16, goal=ff.Maximize("hardnes"), round_size=8, rng=0)
    assert (refusal.value.labels == Y[refusal.value.sample.indices].to_numpy()).all()
    assert len(refusal.value.labels) == 8


def test_a_semicolon_may_be_part_of_a_name():
    assert split_goals(["maximize a;b; minimise c", "match d=1"]) == ["maximize a;b", "minimise c", "match d=1"]


def test_in_a_campaign_its_status_and_its_report(tmp_path):
    X.with_columns(price=1 + X["b"]).write_csv("pool.csv")
    start = ("init", "c", "--pool", "pool.csv", "--target", "wear", "--target", "hardness", "--drop", "price")
    for other, words in (("minimize wear", "two goals"), ("total", "Give it alone"), ("match hardness", "no value")):
        with pytest.raises(ff.InputError, match=words):
            command(*start, "--goal", "maximize wear", "--goal", other)
    command(*start, "--goal", "maximize hardness", "--goal", "minimize price", "--goal", "match wear=0.3", "--seed", 0)
    campaign = ff.Campaign("c")
    for _ in range(2):
        order = campaign.ask(10)
        campaign.tell(order.with_columns(made(order)))
    status = json.loads(command("status", "c", "--json").stdout)
    best, front = campaign.best(6), {row["id"]: row for row in status["front"]}
    assert len(best) == 6
    for row in best.iter_rows(named=True):
        own = front[str(row[best.columns[0]])]
        assert (own["value"], own["targets"]["wear"]["value"]) == pytest.approx((row["hardness"], row["wear"]))
    assert status["best"] == status["front"][0]
    assert status["front_growth"][0] < status["front_growth"][1] == 1
    assert [row["known"]["price"] for row in front.values() if "lowest price" in (row["role"] or "")] == [
        pytest.approx(1 + X["b"].min())
    ]
    command("report", "c", "--out", "r.html")
    page = (tmp_path / "r.html").read_text()
    order = (
        "front, measured",
        "front, predicted",
        "<strong>best balance",
        "lowest price</strong>",
        'headline">The front',
    )
    assert [page.index(words) for words in order] == sorted(page.index(words) for words in order)


def test_a_backtest_misses_less_of_the_front_than_random_rows():
    ours, random = backtest(X, Y, budgets=[14], trials=1, goal=BOTH)
    assert 0 <= ours.scores["median_missed"] < random.scores["median_missed"] < 1
    X.hstack(Y).write_csv("table.csv")
    words = ("--target", "wear", "--target", "hardness", "--goal", "maximize hardness", "--goal", "minimize wear")
    words += ("--spec", "a <= 0.2", "--budget", 200, "--trials", 1, "--method", "uniform", "--json")
    (every_row,) = json.loads(command("backtest", "table.csv", *words).stdout)
    assert (every_row["median_missed"], every_row["mean_labels"]) == (0, (X["a"] <= 0.2).sum())


def test_a_campaign_answers_while_labels_are_few_lacking_or_beyond_a_limit():
    goals = ["maximize hardness", "match wear=0.3"]
    campaign = ff.Campaign.create("c", X, ["wear", "hardness"], goal=goals, spec="hardness >= 5", seed=0)
    order = campaign.ask(12)
    results = order.with_columns(made(order))
    for told in (results[:2].drop("wear"), results.drop("wear"), results[:1]):
        campaign.tell(told)
        answer = campaign.status().answer
        assert answer.is_too_early
        assert answer.to_record() == {"best": None, "front": []}
    campaign.tell(results[1:].with_columns(wear=pl.when(pl.col("wear") < 0.2).then(pl.lit("<0.2")).otherwise("wear")))
    assert [notice.code for notice in campaign.status().answer.notices] == ["none_sure_to_pass"]
    assert len(campaign.ask(3)) == 3
    campaign.configure(spec=[])
    assert campaign.status().to_record()["front"]


def test_a_round_leaves_the_pending_rows_their_part_of_the_front():
    campaign = ff.Campaign.create("c", X, ["wear", "hardness"], goal="maximize hardness; minimize wear", seed=0)
    order = campaign.ask(20)
    campaign.tell(order.with_columns(made(order)))
    ordered = np.sort([campaign.ask(1)["a"][0] for _ in range(4)])
    assert np.diff(ordered).min() > 0.04
