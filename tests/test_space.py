"""Ranges in place of a pool, defined columns, and specs on known columns."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist

import frugalfit as ff
from frugalfit.factors.formulas import with_defined
from frugalfit.factors.neighbours import Neighbours
from frugalfit.goals.ranking import PoolPosterior
from frugalfit.pool import as_pool
from frugalfit.tables.reading import read_table

FACTORS = {"a": (10, 70, 0.5), "b": (10, 70, 0.5), "c": (0, 30, 0.5), "heat": (100, 200, 5), "oven": ["gas", "fan"]}
BLEND = ff.Space(FACTORS, mixture="a + b + c = 100", where="a <= 3 * b", define="price = 0.02 * a + 0.01 * b", size=150)
SQUARE = ff.Space({"x": (0, 1), "z": (0, 1)}, define="cost = 1 + x", size=30)


def strength(rows):
    return (rows["a"] - 0.01 * (rows["heat"] - 165) ** 2 + 4 * (rows["oven"] == "fan").cast(int)).to_numpy()


def peak(rows):
    return -((rows["x"] - 0.317) ** 2 + (rows["z"] - 0.742) ** 2).to_numpy()


def keeps_to_blend(rows):
    a, b, c, heat = (rows[name].to_numpy() for name in ("a", "b", "c", "heat"))
    on_steps = (np.c_[a, b, c] % 0.5 == 0).all() and (heat % 5 == 0).all()
    within = (np.c_[a, b, c, heat] >= [10, 10, 0, 100]).all() and (np.c_[a, b, c, heat] <= [70, 70, 30, 200]).all()
    priced = np.allclose(rows["price"], 0.02 * a + 0.01 * b)
    return on_steps and within and priced and (a + b + c == 100).all() and (a <= 3 * b).all()


def rounds(campaign, truth, count, size=8):
    orders = []
    for _ in range(count):
        orders.append(order := campaign.ask(size))
        campaign.tell(order.with_columns(y=truth(order)))
    return pl.concat(orders, how="vertical_relaxed")


def test_moves_keep_to_the_rules_and_reach_their_boundaries():
    moves = Neighbours(BLEND, np.random.default_rng(0))
    rows = BLEND.frame(moves.around(BLEND.points(BLEND.draw(5, 0)), 1000, 0.02, 0.4))
    assert len(rows) > 950
    assert keeps_to_blend(rows)
    assert (rows["c"] == 0).any()
    assert (rows["a"] == 3 * rows["b"]).any()


def test_a_search_leaves_its_first_rows_and_can_be_saved_and_continued(tmp_path):
    model = ff.learn(SQUARE, peak, 18, goal=ff.Maximize(), round_size=9, rng=0)
    model.save(tmp_path / "model.json")
    loaded = ff.Model.load(tmp_path / "model.json")
    assert loaded.pool.equals(model.pool)
    more = ff.learn(SQUARE, peak, 6, round_size=3, after=loaded.sample, labels=loaded.labels, rng=1)
    assert more.pool[: len(model.pool)].equals(model.pool)
    assert len(more.pool) <= 30 + 15
    assert np.array_equal(peak(more.pool[more.sample.indices]), more.labels)
    assert peak(more.pool[more.best(more.pool, 1)])[0] > -2e-4 > peak(more.pool[:30]).max()
    with pytest.raises(ff.InputError, match="not a random sample"):
        more.mean(more.pool)


def test_an_exception_carries_the_settings_of_its_labels():
    def failing(rows, calls=[]):  # noqa: B006
        calls.append(rows)
        return peak(rows) if len(calls) < 3 else 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        ff.learn(SQUARE, failing, 30, goal=ff.Maximize(), round_size=8, rng=0)
    sample = caught.value.sample
    assert len(sample) == 16
    assert np.array_equal(peak(sample.pool[sample.indices]), caught.value.labels)


def test_a_defined_column_can_be_the_goal_and_the_price():
    goal = ff.Minimize("cost", spec=ff.Spec(low=0.6))
    model = ff.learn(SQUARE, lambda rows: rows["x"] + 0.1 * rows["z"], 36, goal=goal, cost="cost", round_size=8, rng=0)
    assert model.pool["cost"][model.sample.indices].sum() <= 36
    assert model.pool["cost"][model.best(model.pool, 1)][0] == pytest.approx(1.5, abs=0.02)


def test_a_round_is_not_spent_on_one_spot():
    def noisy(rows):
        return peak(rows) + np.random.default_rng(len(rows)).normal(0, 0.02, len(rows))

    space = ff.Space({"x": (0, 1), "z": (0, 1)}, size=200)
    models = [ff.learn(space, noisy, 16, goal=ff.Maximize(), round_size=8, rng=seed) for seed in range(4)]
    gaps = np.array([pdist(model.pool[model.sample.indices[8:]].to_numpy()) for model in models])
    assert np.median(gaps) > 0.05
    assert np.mean(gaps < 0.02, axis=1).max() < 0.5


@pytest.mark.parametrize("goal", [ff.Maximize(), ff.Minimize()])
def test_a_search_expects_the_worst_far_from_its_labels(goal):
    def bump(rows):
        return goal.sign * (5 + np.exp(30 * peak(rows)))

    model = ff.learn(SQUARE, bump, 16, goal=goal, round_size=8, rng=0)
    (objective,) = model.objectives
    far = objective.predictor.mean(np.array([[50.0, 50.0, 51.0]]))
    assert goal.sign * far == pytest.approx(np.min(goal.sign * objective.labels))


def test_the_own_fit_has_a_say_in_one_row_of_a_round_unless_it_is_plainly_better():
    model = ff.learn(SQUARE, lambda rows: np.exp(30 * peak(rows)), 8, goal=ff.Maximize(), round_size=8, rng=0)
    (objective,), pool, goal = model.objectives, as_pool(model.pool[SQUARE.names]), model.sample.goal.in_space()
    assert objective.held_out.optimism > 1

    def first_and_next(**verdict):
        """Return the log acquisitions for a round's first two rows. With no verdict there is no second fit."""
        objectives = (replace(objective, **{"ranks_rows": False, "is_outdone": False} | verdict),) if verdict else ()
        posterior = PoolPosterior(replace(model, objectives=objectives), pool, True)
        after_taking = goal.batch_acquisition(posterior, pool.take(np.arange(len(pool))), {})
        return after_taking(None), after_taking(0)

    own, second = first_and_next(), first_and_next(ranks_rows=True)
    assert not np.allclose(own[1], second[1])
    for is_outdone, trusted in ((False, second), (True, own)):
        first, following = first_and_next(is_outdone=is_outdone)
        np.testing.assert_allclose(np.exp(first), np.exp(own[0]) + np.exp(second[0]))
        np.testing.assert_allclose(following, trusted[1])


