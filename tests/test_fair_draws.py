"""Pools drawn from the factors' distributions."""

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from frugalfit import InputError
from frugalfit.cli import app
from frugalfit.factors import candidates

NORMAL = {"distribution": "normal", "mean": 50, "sd": 5}


@pytest.mark.parametrize(
    ("factor", "law"),
    [
        (NORMAL, stats.norm(50, 5)),
        (NORMAL | {"low": 45}, stats.truncnorm(-1, np.inf, 50, 5)),
        (NORMAL | {"low": 60, "high": 1e9}, stats.truncnorm(2, np.inf, 50, 5)),
        ({"distribution": "lognormal", "mean": np.exp(2), "sd": np.sqrt(np.exp(8) - np.exp(4))}, stats.lognorm(2)),
        ({"distribution": "uniform", "mean": 1, "sd": 3**-0.5}, stats.uniform(0, 2)),
        ((10, 30), stats.uniform(10, 20)),
        ({"low": 1, "high": 1000, "scale": "log"}, stats.loguniform(1, 1000)),
    ],
)
def test_each_factor_follows_its_law_more_closely_than_random_draws(factor, law):
    pool = candidates({"x": factor, "other": NORMAL}, 2048, rng=0)
    assert stats.kstest(pool["x"], law.cdf).statistic < 0.001


def test_steps_and_levels_get_their_chances_though_rows_repeat():
    pool = candidates(
        {"x": NORMAL | {"low": 45, "step": 5}, "y": NORMAL | {"step": 10}, "lid": list("ab")}, 4096, rng=0
    )
    law = stats.norm(50, 5)
    assert len(pool) == 4096
    assert set(pool["y"]) == {30, 40, 50, 60, 70}
    assert (pool["x"] == 45).mean() == pytest.approx((law.cdf(47.5) - law.cdf(42.5)) / law.sf(42.5), abs=0.001)
    assert (pool["y"] == 50).mean() == pytest.approx(law.cdf(55) - law.cdf(45), abs=0.001)
    assert (pool["lid"] == "a").mean() == 0.5


def test_a_constraint_conditions_the_draw():
    pool = candidates({"a": NORMAL, "b": NORMAL}, 2000, where="a >= b", rng=0)
    assert stats.kstest(pool["a"] - pool["b"], stats.halfnorm(scale=50**0.5).cdf).statistic < 0.015


@pytest.mark.parametrize("parts", [3, 20])
def test_a_mixture_is_even_over_its_simplex(parts):
    names = [f"p{j}" for j in range(parts)]
    pool = candidates(dict.fromkeys(names, (0, 100)) | {"heat": NORMAL}, 3000, mixture="+".join(names) + "=100", rng=0)
    np.testing.assert_allclose(pool[names].sum_horizontal(), 100)
    assert max(stats.kstest(pool[name] / 100, stats.beta(1, parts - 1).cdf).statistic for name in names) < 0.035
    assert stats.kstest(pool["heat"], stats.norm(50, 5).cdf).statistic < 0.01


@pytest.mark.parametrize(
    ("factor", "where", "message"),
    [
        ({"mean": 1, "sd": 1}, None, "no distribution"),
        ({"distribution": "gamma"}, None, "Write uniform, normal, lognormal, gumbel or weibull"),
        ({"distribution": "normal", "low": 0, "high": 1}, None, "needs numbers for mean and sd"),
        ({"distribution": "uniform"}, None, "needs numbers for low and high"),
        (NORMAL | {"sd": 0}, None, "sd above 0"),
        (NORMAL | {"distribution": "lognormal", "mean": -1}, None, "not of its logarithm"),
        (NORMAL | {"low": 0, "high": 1}, None, "almost never lies from 0 to 1"),
        (NORMAL | {"scale": "log"}, None, "make it lognormal"),
        (NORMAL | {"step": -1}, None, "step of -1"),
        (NORMAL | {"levels": [1, 2]}, None, "equally likely"),
        (NORMAL, "a + b = 100", "'a' cannot both keep its distribution"),
        (NORMAL, "a >= 75", "Too few random draws meet 'a >= 75'"),
    ],
)
def test_what_cannot_be_a_fair_draw_is_refused(factor, where, message):
    with pytest.raises(InputError, match=message):
        candidates({"a": factor, "b": (0, 100)}, 100, where=where, rng=0)


@pytest.mark.parametrize(
    ("row", "kind"), [("load,,,Normal,50,5", "a random sample"), ("load,35,65,,,", "span the ranges")]
)
def test_the_command_says_which_kind_of_pool_it_made(tmp_path, row, kind):
    (path := tmp_path / "factors.csv").write_text(f"name,low,high,distribution,mean,sd\n{row}\nheat,10,30,,,\n")
    assert kind in CliRunner().invoke(app, ["candidates", str(path), "-n", "20"]).output
