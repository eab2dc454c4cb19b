"""Pools made from ranges."""

import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats

from frugalfit import InputError, collect_notices
from frugalfit.factors import candidates
from frugalfit.factors.constraints import parse
from frugalfit.factors.reading import read_factors
from frugalfit.factors.region import Region

GLAZE = {"silica": (40, 70), "flux": (10, 40), "clay": (5, 30)}


def test_a_table_of_factors_gives_every_kind_of_column(tmp_path):
    (tmp_path / "factors.csv").write_text(
        "name,low,high,step,levels,scale\noven (C),150,230,20,,\nrest,0.1,1000,,,log\nsalt,0.25,1.5,,,\n"
        "flour,,,,rye; wheat;spelt,\nfolds,,,,2;4;8,\n"
    )
    pool = candidates(tmp_path / "factors.csv", 900, where="oven (C) + 10 folds <= 260", rng=0)
    assert pool.n_unique() == len(pool) == 900
    assert set(pool["oven (C)"]) == {150, 170, 190, 210, 230}
    assert set(pool["folds"]) == {2, 4, 8}
    assert (pool["oven (C)"] + 10 * pool["folds"]).max() == 250
    assert pool["flour"].value_counts()["count"].min() > 270
    assert 0.4 < (pool["rest"] < 10).mean() < 0.6
    assert all(float(f"{value:.3g}") == value for value in pool["rest"])
    assert all(round(value, 2) == value for value in pool["salt"])
    assert pool.equals(candidates(tmp_path / "factors.csv", 900, where="oven (C) + 10 folds <= 260", rng=0))


def test_a_mixture_has_its_corners_and_edges():
    pool = candidates(GLAZE, 600, mixture="silica + flux + clay = 100", rng=0)
    np.testing.assert_allclose(pool.sum_horizontal(), 100, atol=1e-9)
    corners = {(40, 30, 30), (40, 40, 20), (55, 40, 5), (70, 25, 5), (70, 10, 20), (60, 10, 30)}
    assert corners <= set(pool.rows())
    for name, ends in GLAZE.items():
        assert (pool[name].min(), pool[name].max()) == ends
        assert all((pool[name] == end).sum() > 6 for end in ends)


def test_the_inside_is_more_even_than_random_points():
    pool = candidates({"a": (0, 1), "b": (0, 1)}, 1024, rng=0).to_numpy()
    inside = pool[((pool > 0) & (pool < 1)).all(axis=1)]
    random = np.random.default_rng(0).random(inside.shape)
    assert stats.qmc.discrepancy(inside) < stats.qmc.discrepancy(random) / 10


def test_a_small_grid_is_listed_whole_and_a_larger_one_is_not_repeated():
    factors = {"a": (0, 1, 0.1), "b": (0, 1, 0.1), "c": (0, 1, 0.1), "lid": ["on", "off"]}
    expected = {
        (a / 10, b / 10, (10 - a - b) / 10, lid) for a in range(11) for b in range(11 - a) for lid in ("on", "off")
    }
    assert sorted(candidates(factors, 500, mixture="a+b+c=1").rows()) == sorted(expected)
    nearly_all = candidates(factors, 130, mixture="a+b+c=1", rng=0).rows()
    assert len(set(nearly_all) & expected) == 130


def test_a_thin_region_fills_along_its_length():
    pool = candidates({"a": (1, 100), "b": (1, 100)}, 3000, where="0.99999 <= a / b <= 1.00001", rng=0)
    assert pool.n_unique() == 3000
    assert ((pool["a"] / pool["b"] - 1).abs() <= 1.0001e-5).all()
    assert pool["a"].quantile(0.1) < 40 < 80 < pool["a"].quantile(0.9)