def test_a_search_starts_with_every_level_and_no_corners():
    space = ff.Space({"x": (0, 1), "z": (0, 1), "kind": list("abcdefgh")}, size=5)
    pool = ff.learn(space, peak, 3, goal=ff.Maximize(), rng=0).pool
    assert pool["kind"].n_unique() == 8
    assert not (pool["x"].is_in([0.0, 1.0]) & pool["z"].is_in([0.0, 1.0])).any()


def test_a_mean_gets_an_even_draw():
    # The corners of a spanning pool would raise this mean from 1/5 to about 0.26.
    model = ff.learn(ff.Space({"x": (-1, 1), "z": (0, 1)}, size=1024), lambda r: r["x"] ** 4, 20, goal=ff.Mean(), rng=0)
    assert len(model.pool) == 1024
    assert (model.pool["x"] ** 4).mean() == pytest.approx(0.2, abs=0.002)


def test_a_campaign_keeps_to_its_space_as_that_changes(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", BLEND, "y", goal="maximize", spec="price <= 1.3", seed=1)
    first = rounds(campaign, strength, 3)
    assert keeps_to_blend(first)
    assert 1.29 <= first["price"].max() <= 1.3
    assert first.drop("row", "y").is_unique().all()
    assert campaign.status().pool <= 150 + 16
    with pytest.raises(ff.InputError, match="not a random sample"):
        campaign.total()

    campaign.configure(range="heat=100:140", spec="price <= 1.5")
    later = rounds(campaign, strength, 1)
    assert keeps_to_blend(later)
    assert later["heat"].max() == 140
    assert 1.3 < later["price"].max() <= 1.5
    assert campaign.best(1000)["heat"].max() == 140
    everything = campaign.predict(full=True)
    assert first.drop("y").join(everything, on=first.drop("y").columns).height == len(first)

    campaign.configure(factors={"heat": (100, 250, 5), "oven": ["gas", "fan", "steam"]})
    assert campaign.best(1000)["heat"].max() > 240
    assert "steam" in campaign.predict(full=True)["oven"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"where": "a >= 80"}, "No candidate can meet 'a >= 80'"),
        ({"spec": "price <= 0.1"}, "price <= 0.1"),
        ({"spec": "prize <= 1"}, "'prize', which is not a target or a column"),
        ({"factors": {"cold": (0, 1)}}, "no factor 'cold'"),
        ({"range": "oven=0:1"}, "has levels"),
        ({"goal": "total"}, "not a random sample"),
    ],
)
def test_a_change_that_cannot_be_changes_nothing(tmp_path, change, cause):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", BLEND, "y", goal="maximize", seed=1)
    before = campaign.path.read_bytes()
    with pytest.raises(ff.InputError, match=cause):
        campaign.configure(**change)
    assert campaign.path.read_bytes() == before


