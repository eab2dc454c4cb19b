"""No argument with a value for each row lands on other rows, and no label overflows."""

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff

X = pd.DataFrame(np.random.default_rng(0).uniform(size=(200, 2)), columns=["a", "b"])
Y = 3 * X["a"] + X["b"]
MODEL = ff.learn(X, Y.to_numpy().__getitem__, 20, rng=0)
USES = {
    "where": lambda rows, order: MODEL.mean(rows, where=order(X["a"] > 0.5)),
    "total": lambda rows, order: MODEL.total(rows, where=order(X["a"] > 0.5)),
    "totals_by": lambda rows, order: MODEL.totals_by(rows, order(X["a"] > 0.5)),
    "cost": lambda rows, order: ff.select(rows, 30, cost=order(1 + X["a"]), rng=0),
    "groups": lambda rows, order: ff.select(rows, 30, groups=order((10 * X["a"]).round()), rng=0),
    "exclude": lambda rows, order: ff.learn(rows, Y.to_numpy().__getitem__, 10, exclude=order(X["a"] > 0.9), rng=0),
    "y": lambda rows, order: ff.ActiveRegressor(10).fit(rows, order(Y)),
    "sample_weight": lambda rows, order: ff.SingleIndexRegressor().fit(rows, Y, order(1 + X["a"])),
}


@pytest.mark.parametrize("use", USES)
def test_a_series_in_another_order_is_refused(use):
    USES[use](X, lambda values: values)
    with pytest.raises(ff.InputError, match="another order"):
        USES[use](X, pd.Series.sort_values)


@pytest.mark.parametrize(
    ("rows", "index", "is_refused"),
    [
        (X.to_numpy(), np.arange(200)[::-1], True),
        (X.to_numpy(), np.arange(200) * 3, False),
        (X[::-1], pd.RangeIndex(200), True),
        (X.set_axis([f"w{k}" for k in range(200)]), pd.RangeIndex(200), False),
        (X.set_axis(np.arange(200) + 5), np.arange(200) + 6, True),
    ],
)
def test_only_an_index_that_contradicts_the_rows_is_refused(rows, index, is_refused):
    cost = pd.Series(np.r_[np.ones(100), np.full(100, 1000)], index)
    if is_refused:
        with pytest.raises(ff.InputError, match="to_numpy"):
            ff.select(rows, 10, cost=cost, rng=0)
    else:
        assert ff.select(rows, 10, cost=cost, rng=0).indices.max() < 100


@pytest.mark.parametrize("model", ["linear", "flexible"])
@pytest.mark.parametrize("unit", [1e-59, 1e59])
def test_labels_in_any_unit_up_to_the_limit_are_fitted(model, unit):
    y = (Y + np.sin(9 * X["b"])).to_numpy()
    plain, scaled = (ff.learn(X, (y * size).__getitem__, 30, model=model, rng=0) for size in (1, unit))
    np.testing.assert_allclose(scaled.coef / unit, plain.coef, rtol=0.01)
    assert scaled.error().value / unit == pytest.approx(plain.error().value, rel=0.1)


def test_a_label_that_would_overflow_is_named_and_nothing_is_lost():
    with pytest.raises(ff.InputError, match=r"1e\+200 for row \d+") as refusal:
        ff.learn(X, lambda rows: np.r_[Y.to_numpy()[rows[1:]], 1e200], 10, rng=0)
    assert len(refusal.value.labels) == 10


def test_labels_too_small_to_square_are_refused():
    with pytest.raises(ff.InputError, match="smaller unit"):
        ff.fit(X, MODEL.sample, 1e-200 * MODEL.labels)


SHUFFLED = X.sample(frac=1, random_state=0)
OWN_LABELS = Y.loc[SHUFFLED.index].to_numpy()


def _best(rows, values):
    goal = ff.Minimize(values(SHUFFLED["b"]), spec=ff.Spec(low=2))
    model = ff.learn(rows, OWN_LABELS.__getitem__, 15, goal=goal, model="linear", rng=0)
    return model.best(SHUFFLED.to_numpy(), 3).tolist()


def _fitted(rows):
    return ff.learn(rows, OWN_LABELS.__getitem__, 20, rng=0)


SHUFFLED_USES = {
    "mean": lambda rows, values: tuple(_fitted(rows).mean(rows, where=values(SHUFFLED["a"] > 0.5))),
    "quantile": lambda rows, values: tuple(_fitted(rows).quantile(rows, 0.5, where=values(SHUFFLED["a"] > 0.5))),
    "share": lambda rows, values: tuple(_fitted(rows).share(rows, ff.Spec(low=2), where=values(SHUFFLED["a"] > 0.5))),
    "totals_by": lambda rows, values: _fitted(rows).totals_by(rows, values(SHUFFLED["a"] > 0.5)),
    "prices": lambda rows, values: ff.select(
        rows, 30, cost=values(1 + SHUFFLED["a"]), exclude=values(SHUFFLED["b"] > 0.9), rng=0
    ).indices.tolist(),
    "known values": _best,
    "an estimator's goal": lambda rows, values: (
        ff.ActiveRegressor(15, goal=ff.Audit(values(1 + SHUFFLED["a"])), model="linear", random_state=0)
        .fit(rows, OWN_LABELS)
        .indices_.tolist()
    ),
}


@pytest.mark.parametrize("use", SHUFFLED_USES)
def test_a_shuffled_frame_takes_its_own_columns_as_it_takes_arrays(use):
    assert SHUFFLED_USES[use](SHUFFLED, lambda values: values) == SHUFFLED_USES[use](SHUFFLED, pd.Series.to_numpy)


def test_an_index_with_repeats_is_not_offered_as_the_remedy():
    rows = X.set_axis(np.arange(200) // 2)
    with pytest.raises(ff.InputError, match="from X itself"):
        ff.select(rows, 10, cost=(1 + rows["a"]).sort_values(), rng=0)