def test_a_mixture_of_many_parts_is_spread_over_its_simplex():
    names = [f"p{j}" for j in range(12)]
    pool = candidates(dict.fromkeys(names, (0, 100)), 1500, mixture="+".join(names) + "=100", rng=0).to_numpy()
    np.testing.assert_allclose(pool.sum(axis=1), 100, atol=1e-9)
    assert (pool == 100).sum() == 12
    inside = pool[(pool > 0).sum(axis=1) > 6] / 100
    assert max(stats.kstest(part, stats.beta(1, 11).cdf).statistic for part in inside.T) < 0.07


def test_a_lone_factor_gets_the_digits_that_it_needs():
    assert candidates({"dose": (1, 2)}, 500, rng=0)["dose"].n_unique() == 500


def test_every_corner_of_a_box_is_there():
    pool = candidates(
        {"a": (0, 1), "b": (-5, 5), "c": {"low": 1, "high": 99, "scale": "log"}, "d": list("xy")}, 40, rng=0
    )
    assert set(itertools.product((0, 1), (-5, 5), (1, 99))) <= set(pool.drop("d").rows())


@pytest.mark.parametrize(
    ("where", "test"),
    [
        ("2 * (a - b) >= a / 2 - 1", lambda a, b: 2 * (a - b) >= a / 2 - 1),
        ("a < b", lambda a, b: a < b),
        ("-a \u2265 -3b + 4", lambda a, b: -a >= -3 * b + 4),
        ("a / (a + b) <= 0.25", lambda a, b: a / (a + b) <= 0.25),
        ("a / -b > -0.5", lambda a, b: a / -b > -0.5),
        ("a = 2 b", lambda a, b: a == 2 * b),
    ],
)
def test_a_constraint_means_what_it_says(where, test):
    found = candidates({"a": (1, 9, 1), "b": (1, 9, 1)}, 100, where=where).rows()
    assert sorted(found) == [pair for pair in itertools.product(range(1, 10), repeat=2) if test(*pair)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["clay <= 20", "flux >= 50"]}, "meet 'flux >= 50', with flux from 10 to 40"),
        ({"where": ["clay > 25", "flux > 38"], "mixture": "silica+flux+clay=100"}, "=100' together with 'clay > 25'"),
        ({"where": "clay > 30"}, "clay > 30"),
        ({"where": "clay * flux <= 300"}, "not linear"),
        ({"where": "open('ran', 'w') < 1"}, "not linear"),
        ({"where": "9**9**9**9 < clay"}, "not linear"),
        ({"where": "(" * 900 + "clay" + ")" * 900 + " < 9"}, "cannot be read"),
        ({"where": "cley < 9"}, "Did you mean 'clay'"),
        ({"where": "flux / (clay - 10) < 9"}, "change its sign"),
        ({"mixture": "silica + flux"}, "compares nothing"),
        ({"mixture": "silica + flux < 90"}, "no total"),
    ],
)
def test_a_bad_constraint_is_named(options, message):
    with pytest.raises(InputError, match=message):
        candidates(GLAZE, 50, **options)


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ({"a": (5, 1)}, "from 5 to 1"),
        ({"a": (0, 1, 0)}, "step of 0"),
        ({"a": {"low": 0, "high": 1, "scale": "log"}}, "above 0"),
        ({"a": ["x", "x"]}, "only once"),
        ({"a": [1, "1"]}, "only once"),
        ({"a": {"levels": 5}}, "as a list"),
        ({"a": {"levels": "500;1,000"}}, "decimals or thousands"),
        ({"a": {"low": 1, "high": 9, "scale": True}}, "Write log"),
        (pl.DataFrame({"name": ["a", "b"], "low": [0, 1], "high": [1, None]}), "row 2: Factor 'b' needs"),
        (pl.DataFrame({"name": ["a", "a"], "low": [0, 1], "high": [1, 2]}), "Two factors"),
    ],
)
def test_a_bad_factor_is_named(factors, message):
    with pytest.raises(InputError, match=message):
        candidates(factors, 10)