def test_a_part_of_a_space_has_the_given_settings():
    rows = BLEND.at({"heat": "150", "oven": "fan", "c": 5}).draw(20, 0)
    assert keeps_to_blend(rows)
    assert rows.select("heat", "oven", "c").unique().rows() == [(150, "fan", 5)]
    with pytest.raises(ff.InputError, match="heat = 152, since it takes 100 to 200 in steps of 5"):
        BLEND.at({"heat": 152})
    with pytest.raises(ff.InputError, match="decimal or thousands"):
        ff.Space({"speed": (0, 2000)}).at({"speed": "1,000"})


def test_a_set_of_levels_has_one_order():
    assert ff.Space({"oven": set("hgfedcba")}).factors[0].labels == tuple("abcdefgh")


def test_a_space_is_stored_whole():
    normal = {"distribution": "lognormal", "mean": 3, "sd": 1}
    space = ff.Space({"k": normal, "n": {**normal, "distribution": "normal", "step": 0.5}, "code": ["01", "2"]})
    assert ff.Space(**space.to_record()).draw(50, 0).equals(space.draw(50, 0))


def test_rows_of_a_table_that_break_a_known_spec_are_left_alone(tmp_path):
    pool = SQUARE.draw(120, 0).drop("cost")
    options = {"goal": "maximize", "define": "ratio = x / (z + 1)", "spec": "ratio <= 0.3", "seed": 0}
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", **options)
    orders = rounds(campaign, lambda rows: rows["x"], 2)
    assert np.allclose(orders["ratio"], orders["x"] / (orders["z"] + 1))
    assert orders["ratio"].max() <= 0.3
    campaign.add(pl.DataFrame({"x": [0.9, 0.1], "z": [0.123, 0.123]}))
    best = campaign.best(200)
    assert len(best) == (pool["x"] / (pool["z"] + 1) <= 0.3 + 1e-12).sum() + 1
    assert best["y_low"].is_finite().all()
    with pytest.raises(ff.InputError, match="stays barred"):
        campaign.bar(["121"], undo=True)
    campaign.bar(["121"])
    campaign.configure(spec=[])
    assert campaign.status().barred == 1


