import numpy as np
import pytest
from helpers import curved_labels, heavy_rows
from hypothesis import given
from hypothesis import strategies as st

import frugalfit as ff
from frugalfit.sampling import METHODS

X = heavy_rows(200, 3)
EXACT_BUDGET = {"auto", "uniform", "volume", "distinct-volume", "pivotal", "reverse-volume"}
AWKWARD = {
    "zero rows": np.r_[X[:40], np.zeros((20, 3))],
    "copies": np.tile(X[:6], (10, 1)),
    "rank deficient": np.c_[X[:60], X[:60, 0], np.zeros(60)],
    "one column": X[:60, :1],
}


@given(st.sampled_from(list(METHODS)), st.integers(12, 199), st.sampled_from([1, 2, 3]), st.integers(0, 99))
def test_rows_are_distinct_allowed_and_within_budget(method, budget, p, seed):
    barred = np.arange(seed % 5, 200, 9)
    sample = ff.select(X, budget, method=method, p=p, exclude=barred, rng=seed)
    assert len(set(sample.indices) - set(barred)) == len(sample) <= budget
    assert set(sample.indices) <= set(range(200))
    assert np.all(sample.weights > 0)
    assert method not in EXACT_BUDGET or len(sample) == min(budget, 200 - len(barred))


@pytest.mark.parametrize("method", METHODS)
class TestEveryMethod:
    def test_same_seed_same_rows(self, method):
        first, again, other = (ff.select(X, 30, method=method, rng=seed).indices for seed in (1, 1, 2))
        assert np.array_equal(first, again)
        assert not np.array_equal(first, other)

    @pytest.mark.parametrize("case", AWKWARD)
    @pytest.mark.parametrize("budget", [25, 50])
    def test_awkward_pools_give_the_exact_model(self, method, case, budget):
        rows = AWKWARD[case]
        y = rows.sum(axis=1)
        model = ff.learn(rows, y.__getitem__, budget, method=method, intercept=False, rng=0)
        np.testing.assert_allclose(model.predict(rows), y, atol=1e-8)

    def test_a_budget_of_n_takes_every_row(self, method):
        sample = ff.select(X, 200, method=method, rng=0)
        assert sorted(sample.indices) == list(range(200))
        assert np.all(sample.weights == 1)

    def test_a_budget_of_d_works_or_says_why_not(self, method):
        if method in ("one-stage", "two-stage", "bss"):
            with pytest.raises(ff.InputError, match="too small"):
                ff.select(X, 4, method=method, rng=0)
        else:
            assert 0 < len(ff.select(X, 4, method=method, rng=0)) <= 4


@pytest.mark.parametrize("method", ["volume", "leveraged-volume", "distinct-volume"])
def test_volume_methods_span_what_is_left_after_an_exclusion(method):
    rows = np.c_[X, np.arange(200) == 0, np.arange(200) == 1]
    for seed in range(5):
        assert 1 in ff.select(rows, 6, method=method, exclude=[0], rng=seed).indices


@given(st.sampled_from(["leveraged-volume", "two-stage"]), st.sampled_from([1, 2, 3]), st.integers(-6, 6))
def test_fits_follow_a_change_of_units(method, p, power):
    units, y = np.array([10.0**power, 1, 10.0**-power]), curved_labels(X)
    plain = ff.learn(X, y.__getitem__, 40, method=method, p=p, rng=0)
    moved = ff.learn((X + 5) * units, lambda rows: 1e3 * y[rows], 40, method=method, p=p, rng=0)
    np.testing.assert_allclose(moved.coef * units, 1e3 * plain.coef, rtol=1e-5)


def test_a_sample_cannot_be_changed():
    sample = ff.select(X, 20, rng=0)
    with pytest.raises(ValueError, match="read-only"):
        sample.indices.sort()
    with pytest.raises(AttributeError):
        sample.weights = None
