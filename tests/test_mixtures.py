"""Curves, maps, sliders and predictions keep a mixture's total."""

import numpy as np
import polars as pl
import pytest

import frugalfit as ff
from frugalfit.campaign.snapshot import take_snapshot
from frugalfit.campaign.what_if import Profiler
from frugalfit.fitting.effects import Effects
from frugalfit.geometry.mixtures import Mixture, find_mixtures, moved

RANGES = {"a": (30, 60, 0.1), "b": (5, 25, 0.1), "c": (15, 60, 0.1), "trace": (0, 0.5, 0.1), "heat": (20, 80, 5)}
SUM = "a + b + c + trace = 100"
POOL = ff.candidates(RANGES, 300, mixture=SUM, rng=0)


def strength(rows):
    return (3 * rows["a"] + 2 * rows["b"] + rows["c"] + 0.01 * rows["heat"]).to_numpy()


def mixtures_in(rows):
    return [each.parts.tolist() for each in find_mixtures(rows, np.array([rows.min(axis=0), rows.max(axis=0)]))]


@pytest.fixture(scope="module")
def model():
    return ff.learn(POOL, lambda rows: strength(POOL[rows]), 20, model="linear", rng=0)


def test_the_other_parts_move_in_piepels_direction_until_they_reach_their_limits():
    blend = Mixture(np.arange(3), np.ones(3), 100, np.array([0.0, 10, 20]), np.array([70.0, 25, 100]))
    start = np.tile([30.0, 20, 50], (3, 1))
    rows, is_whole = moved(start, [0], np.array([[50], [0], [80]]), [blend])
    # Above their low ends the others have 10 and 30. They lose half of that, or gain until b is at 25.
    assert rows[:2].tolist() == [[50, 15, 35], [0, 25, 75]]
    assert is_whole.tolist() == [True, True, False]
    assert moved(start[:1], [0], np.array([40]), [blend], locked=[1])[0].tolist() == [[40, 20, 40]]
    assert moved(np.array([[70.0, 10, 20]]), [0], np.array([51]), [blend])[0].tolist() == [[51, 13, 36]]


def test_fixed_sums_are_found_among_other_columns_and_after_rounding():
    rng = np.random.default_rng(0)
    first, second = 100 * rng.dirichlet([2, 2, 2, 1], 200), rng.dirichlet([1, 1], 200)
    price, levels = first @ [1, 2, 4, 9], np.eye(3)[rng.integers(3, size=200)]
    assert mixtures_in(np.c_[first, second, price, levels, rng.random(200)]) == [[0, 1, 2, 3], [4, 5]]
    assert mixtures_in(first.round()) == [[0, 1, 2, 3]]
    assert mixtures_in(np.c_[first[:, :3], price]) == []


def test_the_note_on_dependent_columns_keeps_the_smallest_part(model):
    assert model.dependent_features == [["a", "b", "c", "trace"]]


def test_a_plain_pools_curve_and_map_stay_on_its_total(model):
    effects = Effects(model.population(POOL))
    curve = effects.curve(effects.population.inputs[0], 0.9)
    # More a displaces b and c, so each unit gains between 3 - 2 and 3 - 1, apart from the trace.
    slopes = np.diff(curve.mean) / np.diff(curve.values)
    assert curve.is_part
    assert 1 < slopes.min() <= slopes.max() < 2.1
    found = effects.slice_through(0, effects.population.inputs[::2])
    rest = 100 - np.add.outer(found.values[1], found.values[0])
    assert np.isfinite(found.mean[(rest > 5.01) & (rest < 25.49)]).all()
    assert np.isnan(found.mean[(rest < 4.99) | (rest > 25.51)]).all()


def test_a_rule_does_not_lend_a_factor_the_effect_of_another():
    space = ff.Space({"a": (0, 1), "b": (0, 1)}, where="a <= b", size=300)
    model = ff.learn(space, lambda rows: rows["b"].to_numpy(), 12, model="linear", rng=0)
    effects = Effects(model.population(model.pool))
    assert np.ptp(effects.curve(effects.population.inputs[0], 0.9).mean) < 1e-6


def test_a_saved_model_marks_a_row_that_does_not_add_up(model, tmp_path):
    model.save(tmp_path / "model.json")
    rows = POOL[:2].with_columns(pl.col("c") + pl.Series([0.0, 1.0]))
    assert ff.Model.load(tmp_path / "model.json").outside(rows).tolist() == [False, True]


@pytest.mark.parametrize("pool", [POOL, ff.Space(RANGES, mixture=SUM, size=300)], ids=["pool", "space"])
def test_predict_names_a_wrong_total_and_sliders_keep_theirs(pool, tmp_path):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pool, "y", model="linear", seed=0)
    order = campaign.ask(15)
    campaign.tell(order.with_columns(y=strength(order)))
    with ff.collect_notices() as notices:
        campaign.predict(POOL[:2].with_columns(pl.col("a") + pl.Series([0.0, 5.0])))
    assert [notice.code for notice in notices] == ["wrong_total"]
    assert "ID '2', a, b, c and trace add up to 105, not 100." in str(notices[0])

    profiler, start = Profiler(take_snapshot(campaign.path)), np.array([40, 20, 39.7, 0.3, 50])
    free, held = (profiler.moved(start, 0, np.array([47.3]), locked)[0] for locked in ([], [2, 3]))
    assert free[0] == 47.3
    assert free[:4].sum() == pytest.approx(100, abs=1e-9)
    assert free[1:3] == pytest.approx(free[1:3].round(1), abs=1e-9)
    assert held.tolist() == [47.3, 12.7, 39.7, 0.3, 50]
    assert profiler.moved(start, 0, np.array([60.0]), [2, 3])[0].tolist() == [55, 5, 39.7, 0.3, 50]