def test_a_known_column_in_single_precision_meets_a_limit_that_it_equals(tmp_path):
    pool = pl.DataFrame({"x": np.linspace(0, 1, 40), "price": np.tile(np.float32([4.3, 5]), 20)})
    spec = ["price <= 4.3", "y >= -5"]
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", goal="maximize", spec=spec, seed=0)
    assert campaign.status().barred == 20
    campaign.tell(campaign.ask(10).with_columns(y=pl.col("x") ** 2))
    assert campaign.predict(pool)["chance"].round().to_list() == [1, 0] * 20


def test_a_prediction_has_its_defined_column_and_no_chance_against_a_known_spec(tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", SQUARE, "y", spec=["y >= 0.2", "cost <= 1.8"], seed=0)
    assert len(rounds(campaign, lambda rows: rows["x"], 1, 40)) == 40  # That is more than the pool started with.
    found = campaign.predict(pl.DataFrame({"x": [0.7, 0.9], "z": [0.5, 0.5]}), full=True)
    assert found["cost"].to_list() == [1.7, 1.9]
    assert found["chance"].to_list() == pytest.approx([1, 0], abs=0.05)


def test_learn_takes_a_spec_on_a_column():
    pool, goal = SQUARE.draw(120, 0).drop("cost"), ff.Maximize(spec=ff.Spec(high=0.5, target="x"))
    model = ff.learn(pool, lambda rows: pool["x"][rows] + pool["z"][rows], 16, goal=goal, round_size=8, rng=0)
    assert pool["x"][model.sample.indices].max() <= 0.5
    other = SQUARE.draw(40, 1)
    assert other["x"][model.best(other, 40)].max() <= 0.5


@pytest.mark.parametrize(
    ("formula", "cause"),
    [("p = 2 * xx", "names 'xx', which is not a column. Did you mean 'x'"), ("x = z", "there already"), ("x * z", "no name"),
     ("p = x * z", "not linear"), ("p = y + 1", "a target"), ("p = x + 2 #z", "has a #")],
)  # fmt: skip
def test_a_bad_formula_makes_no_campaign(tmp_path, formula, cause):
    with pytest.raises(ff.InputError, match=cause):
        ff.Campaign.create(tmp_path / "c.frugal", SQUARE.draw(20, 0).with_columns(y=1.5), "y", define=formula)
    assert not list(tmp_path.iterdir())


def test_a_number_in_a_formula_is_never_taken_for_a_column():
    spectra = read_table({"mass": [500.0, 250.0], "0": [1.0, 2.0], "1000": [4.0, 8.0]})
    with pytest.raises(ff.InputError, match="1000, which is both a number and a column's name"):
        with_defined(spectra, ["kg = mass / 1000"], [])
    cells = with_defined(spectra, ["kg = mass / 1000e0 + 0.5", "ratio = '0' / \"1000\""], []).cells
    assert cells.select("kg", "ratio").rows() == [(1, 0.25), (0.75, 0.25)]


@pytest.mark.parametrize(
    ("goal", "spec"), [("maximize y", "z <= 6.5"), ("maximize price", "z <= 6.5")], ids=["target", "known column"]
)
@pytest.mark.parametrize(("step", "is_hopeful"), [(1, False), (0.01, True)])
def test_the_chance_of_a_better_row_counts_only_settings_on_the_steps(tmp_path, goal, spec, step, is_hopeful):
    """The spec ends at x = 6.5. In whole steps nothing beats x = 6, and fine steps have better settings next to it."""
    space = ff.Space({"x": (0, 20, step), "w": (0, 20, 1)}, define="price = 2 * x", size=30)
    campaign = ff.Campaign.create(tmp_path / "c", space, ["y", "z"], goal=goal, spec=spec, seed=0)
    x, w = np.array([(x, w) for x in (0, 3, 5, 6, 7, 10, 15, 20) for w in (0, 7, 13, 20)]).T
    noise = 0.01 * np.random.default_rng(0).standard_normal((2, len(x)))
    campaign.tell(pl.DataFrame({"x": x, "w": w, "y": x - 0.2 * w + noise[0], "z": x + noise[1]}), old=True)
    chance = campaign.status().answer.details["improvement_chance"]
    assert (chance > 0.9) if is_hopeful else (chance < 0.1)