def test_steps_that_miss_the_region_are_named():
    with pytest.raises(InputError, match=r"steps that meets 'a \+ b = 7'"):
        candidates({"a": (0, 10, 2), "b": (0, 10, 2)}, 10, mixture="a + b = 7")


@pytest.mark.parametrize(
    ("rule", "weights", "bound"),
    [
        ("t <= 5E-3", [0, 1], 0.005),
        ("t <= 5E\u22123", [0, 1], 0.005),
        ("t <= 5.E-5 * E", [-5e-5, 1], 0),
        ("2e-2E + t <= 1E+1", [0.02, 1], 10),
        ("t <= 5E - 3", [-5, 1], -3),
        ("2E <= 3E2", [2, 0], 300),
    ],
)
def test_an_exponent_is_no_factor(rule, weights, bound):
    (found,) = parse(rule, read_factors({"E": (60, 210), "t": (0.001, 0.01)}))
    assert (found.weights.tolist(), found.bound) == (weights, bound)


@pytest.mark.parametrize("rule", ["2E+3t <= 300", "t <= 2e1"])
def test_an_exponent_that_may_as_well_be_a_factor_is_refused(rule):
    with pytest.raises(InputError, match="two ways"):
        parse(rule, read_factors({"E": (60, 210), "e1": (0, 1), "t": (0, 1)}))


@pytest.mark.parametrize("levels", ["gas, electric", "3,7", "gas|electric", "gas/electric", "3 7 28"])
def test_levels_without_semicolons_are_not_taken_for_one(levels):
    with pytest.raises(InputError, match="semicolons"):
        candidates({"kiln": {"levels": levels}}, 5)
    assert len(candidates({"kiln": {"levels": f"{levels};"}}, 5)) == 1


def _region(factors, *rules):
    known = read_factors(factors)
    return Region(known, [each for rule in rules for each in parse(rule, known)], np.random.default_rng(0))


def test_a_walk_in_sixty_parts_follows_the_flat_dirichlet_law():
    names = [f"p{j}" for j in range(60)]
    region = _region(dict.fromkeys(names, (0, 1)), "+".join(names) + "=1")
    assert len(region.corners) == 60
    assert max(stats.kstest(part, stats.beta(1, 59).cdf).statistic for part in region.inside(2000).T) < 0.05


def test_a_walk_along_a_thin_slab_keeps_to_a_log_scale():
    factors = {"a": {"low": 1, "high": 100, "scale": "log"}, "b": (0, 200), "c": (0, 1)}
    a, _, c = _region(factors, "0 <= b - a - c <= 0.00001").inside(2000).T
    assert stats.kstest(a, stats.loguniform(1, 100).cdf).statistic < 0.04
    assert stats.kstest(c, stats.uniform.cdf).statistic < 0.04


def test_numpy_s_numbers_are_numeric_levels():
    pool = candidates({"a": {"levels": np.arange(3)}, "b": list(np.arange(2))}, 9, where="a + b <= 1")
    assert sorted(pool.rows()) == [(0, 0), (0, 1), (1, 0)]


def test_levels_that_may_be_thousands_need_a_sign_of_decimal_commas():
    table = pl.DataFrame({"name": ["rpm", "b"], "levels": ["500;1,250", None], "low": [None, "0"], "high": [None, "1"]})
    with pytest.raises(InputError, match="decimals or thousands"):
        read_factors(table)
    assert read_factors(table.with_columns(pl.col("high") + ",5"))[0].levels == (1.25, 500)


def test_what_was_left_out_of_a_table_of_factors_is_a_notice(tmp_path, recwarn):
    (path := tmp_path / "factors.csv").write_text("name,low,high\nheat,10,30\nname,low,high\nclay,5,30\n")
    with collect_notices() as notices:
        assert candidates(path, 5, rng=0).columns == ["heat", "clay"]
    assert [(notice.code, notice.text[:8]) for notice in notices] == [("factors_read", "Left out")]
    assert not recwarn
