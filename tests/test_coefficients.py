"""The coefficients' standard errors, intervals and p-values, against values worked out in other ways."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import frugalfit as ff
from frugalfit.inference.coefficients import effective_dof

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 5, (50, 2))
Y = 1 + X[:, 0] + RNG.uniform(-1, 1, 50)
POOL = np.r_[X, RNG.uniform(0, 5, (300, 2))]


def table(pool, labels, confidence=0.9, **options):
    """The table of a model whose labels belong to the pool's first rows."""
    return ff.fit(pool, ff.Sample.given(np.arange(len(labels))), labels, **options).target_summary(0, confidence).table


def test_a_factorial_design_gets_the_textbook_table():
    """In a 2^3 design every coefficient has the variance s^2 / 8, with s^2 from the four interactions."""
    rows, labels = np.array(list(itertools.product([-1.0, 1], repeat=3))), np.array([60.0, 72, 54, 68, 52, 83, 45, 80])
    a, b, c = rows.T
    variance = np.mean([(labels @ contrast) ** 2 / 8 for contrast in (a * b, a * c, b * c, a * b * c)])
    estimates, error = labels @ np.c_[np.ones(8), rows] / 8, np.sqrt(variance / 8)
    found = table(rows, labels, 0.95)
    np.testing.assert_allclose(found.estimates, estimates)
    np.testing.assert_allclose(found.standard_errors, error, rtol=1e-6)
    np.testing.assert_allclose(found.half_widths, 2.776445 * error, rtol=1e-6)
    np.testing.assert_allclose(found.p_values, 2 * stats.t.sf(np.abs(estimates) / error, 4), rtol=1e-5)


@pytest.mark.parametrize("pool", [X, POOL], ids=["every row", "hand-picked rows"])
def test_each_standard_error_is_the_larger_of_the_classical_one_and_hc2(pool):
    """statsmodels' OLS gives these as `bse` and `HC2_se`."""
    classical, sandwich = [0.2310, 0.0591, 0.0521], [0.2089, 0.0639, 0.0512]
    np.testing.assert_allclose(table(pool, Y).standard_errors, np.maximum(classical, sandwich), atol=5e-5)


def test_a_straight_line_s_p_value_is_scipy_s():
    # Noise that is largest in the middle makes the classical standard error the larger one.
    x = np.linspace(-1, 1, 30)
    labels = 0.2 * x + np.resize([1, -1], 30) * (1 - x**2 / 2)
    found, expected = table(x[:, None], labels), stats.linregress(x, labels)
    assert found.standard_errors == pytest.approx([expected.intercept_stderr, expected.stderr], rel=1e-3)
    assert found.p_values[1] == pytest.approx(expected.pvalue)


def test_a_log_odds_ratio_has_woolf_s_standard_error():
    exposed, labels = np.repeat([0.0, 1], 200), np.repeat([1.0, 0, 1, 0], [60, 140, 120, 80])
    found = table(exposed[:, None], labels, loss="logistic")
    assert found.estimates[1] == pytest.approx(np.log(120 / 80 / (60 / 140)), rel=1e-4)
    assert found.standard_errors[1] == pytest.approx(np.sqrt(1 / 60 + 1 / 140 + 1 / 120 + 1 / 80), rel=0.005)


def test_a_shrunken_logistic_fit_s_interval_reaches_the_plain_estimate():
    exposed, labels = np.repeat([0.0, 1], 20), np.repeat([1.0, 0, 1, 0], [8, 12, 13, 7])
    found, plain = table(np.r_[exposed, exposed][:, None], labels, loss="logistic"), np.log(13 / 7 / (8 / 12))
    assert found.estimates[1] < 0.8 * plain
    woolf = np.sqrt(1 / 8 + 1 / 12 + 1 / 13 + 1 / 7)
    assert found.standard_errors[1] == pytest.approx(np.hypot(woolf, plain - found.estimates[1]), rel=0.05)


def test_separated_outcomes_prove_no_huge_coefficient():
    assert table(X, 1.0 * (X[:, 0] > 2.5), loss="logistic").p_values[1] > 0.05


def test_the_all_label_fit_s_own_variance_is_added_to_the_design_s():
    """With equal weights w, the design gives the factor w (w - 1), and the process adds w."""
    rows = np.random.default_rng(1).uniform(-1, 1, (600, 1))
    labels = np.random.default_rng(2).uniform(-1, 1, 600)
    model = ff.learn(rows, labels.__getitem__, 450, method="uniform", rng=0)
    process, pool = (np.ptp(model.intervals(finite_pool=each)) for each in (False, True))
    ordinary = stats.linregress(rows[model.sample.indices, 0], model.labels).stderr * 2 * 1.648
    assert (process, pool) == pytest.approx((ordinary, ordinary * np.sqrt(1 - 450 / 600)), rel=0.03)


def test_an_interval_leaves_out_zero_just_when_the_p_value_says():
    model = ff.learn(POOL, (POOL @ [0.2, 0.1] + np.resize(Y - X[:, 0], 350)).__getitem__, 30, rng=0)
    p_value = model.target_summary(0, 0.9).table.p_values[2]
    assert np.abs(model.intervals(1 - p_value)[1]).min() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("count", [2, 3])
def test_no_spare_label_gives_no_interval(count):
    for pool in (X[:count], POOL):
        assert not table(pool, Y[:count]).has_intervals


def test_rounding_in_an_exact_fit_is_not_significant():
    assert min(table(POOL, 1000 + POOL[:count, 0]).p_values[2] for count in range(20, 30)) > 0.9


def test_a_model_without_an_intercept_tests_none():
    found = table(X, Y, intercept=False)
    assert np.isnan(found.p_values).tolist() == [True, False, False]


def test_only_a_dominant_residual_costs_degrees_of_freedom():
    assert effective_dof(stats.norm.ppf(np.arange(0.5, 100) / 100), 97) == pytest.approx(97)
    assert effective_dof(np.r_[np.ones(4), np.zeros(9996)], 9999) == pytest.approx(4, rel=0.01)


def test_a_summary_states_the_assumption_behind_hand_picked_rows():
    text = " ".join(str(ff.fit(POOL, ff.Sample.given(np.arange(50)), Y).summary()).split())
    assert "(intercept) 0.7978 0.231 0.4103 1.185 0.001" in text
    assert "no row was picked for its result" in text


def test_a_flexible_model_s_summary_shows_coefficients_only_when_asked():
    model = ff.fit(X, ff.Sample.given(np.arange(50)), Y, model="flexible")
    assert "p-value" not in str(model.summary())
    assert "p-value" in str(model.summary(trend=True))


def test_status_gives_the_table_as_text_and_as_json(tmp_path, cli):
    campaign = ff.Campaign.create(tmp_path / "c.frugal", pl.DataFrame(X, schema=["a", "b"]), "y", seed=0)
    campaign.tell({row: Y[int(row) - 1] for row in campaign.ask(50)[:, 0]})
    found = json.loads(cli("status", campaign.path, "--json").out)
    assert found["standard_errors"] == pytest.approx({"a": 0.0639, "b": 0.0521}, abs=5e-5)
    assert found["p_values"]["b"] == pytest.approx(2 * stats.t.sf(0.0651 / 0.0521, 47), abs=1e-3)
    assert "(intercept) 0.7978 0.231" in " ".join(cli("status", campaign.path, "--trend").out.split())
